package redislock_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/redislock"
)

// longHold is the shortest hold after which a name is not passed on.
const longHold = 2 * ms

// aboutToPass returns a lock of p.a whose release is a pass, if somebody waits there.
func aboutToPass(t *testing.T, p pair) *redislock.Lock {
	t.Helper()
	_, err := acquire(t, p.b, "load the script", options{}).HandOff(t.Context(), ms)
	is(t, err, nil)
	return acquire(t, p.a, "n", options{})
}

func TestAfterABriefHoldATurnServesTwoWaitersAndNoMore(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p pair, _ *miniredis.Miniredis) {
		lock := acquire(t, p.a, "n", options{})
		var a, b []<-chan outcome
		for range 4 {
			a, b = append(a, queue(t.Context(), p.a, waiting)), append(b, queue(t.Context(), p.b, waiting))
		}
		for _, next := range []<-chan outcome{a[0], b[0], b[1], a[1], a[2], b[2], b[3], a[3]} {
			time.Sleep(longHold - 1)
			is(t, lock.Release(t.Context()), nil)
			lock = granted(t, next)
		}
	})
}

func TestPassIsOneRoundTripAndGivesTheWaiterItsOwnLock(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock := aboutToPass(t, p)
		former := p.rdb.Get(t.Context(), "ns:n").Val()
		waiter := queue(t.Context(), p.a, options{Wait: patience, Lease: time.Hour, Tag: "next"})
		var trips atomic.Int32
		n.set(func(deliver func()) error { trips.Add(1); deliver(); return nil })
		is(t, lock.Release(t.Context()), nil)
		granted(t, waiter)
		equal(t, "the round trips", trips.Load(), 1)

		status := p.status(t, "n")
		equal(t, "the tag", status.Tag, "next")
		equal(t, "the TTL", status.TTL, time.Hour)
		equal(t, "the token is the same", p.rdb.Get(t.Context(), "ns:n").Val()[:26] == former[:26], false)
	})
}

func TestLostLockIsNotPassedOn(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, _ *network) {
		lock := aboutToPass(t, p)
		waiter := queue(t.Context(), p.a, waiting)
		is(t, p.rdb.Del(t.Context(), "ns:n").Err(), nil)
		successor := acquire(t, p.b, "n", options{})
		is(t, lock.Release(t.Context()), redislock.ErrLost)
		time.Sleep(time.Second)
		equal(t, "the waiter's turns", len(waiter), 0)
		is(t, successor.Release(t.Context()), nil)
		granted(t, waiter)
	})
}

func TestPassWhoseReplyIsLostStillPasses(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
		n.once(deaf, nil)
		is(t, lock.Release(t.Context()), nil)
		is(t, granted(t, waiter).Release(t.Context()), nil)
	})
}

func TestUnansweredPassLeavesNoToken(t *testing.T) {
	for name, fates := range map[string][2]fate{
		"never ran":   {down, down},
		"ran":         {deaf, down},
		"ran late":    {slow(1500*ms, 0), nil},
		"answer late": {slow(0, 1500*ms), nil},
		"ran between the clean-up and the release's next try": {slow(1010*ms, 4*time.Second), nil},
	} {
		t.Run(name, func(t *testing.T) {
			onNetwork(t, func(t *testing.T, p pair, n *network) {
				lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
				n.once(fates[0], fates[1])
				is(t, lock.Release(t.Context()), redislock.ErrUnavailable)
				is(t, (<-waiter).err, redislock.ErrUnavailable)
				n.heal()
				time.Sleep(time.Second)
				equal(t, "the state", p.status(t, "n").State, redislock.Free)
				time.Sleep(5 * time.Second) // for the pipeline to return
				equal(t, "what is left in the Locker", p.a.Residue(), 0)
			})
		})
	}
}

func TestWaiterThatLeavesDuringAPassKeepsNobodyOut(t *testing.T) {
	t.Run("in flight", func(t *testing.T) {
		onNetwork(t, func(t *testing.T, p pair, n *network) {
			ctx, leave := context.WithCancel(t.Context())
			lock, gone := aboutToPass(t, p), queue(ctx, p.a, waiting)
			n.once(func(deliver func()) error { leave(); return slow(ms, 0)(deliver) }, slow(ms, 0))
			is(t, lock.Release(t.Context()), nil)
			is(t, (<-gone).err, context.Canceled)
			equal(t, "the state", p.status(t, "n").State, redislock.Free)
		})
	})
	t.Run("not yet sent", func(t *testing.T) {
		onNetwork(t, func(t *testing.T, p pair, n *network) {
			ctx, leave := context.WithCancel(t.Context())
			lock, gone := aboutToPass(t, p), queue(ctx, p.a, waiting)
			errs := inOneBatch(t, p.a, n, releasing(t, lock), func() error { leave(); return (<-gone).err })
			is(t, errs[0], nil)
			is(t, errs[1], context.Canceled)
			equal(t, "the state", p.status(t, "n").State, redislock.Free)
		})
	})
}

