//go:build linux

package proof

import (
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Each sabotage breaks the lock from Redis's side, in a run that is checked as if all were well.
func TestSabotageIsCaught(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		sabotage fault
		breaks   []rule
	}{
		{fault{name: "deleted lock", hold: longHold, via: plainHolders, strike: deleteLocks}, []rule{oneHolder}},
		{fault{name: "forgotten completion", via: []route{viaComplete}, strike: forgetCompletion}, []rule{staysClosed}},
		{fault{name: "stale fence", via: plainHolders, strike: rewindFences}, []rule{fencesRise}},
		{fault{name: "endless lock", via: plainHolders, strike: plantEndlessLock}, []rule{noStuckName, everyKeyExpires}},
	} {
		t.Run(c.sabotage.name, func(t *testing.T) {
			t.Parallel()
			broken := scenario{faults: []fault{c.sabotage}, rules: withinPromise}.play(t, *seed).broken()
			for _, want := range c.breaks {
				if !slices.Contains(broken, want) {
					t.Errorf("the broken rules are %q, want %q among them", broken, want)
				}
			}
		})
	}
}

func (s *scene) redis() *redis.Client { return s.servers.clients[s.servers.nodes[0]] }

// deleteLocks tries a few times, since a holder that renews before its rival comes is no second holder.
func deleteLocks(s *scene) {
	for again := 3; ; again-- {
		s.servers.check(s.redis().Del(s.t.Context(), s.name.key()))
		s.awaitTakeover()
		if again == 0 {
			return
		}
		s = s.stage(viaAcquire, longHold)
	}
}

func forgetCompletion(s *scene) {
	<-s.holder
	<-s.rival
	s.servers.check(s.redis().Del(s.t.Context(), s.name.key()))
}

// rewindFences has the same effect as losing the counter while the server's clock steps back.
func rewindFences(s *scene) {
	const farFuture = 1 << 52
	s.awaitTakeover()
	holdWithFence := func() { s.insist(s.victim, job{Name: s.name, Route: viaAcquire, Fence: true}, patience) }
	s.servers.check(s.redis().Set(s.t.Context(), fenceKey, farFuture, wholeRun))
	holdWithFence()
	s.servers.check(s.redis().Del(s.t.Context(), fenceKey))
	holdWithFence()
}

func plantEndlessLock(s *scene) {
	<-s.holder
	s.awaitTakeover()
	s.servers.check(s.redis().Set(s.t.Context(), s.name.key(), "for ever", 0))
}
