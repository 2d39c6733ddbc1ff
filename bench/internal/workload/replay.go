package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	// redisBudget bounds what one trial leaves in Redis, however long it may run.
	redisBudget = 256 << 20
	keyOverhead = 256

	largestResponse = 1 << 20
	// shortLease is lost if large responses hold renewals up for two thirds of it.
	shortLease = time.Second
)

// withinBudget ends a plan before its remembered responses exceed redisBudget.
func withinBudget(plan load.Plan, responseSize int) load.Plan {
	plan.CallsEach = max(1, redisBudget/(responseSize+keyOverhead)/plan.Callers)
	return plan
}

// runRepeats sends one request, and then the traffic, which repeats it.
func runRepeats(plan load.Plan, traffic load.Traffic, handler http.Handler) (load.Result, error) {
	traffic.Repeat = true
	if err := callOnce(load.Traffic{Repeat: true, ResponseSize: traffic.ResponseSize}.To(handler)); err != nil {
		return load.Result{}, err
	}
	return load.Run(plan, traffic.To(handler))
}

func replay(e *env) Findings {
	locks := e.lockerAt(e.server.Addr)
	var set trials[sample]
	type row struct {
		size, callers          int
		plain, first, replayed *trial[sample]
	}
	var rows []row
	for _, size := range []int{100, 1 << 10, 16 << 10, largestResponse} {
		callers := e.scaled(usualCallers)
		if size == largestResponse {
			callers = e.scaled(largeCallers)
		}
		add := func(name string, run func(load.Plan) (load.Result, error)) *trial[sample] {
			return set.add(fmt.Sprintf("%s, %s, %s", ours, name, report.Size(size)), func(d time.Duration) (sample, error) {
				return e.redis.measure(func() (load.Result, error) { return run(load.Plan{Callers: callers, Duration: d}) })
			})
		}
		traffic, handler := load.Traffic{ResponseSize: size}, load.Service(size)
		plain, replaying := newGuard(locks).Handler(handler), newGuard(locks, dedupe.WithReplay(keep)).Handler(handler)
		rows = append(rows, row{
			size, callers,
			add("plain", func(plan load.Plan) (load.Result, error) { return load.Run(plan, traffic.To(plain)) }),
			add("first", func(plan load.Plan) (load.Result, error) {
				return load.Run(withinBudget(plan, size), traffic.To(replaying))
			}),
			add("replayed", func(plan load.Plan) (load.Result, error) {
				return runRepeats(plan, load.Traffic{ResponseSize: size, WantReplayed: true}, replaying)
			}),
		})
	}
	set.interleave(e)

	table := report.Table{
		Title:   "Replay",
		Columns: []string{"Response", "Callers", "Plain guard/s", "First requests/s", "First over plain", "Replays/s", "Redis bytes/request"},
		Note:    "All replays are of one request. Bytes are by MEMORY USAGE.",
	}
	if e.selected(ours + ", renewal") {
		e.Check(renewBesideLargeResponses(e, locks))
		table.Note += fmt.Sprintf(" A lock with a %v lease was kept through %v of the largest responses.", shortLease, 2*shortLease)
	}
	for _, r := range rows {
		plain, first := r.plain.median(sample.Rate), r.first.median(sample.Rate)
		table.Add(report.Size(r.size), strconv.Itoa(r.callers), report.Number(plain), report.Number(first), report.Ratio(first, plain),
			report.Number(r.replayed.median(sample.Rate)), report.Number(r.first.median(func(s sample) float64 { return float64(s.bytesEachKey) })))
	}
	return Findings{Table: table}
}

// renewBesideLargeResponses fails if storing them costs another lock its lease.
func renewBesideLargeResponses(e *env, locks *redislock.Locker) error {
	// Emptying Redis would take the lock too, so a brief memory bounds it instead.
	handler := newGuard(locks, dedupe.WithReplay(50*time.Millisecond)).Handler(load.Service(largestResponse))
	return locks.Do(context.Background(), "bystander", redislock.LockOptions{Lease: shortLease}, func(ctx context.Context) error {
		plan := load.Plan{Callers: e.scaled(largeCallers), Duration: 2 * shortLease}
		_, err := load.Run(plan, load.Traffic{ResponseSize: largestResponse}.To(handler))
		return errors.Join(err, context.Cause(ctx))
	})
}
