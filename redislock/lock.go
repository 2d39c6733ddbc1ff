package redislock

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Lock is a held name. Its lease is renewed until it is settled by Release,
// Complete or HandOff. The first settlement wins; Release and Complete do nothing
// after it, so deferring Release is always right. It is safe for concurrent use.
type Lock struct {
	hold    *hold
	ctx     lockContext
	outer   *Lock // the lock that its context came from, on any name
	below   *Lock // the one on the same name that it re-entered
	settled bool
}

func (k *Lock) live() bool { return !k.settled && k.hold.entry != nil }

// Context ends with the context given to Acquire, on Release or Complete, or with
// the cause [ErrLost]: as soon as Redis says that the lock is gone, and by the
// local clock before the lease can have run out.
func (k *Lock) Context() context.Context {
	if k == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(errNoLock)
		return ctx
	}
	return &k.ctx
}

// Degraded returns why the lock is held in this process only, or nil if Redis has it.
func (k *Lock) Degraded() error {
	if k == nil {
		return errNoLock
	}
	l := k.hold.locker
	l.mu.Lock()
	defer l.unlock()
	return k.hold.degraded
}

// Release frees the name. It works on a cancelled context, and returns once Redis
// has answered, except for a degraded lock.
//
// The error is [ErrLost] if the lock had ended before, or [ErrUnavailable], after
// which the release is tried again in the background. It takes a second round trip
// if the name was passed to a waiter that left meanwhile.
func (k *Lock) Release(context.Context) error {
	if k == nil {
		return errNoLock
	}
	return k.settle(nil, 0, true)
}

// Complete marks the name as done: for keep, acquiring it gives [ErrDone] and the
// result. With a keep of 0 it is Release. It works on a cancelled context, and
// returns once Redis has answered.
//
// A success is not forgotten: Complete writes if the key is ours or absent, even
// after the lock was lost, and when Redis is full. The error is [ErrLost] if
// another has the name, [ErrClosed], or [ErrUnavailable], after which the write is
// tried again in the background. A result over [MaxResultSize] is left out, with an error.
func (k *Lock) Complete(_ context.Context, result []byte, keep time.Duration) error {
	switch {
	case k == nil:
		return errNoLock
	case len(result) > MaxResultSize:
		tooLarge := fmt.Errorf("redislock: the result is longer than %d bytes, and was left out", MaxResultSize)
		return errors.Join(tooLarge, k.settle(nil, keep, true))
	}
	return k.settle(result, keep, true)
}

func (k *Lock) settle(result []byte, keep time.Duration, wait bool) error {
	h, l := k.hold, k.hold.locker
	s := &settlement{}
	if keep > 0 {
		s.prepareCompletion(h, result, keep) // it copies the result, so not under the mutex
	}
	caller := l.sleepers.Get().(*sleeper)
	defer l.sleepers.Put(caller)

	l.mu.Lock()
	wasLost := h.lost && !k.settled
	last := k.end(s, result, keep)
	completing := last && s.kind == opComplete
	wait = wait && last && (completing || h.degraded == nil)
	if wait {
		s.caller = caller
	}
	if last {
		s.start(h.lastEntry())
	}
	h.admitNested()
	l.unlock()

	var err error
	if wait {
		<-caller.woken
		err = caller.err
	}
	if wasLost && !completing {
		return ErrLost
	}
	return err
}

// end settles this Lock, and reports whether it was the last and so has prepared s.
func (k *Lock) end(s *settlement, result []byte, keep time.Duration) bool {
	h := k.hold
	if k.settled {
		return false
	}
	k.settled = true
	k.ctx.Cancel(nil)
	for h.top != nil && h.top.settled {
		h.top = h.top.below
	}
	if h.nesting != nil {
		h.nesting.merge(result, keep)
	}
	if h.top == nil {
		h.finishWork()
	}
	if h.settled {
		h.cancelLocks() // it was handed off from within; the Locks around must not go on as holders
	}
	if h.top != nil || h.settled {
		return false
	}

	h.settled = true
	if n := h.nesting; n != nil && n.keep > 0 {
		s.prepareCompletion(h, n.result, n.keep)
	} else if keep <= 0 {
		s.prepareRelease(h.key, h.value, h.lease)
		s.holder = h
	}
	return true
}

// lastEntry vacates the hold's entry, or finds the name's if the hold was lost.
func (h *hold) lastEntry() *entry {
	if e := h.vacate(); e != nil {
		return e
	}
	return h.locker.entry(h.key)
}
