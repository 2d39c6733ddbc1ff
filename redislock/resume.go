package redislock

import (
	"bytes"
	"cmp"
	"context"
	"time"
)

// lineage is how much of a ticket's token its resumer keeps. It lets a second
// Resume tell a ticket in use, which may yet be given back, from a dead one.
const lineage = tokenSize / 2

// Resume takes over a lock from [Lock.HandOff], in any process. A ticket works once.
// Lease and MaxHold count from now, an empty Tag keeps the stored one, and Resume
// neither waits nor fails open.
//
// After [ErrUnavailable], [ErrClosed] or the context's error, the ticket is still
// good, unless this Locker closes before it can give the ticket back. [ErrHeld] means that another Resume has it, and [ErrDone] that one has
// completed it. [ErrLost] means that it has expired, or was used and released.
func (l *Locker) Resume(ctx context.Context, ticket string, o LockOptions) (*Lock, error) {
	name, t, err := decodeTicket(ticket)
	if err != nil {
		return nil, err
	}
	if o, err = l.checked(name, o); err != nil {
		return nil, err
	}
	// Reading first means that an outage which has begun finds nothing to undo.
	status, found, err := l.inspect(ctx, name)
	if err != nil {
		return nil, err
	}
	if !found.heldBy(t) {
		return nil, spent(name, t, found.stored)
	}

	o.Tag = cmp.Or(o.Tag, found.tag)
	mine := newToken()
	copy(mine[:lineage], t[:])
	r := &resumption{
		claim:  l.newClaim(ctx, l.keyPrefix+name, o),
		ticket: newHeldValue(t, found.tag),
		mine:   newHeldValue(mine, o.Tag),
		within: status.TTL,
	}
	l.mu.Lock()
	r.start()
	l.unlock()
	<-r.claim.woken
	return r.claim.lock, r.claim.err
}

func spent(name string, ticket token, found stored) error {
	if !bytes.Equal(found.token[:lineage], ticket[:lineage]) {
		return ErrLost
	}
	return &TakenError{Name: name, Tag: found.tag, Done: found.state == Done}
}

// resumption is the swap of a ticket's token for a holder's.
type resumption struct {
	claim        *claim
	ticket, mine heldValue
	within       time.Duration // what was left of the ticket's time
}

func (s *resumption) start() {
	c, l := s.claim, s.claim.locker
	if l.phase != running {
		c.refuse(ErrClosed)
		return
	}
	// Never shorter than the ticket's time, so that a ticket given back is as good as before.
	ttl := max(c.firstTTL(), s.within)
	swap := question{kind: opSwap, key: c.key, value: string(s.mine), extra: string(s.ticket), ttl: ttl}
	l.pipe.ask(swap, s, l.clock.now())
}

func (s *resumption) answered(o *op, r reply) {
	c, l := s.claim, s.claim.locker
	now := l.clock.now()
	err := r.err
	switch {
	case err != nil:
	case !r.yes:
		c.refuse(spent(l.nameOf(c.key), s.ticket.token(), decodeValue(r.value)))
		return
	case l.phase != running:
		err = ErrClosed
	case c.ctx.Err() != nil:
		err = c.ctx.Err()
	case now >= safeUntil(o.submitted, c.firstTTL()):
		err = errSlowerThanTTL
	}
	if err != nil {
		s.returnedLate(o)
		c.refuse(err)
		return
	}

	e := l.entry(c.key)
	e.changingHands = true
	if e.holder != nil {
		e.holder.lose(lostInRedis)
	}
	place := e.place
	h := e.seat(c, s.mine, o.submitted)
	e.changingHands = false
	if place != "" {
		l.discard(c.key, place, defaultLease)
	}
	h.confirmed(o.submitted, c.firstTTL())
	if o.ttl > c.firstTTL() {
		// Bring the key down to the lease, or a worker that dies would block it for the ticket's time.
		l.pipe.ask(h.renewal(now), h, now)
	}
	c.decide(&h.first, nil)
}

// returnedLate gives the name back to the ticket, in case the swap has run.
func (s *resumption) returnedLate(*op) {
	back := question{kind: opSwap, key: s.claim.key, value: string(s.ticket), extra: string(s.mine)}
	(&settlement{question: back, matters: s.within}).start(s.claim.locker.entry(s.claim.key))
}
