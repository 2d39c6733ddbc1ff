package workload

import (
	"fmt"
	"net/http"
	"time"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/internal/relay"
	dedupe "github.com/dupguard/dupguard/middleware"
)

// A path is one way that a request can go through the guard.
type path struct {
	name string
	run  func(load.Plan, *dedupe.Guard) (load.Result, error)
}

func paths() []path {
	firsts := func(traffic load.Traffic, opts ...dedupe.Option) func(load.Plan, *dedupe.Guard) (load.Result, error) {
		return func(plan load.Plan, g *dedupe.Guard) (load.Result, error) {
			return load.Run(plan, traffic.To(g.With(opts...).Handler(service)))
		}
	}
	repeats := func(traffic load.Traffic, opt dedupe.Option) func(load.Plan, *dedupe.Guard) (load.Result, error) {
		return func(plan load.Plan, g *dedupe.Guard) (load.Result, error) {
			return runRepeats(plan, traffic, g.With(opt).Handler(service))
		}
	}
	return []path{
		{"untouched", firsts(load.Traffic{Method: http.MethodGet})},
		{"first", firsts(load.Traffic{})},
		{"duplicate", func(plan load.Plan, g *dedupe.Guard) (load.Result, error) { return runDuplicates(plan, g.Handler) }},
		{"cooldown, first", firsts(load.Traffic{}, dedupe.WithCooldown(keep))},
		{"cooldown, refused", repeats(load.Traffic{WantRefusal: http.StatusConflict}, dedupe.WithCooldown(keep))},
		{"replay, first", firsts(load.Traffic{}, dedupe.WithReplay(keep))},
		{"replay, replayed", repeats(load.Traffic{WantReplayed: true}, dedupe.WithReplay(keep))},
	}
}

// pathCost is the cost of one request, alone and among many.
type pathCost struct {
	alone, together sample
	roundTrips      float64
}

func pathCosts(e *env) Findings {
	callers, calls := e.scaled(usualCallers), e.scaled(500)
	counter := relay.Start(e, e.server.Addr)
	direct, counted := newGuard(e.lockerAt(e.server.Addr)), newGuard(e.lockerAt(counter.Addr))

	var set trials[pathCost]
	for _, p := range paths() {
		set.add(ours+", "+p.name, func(time.Duration) (cost pathCost, err error) {
			run := func(plan load.Plan, g *dedupe.Guard) sample {
				s, err := e.redis.measure(func() (load.Result, error) { return p.run(plan, g) })
				if err != nil {
					e.Fatalf("%s: %v", p.name, err)
				}
				return s
			}
			cost.alone = run(load.Plan{Callers: 1, CallsEach: calls}, direct)
			cost.together = run(load.Plan{Callers: callers, CallsEach: e.scaled(40)}, direct)
			before := counter.RoundTrips()
			run(load.Plan{Callers: 1, CallsEach: calls}, counted)
			cost.roundTrips = float64(counter.RoundTrips()-before) / float64(calls)
			return cost, nil
		})
	}
	set.interleave(e.slow())

	table := report.Table{
		Title:   "Cost of one request, by path",
		Columns: []string{"Path", "Round trips", "Allocations, alone", "Bytes, alone", fmt.Sprint("Allocations, among ", callers), fmt.Sprint("Bytes, among ", callers)},
		Note:    "Allocations are the whole process's, go-redis included. The harness and the handler make none.",
	}
	for _, t := range set {
		median := func(figure func(pathCost) float64) string { return report.Number(t.median(figure)) }
		table.Add(t.name, median(func(c pathCost) float64 { return c.roundTrips }),
			median(func(c pathCost) float64 { return c.alone.allocationsEach() }),
			median(func(c pathCost) float64 { return c.alone.bytesEach() }),
			median(func(c pathCost) float64 { return c.together.allocationsEach() }),
			median(func(c pathCost) float64 { return c.together.bytesEach() }))
	}
	return Findings{Table: table}
}
