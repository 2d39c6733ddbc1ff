package peer

import (
	"context"
	"errors"
	"math"
	"time"

	bsmlock "github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/dupguard/dupguard/bench/internal/scope"
)

func bsm(dial dialer, wait bool) opener {
	var options *bsmlock.Options
	if wait {
		options = &bsmlock.Options{RetryStrategy: bsmlock.LinearBackoff(pollInterval)}
	}
	return func(s *scope.Scope, addr string) LockFunc {
		locks := bsmlock.New(dial(s, addr))
		return func(ctx context.Context, name string) (func() error, error) {
			lock, err := locks.Obtain(ctx, name, Lease, options)
			if errors.Is(err, bsmlock.ErrNotObtained) {
				return nil, ErrHeld
			}
			return func() error { return lock.Release(context.Background()) }, err
		}
	}
}

func redsyncOn(dial dialer, wait bool) opener {
	options := []redsync.Option{redsync.WithExpiry(Lease), redsync.WithTries(1)}
	if wait {
		options = append(options, redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(pollInterval))
	}
	return func(s *scope.Scope, addr string) LockFunc {
		locks := redsync.New(goredis.NewPool(dial(s, addr)))
		return func(ctx context.Context, name string) (func() error, error) {
			mutex := locks.NewMutex(name, options...)
			err := mutex.LockContext(ctx)
			if _, taken := errors.AsType[*redsync.ErrTaken](err); taken {
				return nil, ErrHeld
			}
			return func() error {
				_, err := mutex.Unlock()
				return err
			}, err
		}
	}
}

// tracking is how rueidislock hears that a key has changed. A caller that never
// waits is faster without.
type tracking int

const (
	untracked tracking = iota
	tracked
	trackedNoLoop
)

func rueidisLock(mode tracking, wait bool, flushDelay time.Duration) opener {
	return func(s *scope.Scope, addr string) LockFunc {
		locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption:   rueidis.ClientOption{InitAddress: []string{addr}, DisableCache: mode == untracked, MaxFlushDelay: flushDelay},
			NoLoopTracking: mode == trackedNoLoop,
			KeyMajority:    1,
			KeyValidity:    Lease,
			TryNextAfter:   time.Second,
		})
		s.Check(err)
		s.Cleanup(locks.Close)
		acquire := locks.TryWithContext
		if wait {
			acquire = locks.WithContext
		}
		return func(ctx context.Context, name string) (func() error, error) {
			_, release, err := acquire(ctx, name)
			if errors.Is(err, rueidislock.ErrNotLocked) {
				return nil, ErrHeld
			}
			return func() error { release(); return nil }, err
		}
	}
}
