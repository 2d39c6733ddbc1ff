package redislock

import (
	"context"
	"strconv"
	"time"
)

const (
	// fenceName holds the namespace's one counter. One per name would pile up for ever.
	fenceName = "#fence"
	// After this long without a fence, the clock alone is far enough ahead.
	fenceTTL = 7 * 24 * time.Hour
)

// Fence returns a number that is higher than that of every earlier holder of the
// name. Store it with each write, and have the store refuse a lower one: then a
// holder that stalled past its lease cannot overwrite its successor's work.
//
// It takes two round trips, and locks that don't call it pay nothing. The error is
// [ErrLost] if the lock has ended, [ErrUnavailable], [ErrClosed] or the context's.
func (k *Lock) Fence(ctx context.Context) (int64, error) {
	if k == nil {
		return 0, errNoLock
	}
	h, l := k.hold, k.hold.locker
	if err := k.usable(); err != nil {
		return 0, err
	}
	bumped := l.call(ctx, question{kind: opFence, key: l.keyPrefix + fenceName, ttl: fenceTTL})
	if bumped.err != nil {
		return 0, k.explain(bumped.err)
	}
	fence, err := strconv.ParseInt(bumped.value, 10, 64)
	if err != nil {
		return 0, unavailable(err)
	}

	// If the lock is ours after the bump, any successor bumps after us.
	still := l.call(ctx, h.renewal(l.clock.now()))
	if still.err == nil && !still.yes {
		l.mu.Lock()
		if h.entry != nil {
			h.lose(lostInRedis)
		}
		l.unlock()
	}
	if err := k.explain(still.err); err != nil {
		return 0, err
	}
	return fence, nil
}

// explain prefers the end of the lock to the errors that follow from it.
func (k *Lock) explain(err error) error {
	if ended := k.usable(); ended != nil {
		return ended
	}
	return err
}

func (k *Lock) usable() error {
	l := k.hold.locker
	l.mu.Lock()
	defer l.unlock()
	return k.inRedis()
}

// inRedis returns why Redis can't be counted on to have the lock, or nil.
func (k *Lock) inRedis() error {
	if !k.live() {
		return ErrLost
	}
	return k.hold.degraded
}
