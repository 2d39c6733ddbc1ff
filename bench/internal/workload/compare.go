package workload

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/peer"
	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/bench/internal/scope"
)

const (
	ours    = "dupguard"
	ceiling = "no middleware"
)

// Summary returns the table for the Summary rows of all Findings.
func Summary() report.Table {
	return report.Table{
		Title:   "dupguard over the best peer of each kind",
		Columns: []string{"Workload", "Lock library, any client", "Lock library, its usual client", "Hand-pipelined recipe"},
		Note:    "Ratios of medians. More is better, except for Redis CPU.",
	}
}

type (
	middleware = func(http.Handler) http.Handler
	runner     = func(time.Duration) (load.Result, error)
)

// A comparison puts dupguard and every peer to one task.
type comparison struct {
	redisAddr   string
	withCeiling bool
	prepare     func(*env, middleware) runner
}

type contender struct {
	peer.Peer
	*trial[sample]
}

func (c contender) rate() float64 { return c.median(sample.Rate) }

// standings are contenders that have run, fastest first.
type standings []contender

func (c comparison) run(e *env) standings {
	var set trials[sample]
	var all standings
	enter := func(p peer.Peer, open func(*env) middleware) {
		all = append(all, contender{p, set.add(p.Name+", "+p.Setting, func(d time.Duration) (sample, error) {
			return c.sampleAfresh(*e, open, d)
		})})
	}
	enter(peer.Peer{Name: ours, Setting: "defaults"}, func(e *env) middleware { return newGuard(e.lockerAt(c.redisAddr)).Handler })
	for _, p := range peer.Refusing() {
		enter(p, func(e *env) middleware { return peer.Middleware(p.Open(e.Scope, c.redisAddr)) })
	}
	if c.withCeiling {
		enter(peer.Peer{Name: ceiling}, func(*env) middleware { return func(next http.Handler) http.Handler { return next } })
	}
	set.runRounds(e)

	all = slices.DeleteFunc(all, func(c contender) bool { return !c.ran() })
	slices.SortFunc(all, func(a, b contender) int { return cmp.Compare(b.rate(), a.rate()) })
	return all
}

// sampleAfresh opens the contender for this sample alone. Left open, the others'
// buffers would swell the heap until its garbage cost it nothing.
func (c comparison) sampleAfresh(e env, open func(*env) middleware, d time.Duration) (measured sample, err error) {
	err = scope.Run(func(s *scope.Scope) {
		e.Scope = s
		run := c.prepare(&e, open(&e))
		_, err := run(d / warmUpFraction)
		e.Check(err)
		measured, err = e.redis.measure(func() (load.Result, error) { return run(d) })
		e.Check(err)
	})
	return measured, err
}

func (s standings) findings(title string) Findings {
	table := report.Table{
		Title:   title,
		Columns: []string{"Contender", "Setting", "Requests/s", "Slowest and fastest round", "dupguard over it", "Redis CPU µs/request"},
	}
	for _, c := range s {
		table.Add(c.Name, c.Setting, report.Number(c.rate()),
			fmt.Sprint(report.Number(c.quantile(0, sample.Rate)), " to ", report.Number(c.quantile(1, sample.Rate))),
			report.Ratio(s.ours(sample.Rate), c.rate()), report.Number(c.median(sample.redisMicros)))
	}
	return Findings{Table: table, Summary: [][]string{s.summary(title, sample.Rate, slices.Max)}}
}

func (s standings) ours(figure func(sample) float64) float64 {
	for _, c := range s {
		if c.Name == ours {
			return c.median(figure)
		}
	}
	return math.NaN()
}

// summary returns a row of Summary.
func (s standings) summary(title string, figure func(sample) float64, best func([]float64) float64) []string {
	over := func(kinds ...peer.Kind) string {
		var medians []float64
		for _, c := range s {
			if slices.Contains(kinds, c.Kind) {
				medians = append(medians, c.median(figure))
			}
		}
		if len(medians) == 0 {
			medians = []float64{math.NaN()}
		}
		return report.Ratio(s.ours(figure), best(medians))
	}
	return []string{title, over(peer.Library, peer.PipelinedLibrary), over(peer.Library), over(peer.Recipe)}
}

// chart shows each contender once, at its fastest setting.
func (s standings) chart(title string) report.Chart {
	chart := report.Chart{Title: title}
	shown := map[string]bool{ceiling: true} // It would dwarf the rest.
	for _, c := range s {
		if !shown[c.Name] {
			chart.Bars = append(chart.Bars, report.Bar{Label: c.Name, Value: c.rate(), Highlight: c.Name == ours})
		}
		shown[c.Name] = true
	}
	return chart
}
