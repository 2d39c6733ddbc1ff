package redislock_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dupguard/dupguard/redislock"
)

// inOneBatch makes the calls, in order, while every flight is out, and returns their errors.
func inOneBatch(t *testing.T, l *redislock.Locker, n *network, calls ...func() error) []error {
	var wg sync.WaitGroup
	_, _ = l.Inspect(t.Context(), "load the script") // in memory, a long pipeline blocks on its own replies
	n.set(slow(10*ms, 0))
	for range 10 { // more than can be in flight
		wg.Go(func() { _, _ = l.Inspect(t.Context(), "other") })
		synctest.Wait()
	}
	errs := make([]error, len(calls))
	for i, call := range calls {
		wg.Go(func() { errs[i] = call() })
		synctest.Wait()
	}
	n.heal()
	wg.Wait()
	return errs
}

func releasing(t *testing.T, k *redislock.Lock) func() error {
	return func() error { return k.Release(t.Context()) }
}

func TestEachCompletionInABatchHasItsOwnResultAndKeep(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		keeps := []time.Duration{time.Hour, 2 * time.Hour, 90 * time.Minute}
		var calls []func() error
		for i, keep := range keeps {
			lock := acquire(t, p.a, fmt.Sprint(i), options{})
			calls = append(calls, func() error { return lock.Complete(t.Context(), fmt.Append(nil, i), keep) })
		}
		for i, err := range inOneBatch(t, p.a, n, calls...) {
			name := fmt.Sprint(i)
			is(t, err, nil)
			equal(t, "the result", string(refused(t, p.b, name, options{}, redislock.ErrDone).Result), name)
			equal(t, "the TTL", p.status(t, name).TTL.Round(time.Second), keeps[i])
		}
	})
}

func TestOneLostLockInABatchOfReleases(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		o := options{Tag: strings.Repeat("t", 300)}
		first, lost, last := acquire(t, p.a, "first", o), acquire(t, p.a, "lost", o), acquire(t, p.a, "last", o)
		is(t, p.rdb.Del(t.Context(), "ns:lost").Err(), nil)
		successor := acquire(t, p.b, "lost", o)
		errs := inOneBatch(t, p.a, n, releasing(t, first), releasing(t, lost), releasing(t, last))
		is(t, errs[0], nil)
		is(t, errs[1], redislock.ErrLost)
		is(t, errs[2], nil)
		is(t, successor.Release(t.Context()), nil)
	})
}

func TestSameKeyTwiceInABatchOfReleases(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		// The former token stands in line behind the holder, as after a Resume where a caller waited.
		former := acquire(t, p.a, "n", options{MaxHold: time.Second})
		value := p.rdb.Get(t.Context(), "ns:n").Val()
		time.Sleep(2 * time.Second)
		holder := acquire(t, p.a, "n", options{})
		is(t, p.rdb.Append(t.Context(), "ns:n", value[4:26]+strings.Repeat("L", 22)).Err(), nil)
		inOneBatch(t, p.a, n, releasing(t, former), releasing(t, holder))
		equal(t, "the state", p.status(t, "n").State, redislock.Free)
	})
}
