//go:build linux

package proof

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9/logging"
)

var (
	seed     = flag.Uint64("seed", 1, "decides the jobs and the schedule of faults")
	requests = flag.Uint64("requests", 6000, "the least number of requests in TestWithinThePromise, over its three topologies")
)

func TestMain(m *testing.M) {
	logging.Disable()
	if config := os.Getenv(workerEnv); config != "" {
		serveAsWorker(config)
	}
	m.Run()
}

// prove plays the scenario, and fails on a violation or a run that did too little.
func prove(t *testing.T, s scenario) *report {
	t.Logf("seed %d", *seed)
	result := s.play(t, *seed)
	t.Logf("\n%v", result)
	for _, broken := range result.broken() {
		for _, detail := range result.violations[broken] {
			t.Errorf("broken: %s\n%s", broken, detail)
		}
	}
	for _, missing := range result.shortfalls(s) {
		t.Errorf("the run did too little: %s", missing)
	}
	return result
}

func TestWithinThePromise(t *testing.T) {
	t.Parallel()
	scenarios := map[string]scenario{
		"standalone": {topology: standalone},
		"sentinel":   {topology: sentinel, minReplicas: 1, faults: []fault{killedPrimary}},
		"cluster":    {topology: cluster, minReplicas: 1, faults: []fault{killedPrimary, movingSlots}},
	}
	for title, s := range scenarios {
		s.faults, s.rules = slices.Concat(everydayFaults, s.faults), withinPromise
		s.requests = *requests/uint64(len(scenarios)) + 1
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			prove(t, s)
		})
	}
}

func TestFencesOutsideThePromise(t *testing.T) {
	t.Parallel()
	for title, s := range map[string]scenario{
		"standalone": {topology: standalone, faults: []fault{pausePastLease, emptyRestart}},
		"sentinel":   {topology: sentinel, faults: []fault{pausePastLease, lossyFailover}},
	} {
		s.rules, s.requests = outsidePromise, 1000
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			if prove(t, s).staleWrites == 0 {
				t.Error("no holder wrote after its successor, so no fence was needed")
			}
		})
	}
}
