package redislock

import (
	"context"
	"errors"
	"time"
)

// Do runs fn with the name held, and frees it afterwards, also after a panic.
// fn gets the lock's context.
//
// It returns Acquire's error if fn did not run, or else fn's, joined with [ErrLost]
// if the lock ended before fn did. A release that Redis doesn't answer is no
// error: the work is done, and the release is logged and tried again.
func (l *Locker) Do(ctx context.Context, name string, o LockOptions, fn func(context.Context) error) error {
	lock, err := l.Acquire(ctx, name, o)
	if err != nil {
		return err
	}
	return lock.run(fn, 0)
}

// Once is [Locker.Do] for work that must not repeat: if fn returns nil, the name
// is remembered for keep, and until then Once returns false and nil without running
// fn. If fn fails or panics, the name is free again.
//
// While another caller is running fn the error is [ErrHeld], since that run may yet
// fail; set o.Wait to learn its outcome. Done under another tag, it is [ErrDone].
func (l *Locker) Once(ctx context.Context, name string, keep time.Duration, o LockOptions, fn func(context.Context) error) (ran bool, err error) {
	if keep <= 0 {
		return false, errors.New("redislock: Once: keep must be positive")
	}
	lock, err := l.Acquire(ctx, name, o)
	if err != nil {
		if taken, ok := errors.AsType[*TakenError](err); ok && taken.Done && !conflict(o.Tag, taken.Tag) {
			return false, nil
		}
		return false, err
	}
	if lock.completedWithin() {
		return false, lock.Release(ctx)
	}
	return true, lock.run(fn, keep)
}

// completedWithin reports whether an earlier re-entry has completed the name,
// which Redis hears of only at the last release.
func (k *Lock) completedWithin() bool {
	if k.below == nil {
		return false
	}
	l := k.hold.locker
	l.mu.Lock()
	defer l.unlock()
	return k.hold.nesting.keep > 0
}

func (k *Lock) run(fn func(context.Context) error, keepSuccess time.Duration) (err error) {
	var keep time.Duration
	defer func() {
		settleErr := k.settle(nil, keep, true)
		if settleErr != nil && !errors.Is(settleErr, ErrUnavailable) && !errors.Is(err, settleErr) {
			err = errors.Join(err, settleErr)
		}
	}()
	if err = fn(k.Context()); err == nil {
		keep = keepSuccess
	}
	return err
}
