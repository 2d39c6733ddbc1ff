package workload

import (
	"context"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/internal/redistest"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	// Each request waits out a timeout, so it takes many callers to make a load.
	outageCallers = 4096
	outageLength  = time.Minute
	outageLooks   = 6
)

func outage(e *env) Findings {
	if !e.selected(ours) {
		return Findings{}
	}
	length := outageLength
	if e.Small {
		length = time.Second
	}
	table := report.Table{
		Title:   "Live heap through an outage, in MiB",
		Columns: []string{"Redis is", "Requests"},
		Note: report.Number(float64(e.scaled(outageCallers))) + " callers. Half are refused; half fail open with a cooldown, " +
			"so that their completions queue up.",
	}
	for look := 1; look <= outageLooks; look++ {
		table.Columns = append(table.Columns, (length * time.Duration(look) / outageLooks).Round(time.Millisecond).String())
	}
	table.Columns = append(table.Columns, "Most goroutines beside the callers")
	table.Add(append([]string{"paused"}, watchOutage(e, func(s *redistest.Server) { s.Pause(e) }, length)...)...)
	table.Add(append([]string{"killed"}, watchOutage(e, (*redistest.Server).Kill, length)...)...)
	return Findings{Table: table}
}

func watchOutage(e *env, fault func(*redistest.Server), length time.Duration) (row []string) {
	server := e.Build.Start(e.Scope)
	defer server.Kill()
	locks := redislock.New(e.clientAt(server.Addr), "bench", redislock.WithLogger(slog.New(slog.DiscardHandler)))
	defer locks.Close()
	e.Check(locks.Do(context.Background(), "warm-up", redislock.LockOptions{}, noWork))
	callers := [...]load.Caller{
		load.Traffic{WantRefusal: http.StatusServiceUnavailable}.To(newGuard(locks).Handler(service)),
		load.Traffic{}.To(newGuard(locks, dedupe.WithFailOpen(true), dedupe.WithCooldown(keep)).Handler(service)),
	}
	plan := load.Plan{Callers: e.scaled(outageCallers), Duration: length}
	heapBefore, goroutinesBefore := liveHeap(), runtime.NumGoroutine()+plan.Callers
	fault(server)

	var result load.Result
	ended := make(chan error)
	go func() {
		var err error
		result, err = load.Run(plan, func(ctx context.Context, index int) load.Call { return callers[index%len(callers)](ctx, index) })
		ended <- err
	}()
	mostGoroutines := 0
	ticker := time.NewTicker(length / outageLooks)
	defer ticker.Stop()
	for range outageLooks {
		<-ticker.C
		mostGoroutines = max(mostGoroutines, runtime.NumGoroutine()-goroutinesBefore)
		row = append(row, report.Number((liveHeap()-heapBefore)/(1<<20)))
	}
	e.Check(<-ended)
	return append(append([]string{report.Number(float64(result.Calls))}, row...), strconv.Itoa(mostGoroutines))
}
