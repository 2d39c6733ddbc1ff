package redislock

import "time"

// briefHold is the longest hold after which the name is passed on. It is thus the
// most that a pass adds to the wait of a process that stands in line.
const briefHold = 2 * time.Millisecond

// A pass is a release and the next waiter's take in one swap, which saves a round
// trip. Only a turn's first holder passes, so the processes still take turns.
type pass struct {
	release *settlement
}

// mayPass reports whether a waiter is all that the entry has to see to.
// Not in strict mode, where a missing replica would fail the release with the take.
func (e *entry) mayPass(h *hold, now instant) bool {
	return now < h.passUntil && h.intact() && e.waiters.len > 0 && e.settlements.len == 0 && !e.locker.strict()
}

func (e *entry) passOn(release *settlement, now instant) {
	c := e.waiters.first()
	e.place = c.useFresh()
	swap := question{kind: opSwap, key: e.key, value: string(e.place), extra: release.extra, ttl: c.firstTTL()}
	e.try(e.locker.pipe.newOp(swap, pass{release}), c, now)
}

func (p pass) answered(o *op, r reply) {
	s, e := p.release, p.release.entry
	switch {
	case r.err != nil:
		e.answered(o, r)
		if e.holder == nil { // else the waiter has failed open, and the token is its to settle
			s.failedPass = o
		}
	case !r.yes: // the lock had been lost, so the waiter asks for itself
		e.attempt, e.asker = nil, nil
		e.leavePlace()
	case e.asker == nil: // the waiter has left, and the name must be free when Release returns
		now := e.locker.clock.now()
		e.attempt, e.place = nil, ""
		s.extra, s.giveUpAt, s.passed = o.value, after(now, o.ttl), true
		s.send(now)
		return
	default:
		e.answered(o, r)
	}
	s.answered(o, r)
}

func (p pass) returnedLate(o *op) { p.release.entry.returnedLate(o) }

// cancel leaves the op, with its deadline, to the release alone. One that has been
// sent is cancelled only by a Resume, which shows that it will be answered no.
func (p pass) cancel(o *op) {
	o.to = p.release
	if o.batch == 0 {
		o.question = p.release.question
	}
}
