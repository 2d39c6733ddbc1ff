package workload

import (
	"fmt"
	"time"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
	dedupe "github.com/dupguard/dupguard/middleware"
)

// A dimension is a fixed job whose work grows in proportion to n.
type dimension struct {
	name  string
	usual int
	run   func(n int) (load.Result, error)
}

func dimensions(e *env) []dimension {
	locks := e.lockerAt(e.server.Addr)
	plain, cooling := newGuard(locks).Handler(service), newGuard(locks, dedupe.WithCooldown(keep)).Handler(service)
	instances := waitingPair(locks, e.lockerAt(e.server.Addr))
	bodies := func(callers, callsEach int) func(int) (load.Result, error) {
		return func(size int) (load.Result, error) {
			return load.Run(load.Plan{Callers: e.scaled(callers), CallsEach: e.scaled(callsEach)}, load.Traffic{BodySize: size}.To(plain))
		}
	}
	rememberers := e.scaled(250)
	return []dimension{
		{"Callers", e.scaled(usualCallers), func(callers int) (load.Result, error) {
			return load.Run(load.Plan{Callers: callers, CallsEach: e.scaled(20)}, load.Traffic{}.To(plain))
		}},
		{"Bytes in a small body", load.SmallBody, bodies(usualCallers, 40)},
		{"Bytes in a large body", 100_000, bodies(largeCallers, 5)},
		{"Waiters", e.scaled(usualWaiters), func(waiters int) (load.Result, error) {
			taken, err := instances.takeTurns(load.Plan{Callers: waiters, CallsEach: 2})
			return taken.Result, err
		}},
		{"Remembered keys", rememberers * e.scaled(40), func(keys int) (load.Result, error) {
			return load.Run(load.Plan{Callers: rememberers, CallsEach: keys / rememberers}, load.Traffic{}.To(cooling))
		}},
	}
}

func scaling(e *env) Findings {
	const factor = 10
	var set trials[sample]
	all := dimensions(e)
	for _, d := range all {
		for _, n := range []int{d.usual, factor * d.usual} {
			set.add(fmt.Sprintf("%s, %s, %d", ours, d.name, n), func(time.Duration) (sample, error) {
				return e.redis.measure(func() (load.Result, error) { return d.run(n) })
			})
		}
	}
	set.interleave(e)

	table := report.Table{
		Title:   "Ten times the load",
		Columns: []string{"What grows", "From", "Time", "Bytes allocated", "Bytes left in Redis"},
		Note:    "The larger job over the smaller. Each caller or waiter makes a fixed number of calls, so 10x is in proportion.",
	}
	for i, d := range all {
		growth := func(figure func(sample) float64) string {
			return report.Ratio(set[2*i+1].median(figure), set[2*i].median(figure))
		}
		table.Add(d.name, report.Number(float64(d.usual)),
			growth(func(s sample) float64 { return s.Elapsed.Seconds() }),
			growth(func(s sample) float64 { return float64(s.AllocatedBytes) }),
			growth(func(s sample) float64 { return float64(s.keys * s.bytesEachKey) }))
	}
	return Findings{Table: table}
}
