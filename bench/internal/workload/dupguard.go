package workload

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/peer"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	// keep outlasts any trial. Redis is emptied after each.
	keep = time.Hour
	// patience is a wait that only a stuck lock outlasts.
	patience = time.Minute
)

func (e *env) clientAt(addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	e.Cleanup(func() { client.Close() })
	return client
}

func (e *env) lockerOn(client redis.UniversalClient) *redislock.Locker {
	locks := redislock.New(client, "bench")
	e.Cleanup(func() { locks.Close() })
	return locks
}

func (e *env) lockerAt(addr string) *redislock.Locker { return e.lockerOn(e.clientAt(addr)) }

func newGuard(locks *redislock.Locker, opts ...dedupe.Option) *dedupe.Guard {
	return dedupe.New(locks, keyfunc.Header(load.UserHeader), opts...)
}

// lockFunc gives a Locker the shape of a peer.
func lockFunc(locks *redislock.Locker, options redislock.LockOptions) peer.LockFunc {
	return func(ctx context.Context, name string) (func() error, error) {
		lock, err := locks.Acquire(ctx, name, options)
		return func() error { return lock.Release(ctx) }, err
	}
}
