package redislock

import (
	"cmp"
	"log/slog"
	"time"
)

// A hold is this process's possession of a name. Callers reach it through
// Locks: the first, and one more for each re-entry.
type hold struct {
	locker *Locker
	key    string
	value  heldValue
	entry  *entry // nil once the hold is lost or settled

	lease     time.Duration
	endsAt    instant // by MaxHold
	safeTill  instant // the holder must be told by then, unless the lease is renewed
	passUntil instant // a release before then may pass the name to a waiter here
	final     bool    // the lease reaches endsAt
	failOpen  bool
	waitedFor bool // its caller would have waited, so others may too
	alarm     alarm

	degraded error
	lost     bool
	settled  bool // or handed off
	working  bool // Shutdown waits for it

	first   Lock
	top     *Lock    // the innermost Lock that isn't settled
	nesting *nesting // made at the first re-entry
}

func newHold(e *entry, c *claim, value heldValue, taken instant) *hold {
	h := &hold{
		locker:    e.locker,
		key:       e.key,
		value:     value,
		entry:     e,
		lease:     c.Lease,
		endsAt:    after(taken, cmp.Or(c.MaxHold, never)),
		failOpen:  c.FailOpen,
		waitedFor: c.Wait > 0,
	}
	h.push(&h.first, c)
	h.working = true
	h.locker.working++
	return h
}

// finishWork is apart from losing the lock, since lost work may still be completed.
func (h *hold) finishWork() {
	if h.working {
		h.working = false
		h.locker.working--
	}
}

func (h *hold) intact() bool { return !h.lost && h.degraded == nil }

// likelyAsWritten reports whether the key should have the hold's value, with no line after it.
func (h *hold) likelyAsWritten() bool { return h.intact() && !h.waitedFor }

func (h *hold) taken() TakenError {
	return TakenError{Name: h.locker.nameOf(h.key), Tag: h.value.tag()}
}

// safeUntil counts a lease from before it was sent, and ends it early enough for
// a late timer and for clocks that run at different speeds.
func safeUntil(sent instant, ttl time.Duration) instant {
	return after(sent, ttl-min(ttl/10, 50*time.Millisecond+ttl/1000))
}

// confirmed notes a lease that Redis has granted, and plans the next renewal.
func (h *hold) confirmed(sent instant, ttl time.Duration) {
	h.safeTill = max(h.safeTill, safeUntil(sent, ttl))
	h.final = h.final || after(sent, ttl) >= h.endsAt
	h.renewIn(sent, h.lease/3)
}

func (h *hold) renewIn(from instant, d time.Duration) {
	at := h.safeTill
	if !h.final {
		// A little early, on a grid, so that the renewals of many locks share batches.
		due := after(from, d)
		at = min(at, due-due%max(d/16, 1))
	}
	h.locker.clock.set(&h.alarm, h, at)
}

func (h *hold) ring(now instant) {
	switch {
	case h.final || now >= h.endsAt:
		h.finishWork()
		h.lose("redislock: a lock reached MaxHold")
	case now < h.safeTill:
		// The next one is planned first: this one may be stuck for longer than the lease.
		h.renewIn(now, h.lease/3)
		h.locker.pipe.ask(h.renewal(now), h, now)
	case h.failOpen:
		h.degrade(errNotRenewed)
	default:
		h.lose("redislock: a lock was lost: its lease could not be renewed")
	}
}

func (h *hold) renewal(now instant) question {
	ttl := max(min(h.lease, h.endsAt-now), time.Millisecond)
	return question{kind: opRenew, key: h.key, value: string(h.value), ttl: ttl}
}

const maxRenewalPause = 250 * time.Millisecond

func (h *hold) answered(o *op, r reply) {
	switch {
	case h.entry == nil || h.degraded != nil:
	case r.err != nil:
		if now := h.locker.clock.now(); h.alarm.at-now > h.retryPause() {
			h.renewIn(now, h.retryPause())
		}
	case r.yes:
		h.confirmed(o.submitted, o.ttl)
	default:
		h.lose(lostInRedis)
	}
}

func (h *hold) retryPause() time.Duration { return min(h.lease/10, maxRenewalPause) }

// degrade keeps the name in this process only. Redis hears of it again at its settlement.
func (h *hold) degrade(cause error) {
	h.degraded = cause
	h.locker.note(slog.LevelWarn, "redislock: failing open: a lock is held in this process only", h.key, cause)
	h.locker.clock.set(&h.alarm, h, h.endsAt)
}

const lostInRedis = "redislock: a lock was lost: Redis no longer has it"

// lose tells the holders, and only then lets anybody else in.
func (h *hold) lose(why string) {
	h.lost = true
	h.locker.note(slog.LevelWarn, why, h.key, nil)
	h.cancelLocks()
	if e := h.vacate(); e != nil {
		e.advance()
	}
	h.admitNested()
}

func (h *hold) cancelLocks() {
	for lock := h.top; lock != nil; lock = lock.below {
		lock.ctx.Cancel(ErrLost)
	}
}

// vacate ends the renewals and frees the entry, which it returns for the caller to advance.
func (h *hold) vacate() *entry {
	e := h.entry
	if e != nil {
		h.locker.clock.stop(&h.alarm)
		e.holder, h.entry = nil, nil
	}
	return e
}
