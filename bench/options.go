package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dupguard/dupguard/bench/internal/workload"
)

const chartedWorkload = "distinct"

type options struct {
	workload.Settings
	workloads   []workload.Workload
	server      string
	chartPath   string
	profilePath string
}

func parseOptions(args []string) (o options, err error) {
	all := workload.All()
	known := make([]string, len(all))
	for i, w := range all {
		known[i] = w.Name
	}

	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	list := flags.String("workloads", strings.Join(known, ","), "the workloads to run, separated by commas")
	flags.IntVar(&o.Rounds, "rounds", 5, "how many times each contender runs")
	flags.DurationVar(&o.Duration, "duration", 200*time.Millisecond, "how long a contender runs in one round")
	flags.StringVar(&o.server, "server", "redis-server", "the Redis or Valkey `binary`")
	flags.Func("only", "run only the contenders or cases whose name matches this `regexp`", func(pattern string) (err error) {
		o.Only, err = regexp.Compile(pattern)
		return err
	})
	flags.BoolVar(&o.Small, "small", false, "use far fewer callers and locks, to try the harness out")
	flags.StringVar(&o.chartPath, "chart", "", "draw the workload "+chartedWorkload+" in this SVG `file`")
	flags.StringVar(&o.profilePath, "cpuprofile", "", "write to this `file` a CPU profile of what -only selects, by default dupguard")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	names := strings.Split(*list, ",")
	for _, name := range names {
		index := slices.Index(known, name)
		if index < 0 {
			return o, fmt.Errorf("no workload %q: choose from %s", name, strings.Join(known, ", "))
		}
		o.workloads = append(o.workloads, all[index])
	}
	if o.profilePath != "" && o.Only == nil {
		o.Only = regexp.MustCompile("^dupguard")
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: workloads are chosen with -workloads", flags.Arg(0))
	case o.Rounds < 1 || o.Duration < time.Millisecond:
		return o, errors.New("-rounds must be at least 1, and -duration at least 1ms")
	case o.chartPath != "" && !slices.Contains(names, chartedWorkload):
		return o, errors.New("-chart needs the workload " + chartedWorkload)
	}
	return o, nil
}
