package redislock_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest"
	"github.com/dupguard/dupguard/redislock"
)

// completions is a client hook that notes the names of the commands that carry a result.
type completions struct {
	mu    sync.Mutex
	names []string
}

func (c *completions) note(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
	if strings.Contains(cmds[0].String(), "dg1d") {
		c.mu.Lock()
		c.names = append(c.names, cmds[0].Name())
		c.mu.Unlock()
	}
	return next(ctx, cmds)
}

func (c *completions) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.names = nil }()
	return strings.Join(c.names, " ")
}

func TestCompletionIsAPlainSetWhereTheServerHasIfEq(t *testing.T) {
	for _, build := range redistest.Builds(t) {
		t.Run(build.Name, func(t *testing.T) {
			s, ctx, sent := build.Start(t), t.Context(), new(completions)
			p, client := onServer(t, s), s.Client(t)
			client.AddHook(around(sent.note))
			p.a = newLocker(t, client)
			hasIfEq := p.rdb.Do(ctx, "set", "probe", "", "ifeq", "").Err() == redis.Nil //nolint:errorlint // not wrapped
			for _, o := range []options{{}, waiting} {                                  // learn what the server has, and load the script
				is(t, acquire(t, p.a, fmt.Sprint("warm", o.Wait), o).Complete(ctx, nil, time.Hour), nil)
			}

			for name, c := range map[string]struct {
				holder   options
				waiter   bool
				withIfEq string
			}{
				"alone":              {options{}, false, "set"},
				"an unlikely waiter": {options{}, true, "set evalsha"},
				"a likely waiter":    {waiting, true, "evalsha"},
			} {
				lock := acquire(t, p.a, name, c.holder)
				var waiter <-chan outcome
				if c.waiter {
					waiter = acquireAsync(ctx, p.b, name, waiting)
					p.awaitLine(t, name)
				}
				sent.take()
				is(t, lock.Complete(ctx, []byte(name), time.Hour), nil)
				want := "evalsha"
				if hasIfEq {
					want = c.withIfEq
				}
				equal(t, "the commands for "+name, sent.take(), want)
				equal(t, "the result", string(refused(t, p.b, name, options{}, redislock.ErrDone).Result), name)
				if c.waiter {
					is(t, (<-waiter).err, redislock.ErrDone)
				}
			}
		})
	}
}

func TestResultsAwaitingRedisKeepTheirBytes(t *testing.T) {
	onNetwork(t, func(t *testing.T, p pair, n *network) {
		var locks []*redislock.Lock
		for i := range 10 {
			locks = append(locks, acquire(t, p.a, fmt.Sprint(i), options{}))
		}
		is(t, acquire(t, p.a, "load the script", options{}).Complete(t.Context(), nil, time.Hour), nil)
		n.set(down)
		for i, lock := range locks {
			is(t, lock.Complete(t.Context(), fmt.Append(nil, i), time.Hour), redislock.ErrUnavailable)
		}
		n.heal()
		time.Sleep(time.Second)
		for i := range locks {
			equal(t, "the result", string(refused(t, p.b, fmt.Sprint(i), options{}, redislock.ErrDone).Result), fmt.Sprint(i))
		}
	})
}

// The first copy may still be on its way into a socket when the second has been answered.
func TestAbandonedCompletionKeepsItsBytes(t *testing.T) {
	for name, c := range map[string]struct {
		abandon error
		keep    time.Duration
	}{
		"resent":   {io.EOF, time.Hour},
		"retried":  {redislock.ErrUnavailable, time.Hour},
		"given up": {redislock.ErrUnavailable, ms},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, _ pair, m *miniredis.Miniredis) {
				abandoned, client := map[string]redis.Cmder{}, inMemoryClient(t, m)
				client.AddHook(around(func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
					_, rest, found := strings.Cut(cmds[0].String(), "result ")
					if !found || abandoned[rest[:1]] != nil {
						return next(ctx, cmds)
					}
					abandoned[rest[:1]] = cmds[0]
					return c.abandon
				}))
				l := newLocker(t, client, redislock.WithMinReplicas(0))
				for i := range 10 {
					_ = acquire(t, l, fmt.Sprint(i), options{}).Complete(t.Context(), fmt.Append(nil, "result ", i), c.keep)
					time.Sleep(time.Second)
					synctest.Wait()
				}
				equal(t, "the abandoned commands", len(abandoned), 10)
				for i, cmd := range abandoned {
					equal(t, cmd.String()+" has its result", strings.Contains(cmd.String(), "result "+i), true)
				}
			})
		})
	}
}
