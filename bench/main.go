package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"

	"github.com/dupguard/dupguard/bench/internal/child"
	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/bench/internal/scope"
	"github.com/dupguard/dupguard/bench/internal/workload"
	"github.com/dupguard/dupguard/internal/redistest"
)

func main() {
	child.ServeIfChild()
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	return scope.Run(func(s *scope.Scope) {
		o.Build = redistest.Find(s, o.server)
		if o.profilePath != "" {
			startProfile(s, o.profilePath)
		}
		s.Check(measure(o, out))
	})
}

// measure goes on after a workload fails, so that one failure costs no other figures.
func measure(o options, out io.Writer) error {
	machine := report.Machine(o.Build.Name)
	machine.Note = fmt.Sprintf("Figures are medians of interleaved rounds: -rounds %d -duration %v.", o.Rounds, o.Duration)
	fmt.Fprint(out, machine.Markdown())

	var failures []error
	summary := workload.Summary()
	for _, w := range o.workloads {
		findings, err := w.Run(o.Settings)
		if err == nil && o.chartPath != "" && w.Name == chartedWorkload {
			err = os.WriteFile(o.chartPath, []byte(findings.Chart.SVG()), 0o644)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", w.Name, err))
		}
		fmt.Fprint(out, findings.Table.Markdown())
		summary.Rows = append(summary.Rows, findings.Summary...)
	}
	fmt.Fprint(out, summary.Markdown())
	return errors.Join(failures...)
}

func startProfile(s *scope.Scope, path string) {
	file, err := os.Create(path)
	s.Check(err)
	s.Cleanup(func() { file.Close() })
	s.Check(pprof.StartCPUProfile(file))
	s.Cleanup(pprof.StopCPUProfile)
}