func TestPassThatLandsAfterItsCleanUpIsCleanedUpAgain(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
		n.once(slow(1500*ms, 0), nil)
		is(t, lock.Release(t.Context()), redislock.ErrUnavailable)
		is(t, (<-waiter).err, redislock.ErrUnavailable)
		synctest.Wait() // the clean-up finds nothing
		n.set(down)     // and the release can't be tried again before the pass has landed
		time.Sleep(time.Second)
		n.heal()
		time.Sleep(time.Second)
		equal(t, "the state", p.status(t, "n").State, redislock.Free)
	})
}

func TestWaiterTakesAtOnceANameThatWasGoneAtThePass(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, _ *network) {
		acquire(t, p.b, "subscribe", options{}) // a new subscription would poll at once
		refused(t, p.a, "subscribe", options{Wait: time.Second}, redislock.ErrHeld)
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
		is(t, p.rdb.Del(t.Context(), "ns:n").Err(), nil)
		start := time.Now()
		is(t, lock.Release(t.Context()), redislock.ErrLost)
		granted(t, waiter)
		equal(t, "the time spent polling", time.Since(start), 0)
	})
}

func TestLockPastItsMaxHoldDoesNotPassBesideTheWaitersTake(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock := acquire(t, p.a, "n", options{MaxHold: ms})
		waiter := queue(t.Context(), p.a, waiting)
		n.once(slow(5*ms, 5*ms), nil)
		awaitLoss(t, lock)
		synctest.Wait()
		is(t, lock.Release(t.Context()), redislock.ErrLost)
		is(t, granted(t, waiter).Release(t.Context()), nil)
		time.Sleep(time.Second)
		equal(t, "the state", p.status(t, "n").State, redislock.Free)
	})
}

func TestReleaseKeepsItsDeadlineWhenItsPassIsCalledOff(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		ctx, cancel := context.WithTimeout(t.Context(), 300*ms)
		defer cancel()
		lock := aboutToPass(t, p)
		queue(ctx, p.a, waiting)
		n.set(silent)
		queueTakes(t, p.a, 0)
		start := time.Now()
		is(t, lock.Release(t.Context()), redislock.ErrUnavailable)
		equal(t, "the time taken", time.Since(start), time.Second)
		n.heal()
	})
}

func TestResumeDuringAPassEndsTheRelease(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
		is(t, p.rdb.Del(t.Context(), "ns:n").Err(), nil)
		ticket, err := acquire(t, p.b, "n", options{}).HandOff(t.Context(), time.Minute)
		is(t, err, nil)
		n.once(slow(10*ms, 0), nil)
		released := make(chan error, 1)
		go func() { released <- lock.Release(t.Context()) }()
		synctest.Wait()
		resumed, err := p.a.Resume(t.Context(), ticket, options{})
		is(t, err, nil)
		is(t, <-released, redislock.ErrLost)
		equal(t, "the waiter's turns", len(waiter), 0)
		is(t, resumed.Release(t.Context()), nil)
		granted(t, waiter)
	})
}

func TestStrictModeNeverPasses(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p pair, m *miniredis.Miniredis) {
		var replicas atomic.Int64
		client := inMemoryClient(t, m)
		client.AddHook(around(func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
			last := len(cmds) - 1
			if cmds[last].Name() != "wait" {
				return next(ctx, cmds)
			}
			redislock.Unwrap(cmds[last]).(*redis.IntCmd).SetVal(replicas.Load())
			return next(ctx, cmds[:last])
		}))
		p.a = newLocker(t, client, redislock.WithMinReplicas(1))
		replicas.Store(1)
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, waiting)
		replicas.Store(0)
		is(t, lock.Release(t.Context()), nil)
		is(t, (<-waiter).err, redislock.ErrUnavailable)
	})
}

func TestLockThatWasPassedOnIsNotReportedLost(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		ctx, leave := context.WithCancel(t.Context())
		lock := aboutToPass(t, p)
		queue(ctx, p.a, options{Wait: patience, MaxHold: 100 * ms})
		is(t, acquire(t, p.b, "load release", options{}).Release(t.Context()), nil)
		n.once(func(deliver func()) error { leave(); return slow(0, 150*ms)(deliver) }, nil)
		is(t, lock.Release(t.Context()), nil)
	})
}

func TestCloseLeavesTheKeyOfAWaiterThatFailedOpenAfterAPass(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		lock, waiter := aboutToPass(t, p), queue(t.Context(), p.a, options{Wait: patience, FailOpen: true})
		n.once(deaf, down)
		is(t, lock.Release(t.Context()), redislock.ErrUnavailable)
		is(t, granted(t, waiter).Degraded(), redislock.ErrUnavailable)
		n.heal()
		is(t, p.a.Close(), nil)
		equal(t, "the state", p.status(t, "n").State, redislock.Held)
	})
}
