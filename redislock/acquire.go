package redislock

import "context"

// Acquire takes the name. Settle the lock with [Lock.Release] or [Lock.Complete].
//
// ctx bounds acquiring only. Its end does not end the lease, because work whose
// client has gone is still running. If ctx comes from a live lock of this Locker
// on the same name, Acquire re-enters that lock, and of o only Wait applies.
//
// The error is a [*TakenError] ([ErrHeld] or [ErrDone]), [ErrUnavailable],
// [ErrClosed], the context's, or one that names a bad argument.
func (l *Locker) Acquire(ctx context.Context, name string, o LockOptions) (*Lock, error) {
	o, err := l.checked(name, o)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := l.newClaim(ctx, l.keyPrefix+name, o)
	defer c.recycle()

	l.mu.Lock()
	c.place(l.clock.now())
	l.unlock()

	select {
	case <-c.woken:
	case <-ctx.Done():
		l.mu.Lock()
		c.withdraw(ctx.Err())
		l.unlock()
		<-c.woken
	}
	if c.lock != nil && ctx.Err() != nil {
		// Its turn came just as its caller left, and such a caller must not run.
		_ = c.lock.settle(nil, 0, false)
		return nil, ctx.Err()
	}
	return c.lock, c.err
}

// A claim is one call of Acquire, from its arrival until it is granted or refused.
type claim struct {
	LockOptions
	locker *Locker
	ctx    context.Context
	outer  *Lock // the innermost lock of ctx
	key    string
	fresh  heldValue // with a token nobody has used

	entry   *entry // nil while it waits to re-enter
	link    link[claim]
	since   uint64  // the last batch taken before it came: only later ones can tell it the present
	waitEnd instant // 0 if it doesn't wait
	alarm   alarm

	sleeper
	lock *Lock
}

func (l *Locker) newClaim(ctx context.Context, key string, o LockOptions) *claim {
	c := l.claims.Get().(*claim)
	c.LockOptions, c.locker, c.ctx, c.outer, c.key = o, l, ctx, FromContext(ctx), key
	if c.fresh == "" || c.fresh.tag() != o.Tag {
		c.fresh = newHeldValue(newToken(), o.Tag)
	}
	return c
}

// recycle keeps a token that was never used, as that of a duplicate refused here is not.
func (c *claim) recycle() {
	l := c.locker
	*c = claim{sleeper: sleeper{woken: c.woken}, fresh: c.fresh}
	l.claims.Put(c)
}

func (c *claim) useFresh() (value heldValue) {
	if value, c.fresh = c.fresh, ""; value == "" {
		value = newHeldValue(newToken(), c.Tag)
	}
	return value
}

func (c *claim) place(now instant) {
	l := c.locker
	if c.Wait > 0 && c.waitEnd == 0 {
		c.waitEnd = after(now, c.Wait)
	}
	switch within := c.within(); {
	case within != nil:
		within.reenter(c)
	case l.phase != running:
		c.refuse(ErrClosed)
	default:
		l.entry(c.key).join(c, now)
	}
}

func (c *claim) decide(lock *Lock, err error) {
	c.link.leave()
	c.locker.clock.stop(&c.alarm)
	if c.entry != nil && c.entry.asker == c {
		c.entry.asker = nil
	}
	c.lock = lock
	c.locker.toWake.add(&c.sleeper, err)
}

func (c *claim) refuse(err error) { c.decide(nil, err) }

func (c *claim) refuseAs(taken TakenError) { c.refuse(&taken) }

func (c *claim) withdraw(err error) {
	if !c.link.listed() {
		return // it has been decided
	}
	e := c.entry
	c.refuse(err)
	if e != nil {
		e.advance()
	}
}

// queue puts the claim in a list of waiters until its wait runs out.
func (c *claim) queue(waiters *list[claim]) {
	waiters.push(&c.link, c)
	c.locker.clock.set(&c.alarm, c, c.waitEnd)
}

// conflict reports whether two tags stand for different work.
func conflict(a, b string) bool { return a != "" && b != "" && a != b }

func (c *claim) ring(now instant) {
	if c.entry == nil {
		c.refuseAs(c.within().hold.taken())
		return
	}
	c.entry.endWait(c, now)
}
