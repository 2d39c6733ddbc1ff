package workload

import (
	"regexp"
	"runtime"
	"time"

	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/bench/internal/scope"
	"github.com/dupguard/dupguard/internal/redistest"
)

// Settings are the same for every workload of a run.
type Settings struct {
	Build    redistest.Build
	Rounds   int
	Duration time.Duration  // of one trial in one round
	Only     *regexp.Regexp // the trials to run, by name; nil for all
	Small    bool           // far fewer callers and locks, to check the harness itself
}

// A Workload is one thing to measure.
type Workload struct {
	Name string
	run  func(*env) Findings
}

// Findings are the results of a workload.
type Findings struct {
	Table report.Table
	// Summary has dupguard's ratios to the peers, in the columns of [Summary].
	Summary [][]string
	Chart   report.Chart
}

// All returns every workload, in the order of the report.
func All() []Workload {
	return []Workload{
		{"distinct", distinct},
		{"http", overHTTP},
		{"duplicates", duplicates},
		{"far", func(e *env) Findings { return far(e, e.scaled(usualCallers)) }},
		{"far-one", func(e *env) Findings { return far(e, 1) }},
		{"handover", handOver},
		{"contention", contention},
		{"idle", idleWaiters},
		{"replay", replay},
		{"matrix", matrix},
		{"paths", pathCosts},
		{"held", heldLocks},
		{"scaling", scaling},
		{"outage", outage},
	}
}

// ballastSize stands in for a service's own heap. Without it the collector runs
// almost without pause, and least for whoever has the largest buffers.
const ballastSize = 32 << 20

// Run measures the workload. Any wrong answer from any contender is an error.
func (w Workload) Run(settings Settings) (findings Findings, err error) {
	ballast := make([]byte, ballastSize)
	defer runtime.KeepAlive(ballast)
	err = scope.Run(func(s *scope.Scope) {
		server := settings.Build.Start(s)
		findings = w.run(&env{s, settings, server, admin{server.Client(s)}})
	})
	return findings, err
}

const (
	usualCallers = 256
	usualWaiters = 64
	// largeCallers is for requests or responses so large that more callers only add memory.
	largeCallers = 16
)

// env is what a workload works with.
type env struct {
	*scope.Scope
	Settings
	server *redistest.Server
	redis  admin
}

// scaled cuts a count down in a Small run.
func (e *env) scaled(count int) int {
	if e.Small {
		return max(2, count/32)
	}
	return count
}

// slow trades rounds for length, for figures that need time to mean anything.
func (e *env) slow() *env {
	slow := *e
	slow.Rounds, slow.Duration = (e.Rounds+1)/2, 3*e.Duration
	return &slow
}

func (e *env) selected(name string) bool { return e.Only == nil || e.Only.MatchString(name) }
