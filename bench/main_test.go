package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dupguard/dupguard/bench/internal/child"
	"github.com/dupguard/dupguard/bench/internal/workload"
	"github.com/dupguard/dupguard/internal/redistest"
)

func TestMain(m *testing.M) {
	child.ServeIfChild()
	m.Run()
}

// runBriefly relies on the workloads, which fail on any wrong answer, second
// holder or lost lock.
func runBriefly(t *testing.T, args ...string) string {
	t.Helper()
	redistest.Find(t, "redis-server")
	var out strings.Builder
	if err := run(append([]string{"-small", "-rounds=1", "-duration=10ms"}, args...), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryWorkloadGetsRightAnswers(t *testing.T) {
	// Only the last column may be empty: some jobs leave nothing in Redis.
	missingFigure := regexp.MustCompile(`\| - +\| |NaN|Inf`)
	for _, w := range workload.All() {
		t.Run(w.Name, func(t *testing.T) {
			out := runBriefly(t, "-workloads", w.Name)
			if strings.Count(out, "## ") < 2 || missingFigure.MatchString(out) {
				t.Errorf("a table or a figure is missing:\n%s", out)
			}
		})
	}
}

func TestChartHasABarForEachSelectedContender(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	runBriefly(t, "-workloads=distinct", "-only=dupguard|rueidislock", "-chart", path)
	svg, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil {
		t.Fatal(err)
	}
	const titleAndTwoBars = 5
	if len(chart.Texts) != titleAndTwoBars || !slices.Contains(chart.Texts, "dupguard") || !slices.Contains(chart.Texts, "rueidislock") {
		t.Errorf("the chart says %q", chart.Texts)
	}
}

func TestProfileIsOfDupguardAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.prof")
	if out := runBriefly(t, "-workloads=distinct", "-cpuprofile", path); strings.Contains(out, "SET NX") {
		t.Errorf("a peer ran:\n%s", out)
	}
	if profile, err := os.ReadFile(path); len(profile) == 0 {
		t.Errorf("no profile: %v", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, args := range []string{"-workloads=none", "-rounds=0", "-duration=0s", "-workloads=http -chart=a.svg", "distinct"} {
		if _, err := parseOptions(strings.Fields(args)); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}
