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
func (e *entry) mayPass(h *hold, now instant) bool {
	return now < h.passUntil && !h.lost && h.degraded == nil && e.waiters.len > 0 && e.settlements.len == 0
}

func (e *entry) passOn(release *settlement, now instant) {
	c := e.waiters.first()
	e.place = c.useFresh()
	swap := question{kind: opSwap, key: e.key, value: string(e.place), extra: release.extra, ttl: c.firstTTL()}
	e.try(e.locker.pipe.newOp(swap, pass{release}), c, now)
}

func (p pass) answered(o *op, r reply) {
	e := p.release.entry
	if r.yes || r.err != nil {
		e.answered(o, r)
	} else {
		// The lock had been lost. The waiter asks for itself.
		e.attempt, e.asker = nil, nil
		e.leavePlace()
	}
	p.release.answered(o, r)
}

func (p pass) returnedLate(o *op) { p.release.entry.returnedLate(o) }
