package redislock

import "log/slog"

// ask sends a take for the claim at the head.
func (e *entry) ask(c *claim, now instant) {
	l := e.locker
	o := l.pipe.newOp(question{kind: opTake, key: e.key, ttl: c.firstTTL()}, e)
	if e.place != "" {
		e.place = newHeldValue(e.place.token(), c.Tag)
		o.scripted = true
	} else {
		e.place = c.useFresh()
	}
	// A waiter first tries the cheap SET like anyone else, unless the name is known to be contended.
	if e.waiters.len > 0 && (o.scripted || e.waiters.len > 1) {
		token := e.place.token()
		o.scripted, o.extra = true, token.String()+l.id.String()
	}
	o.value = string(e.place)
	e.try(o, c, now)
}

// try sends the op that is to put the entry's place in the key.
func (e *entry) try(o *op, c *claim, now instant) {
	e.attempt, e.asker, e.placeTTL, e.recheck = o, c, o.ttl, false
	e.locker.pipe.submit(o, now)
}

func (e *entry) answered(o *op, r reply) {
	l := e.locker
	c := e.asker
	e.attempt, e.asker = nil, nil
	e.parked.leave()

	switch {
	case r.err != nil:
		if o.batch == 0 && !o.scripted {
			e.place = ""
		}
		e.fail(r.err)
	case !r.yes:
		e.keptOut(o, decodeValue(r.value))
	case c == nil:
		e.leavePlace()
	case l.pipe.landed >= safeUntil(o.submitted, o.ttl):
		e.failOne(c, errSlowerThanTTL) // the others have leases of their own
		if e.holder == nil {
			e.leavePlace()
		}
	default:
		h := e.seat(c, e.place, o.submitted)
		h.confirmed(o.submitted, o.ttl)
		if o.kind == opTake {
			h.passUntil = l.pipe.landed + briefHold
		}
		c.decide(&h.first, nil)
	}
	e.advance()
}

func (e *entry) keptOut(o *op, found stored) {
	if found.state == Unknown {
		e.locker.note(slog.LevelWarn, "redislock: a value is damaged, of an unknown version or another program's; its name counts as held", e.key, nil)
	}
	e.refuseKeptOut(found.taken(e.name()), o.batch)
	switch {
	case o.resends > 0:
		e.leavePlace() // an earlier copy of the take may still be on its way
	case found.state == Done || (e.waiters.len == 0 && !o.scripted):
		e.place = "" // it is in no line
	case o.extra != "":
		e.locker.waker.park(e)
	}
}

// fail passes an outage on to the claims. The first that may fail open becomes the holder.
func (e *entry) fail(err error) {
	if done := e.completion(); done != nil && e.head() != nil {
		e.refuseKeptOut(done.taken(), everyBatch)
	}
	for c := e.head(); c != nil && e.holder == nil; c = e.head() {
		e.failOne(c, err)
	}
}

func (e *entry) failOne(c *claim, cause error) {
	if !c.FailOpen {
		c.refuse(cause)
		return
	}
	// If the unanswered take did run, the key is this holder's to settle.
	t := newToken()
	if e.place != "" {
		t = e.place.token()
	}
	h := e.seat(c, newHeldValue(t, c.Tag), e.locker.clock.now())
	h.degrade(cause)
	c.decide(&h.first, nil)
}

// seat makes a claim the holder, and refuses the others that won't wait for it.
func (e *entry) seat(c *claim, value heldValue, taken instant) *hold {
	c.link.leave()
	e.dropAttempt()
	e.parked.leave()
	e.place = ""
	e.holder = newHold(e, c, value, taken)
	if e.head() != nil {
		e.refuseKeptOut(e.holder.taken(), everyBatch)
	}
	return e.holder
}

func (e *entry) dropAttempt() {
	o := e.attempt
	if o == nil {
		return
	}
	e.attempt, e.asker = nil, nil
	if p, passing := o.to.(pass); passing {
		p.cancel(o)
	} else {
		e.locker.pipe.withdraw(o)
	}
}

// leavePlace removes the claims' token from Redis, whether it holds the name or stands in line.
func (e *entry) leavePlace() {
	place := e.place
	e.place = ""
	e.parked.leave()
	e.locker.discard(e.key, place, max(e.placeTTL, defaultLease))
}

func (e *entry) returnedLate(o *op) {
	l, value := e.locker, heldValue(o.value)
	// e may have left the table since. A holder that failed open settles the key itself.
	if current := l.table[o.key]; current == nil || !current.holds(value.token()) {
		l.discard(o.key, value, o.ttl)
	}
}

func (e *entry) holds(t token) bool {
	h := e.holder
	if done := e.completion(); done != nil && done.holder.value.token() == t {
		h = done.holder
	}
	return h != nil && h.value.token() == t
}
