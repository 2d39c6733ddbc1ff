package redislock_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/redislock"
)

const ms = time.Millisecond

// A fate is what happens to one pipeline: deliver has Redis run it, and an error loses the replies.
type fate func(deliver func()) error

func down(func()) error { return io.EOF }

func deaf(deliver func()) error {
	deliver()
	return io.EOF
}

func silent(func()) error {
	time.Sleep(5 * time.Second)
	return io.EOF
}

func slow(there, back time.Duration) fate {
	return func(deliver func()) error {
		time.Sleep(there)
		deliver()
		time.Sleep(back)
		return nil
	}
}

// network is a client hook that decides each pipeline's fate, for exact interleavings on the fake clock.
type network struct {
	passThrough
	fate atomic.Pointer[fate]
}

func (n *network) set(f fate) { n.fate.Store(&f) }

func (n *network) heal() { n.fate.Store(nil) }

// once has only the next pipeline meet f, and those after it then.
func (n *network) once(f, then fate) {
	n.set(func(deliver func()) error {
		n.set(then)
		return f(deliver)
	})
}

func (n *network) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) (err error) {
		f := n.fate.Load()
		if f == nil || *f == nil || cmds[0].Name() == "client" { // a new connection's handshake
			return next(ctx, cmds)
		}
		if lost := (*f)(func() { err = next(context.WithoutCancel(ctx), cmds) }); lost != nil {
			for _, cmd := range cmds {
				cmd.SetErr(lost)
			}
			return lost
		}
		return err
	}
}

type passThrough struct{}

func (passThrough) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (passThrough) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func behindNetwork(t *testing.T, m *miniredis.Miniredis, timeout time.Duration) (*redislock.Locker, *network) {
	t.Helper()
	n, client := new(network), inMemoryClient(t, m)
	client.AddHook(n)
	t.Cleanup(func() { time.Sleep(5 * time.Second) }) // for the pipelines that a fate still holds
	return newLocker(t, client, redislock.WithTimeout(timeout), redislock.WithMinReplicas(0)), n
}

// onNetwork puts the first Locker of a pair on the fake clock behind a network.
func onNetwork(t *testing.T, test func(t *testing.T, p pair, n *network)) {
	t.Helper()
	onFakeClock(t, func(t *testing.T, p pair, m *miniredis.Miniredis) {
		var n *network
		p.a, n = behindNetwork(t, m, time.Second)
		test(t, p, n)
	})
}
