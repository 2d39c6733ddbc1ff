package ratelog_test

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dupguard/dupguard/internal/ratelog"
)

func TestEachMessageIsLoggedOnceAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines strings.Builder
		logger := slog.New(slog.NewTextHandler(&lines, nil))
		var limiter ratelog.Limiter
		warn := func(message string) { limiter.Log(t.Context(), logger, slog.LevelWarn, message, slog.Int("port", 1)) }

		var group sync.WaitGroup
		for range 3 {
			group.Go(func() { warn("down") })
		}
		group.Wait()
		warn("full")
		time.Sleep(ratelog.Interval - time.Second)
		warn("down")
		time.Sleep(time.Second)
		warn("down")
		time.Sleep(ratelog.Interval)
		warn("down")

		var got []string
		for line := range strings.Lines(lines.String()) {
			_, rest, _ := strings.Cut(strings.TrimSpace(line), "level=WARN msg=")
			got = append(got, rest)
		}
		if want := []string{"down port=1", "full port=1", "down port=1 skipped=3", "down port=1"}; !slices.Equal(got, want) {
			t.Errorf("logged %q, want %q", got, want)
		}
	})
}
