package redislock

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"time"
)

// HandOff settles the lock by passing it on, for work that ends in another
// goroutine or process. The name stays held, unrenewed, for within. Give the
// ticket to [Locker.Resume]. Release and Complete then only end the lock's context,
// and with [ErrLost] those of the locks that it re-entered.
//
// The error is [ErrLost], [ErrUnavailable] or [ErrClosed]. If Redis was asked and
// gave no answer, nobody has the lock: its context ends with [ErrLost].
func (k *Lock) HandOff(_ context.Context, within time.Duration) (ticket string, err error) {
	switch {
	case k == nil:
		return "", errNoLock
	case within <= 0:
		return "", errors.New("redislock: HandOff: within must be positive")
	}
	h, l := k.hold, k.hold.locker
	s := &handOff{hold: h, within: within, next: newHeldValue(newToken(), h.value.tag()), caller: newSleeper()}

	l.mu.Lock()
	if err = k.mayHandOff(); err == nil {
		s.start()
	}
	l.unlock()
	if err == nil {
		<-s.caller.woken
		err = s.caller.err
	}
	if err != nil {
		return "", err
	}
	return encodeTicket(l.nameOf(h.key), s.next.token()), nil
}

func (k *Lock) mayHandOff() error {
	h := k.hold
	switch err := k.inRedis(); {
	case err != nil:
		return err
	case h.top != k:
		return errors.New("redislock: HandOff: a re-entry of this lock is still at work")
	case h.nesting != nil && h.nesting.keep > 0:
		return errors.New("redislock: HandOff: a re-entry of this lock has completed the name")
	}
	return nil
}

// handOff is the swap of a holder's token for a ticket's.
type handOff struct {
	hold   *hold
	entry  *entry
	next   heldValue
	within time.Duration
	caller sleeper
}

func (s *handOff) start() {
	h, l := s.hold, s.hold.locker
	h.settled = true
	s.entry = h.vacate()
	s.entry.changingHands = true
	h.admitNested()
	swap := question{kind: opSwap, key: h.key, value: string(s.next), extra: string(h.value), ttl: s.within}
	l.pipe.ask(swap, s, l.clock.now())
}

func (s *handOff) answered(o *op, r reply) {
	h, err := s.hold, r.err
	if err == nil && !r.yes {
		err = ErrLost
	}
	if err != nil {
		// The key has either token. The holder's settlement sees to its own.
		h.settled, h.lost = h.top == nil, true
		h.cancelLocks()
		s.returnedLate(o)
		if h.settled {
			h.locker.discard(h.key, h.value, h.lease)
		}
	}
	s.entry.changingHands = false
	if err == nil {
		h.finishWork()
	}
	s.entry.advance()
	h.locker.toWake.add(&s.caller, err)
}

// returnedLate removes a ticket that nobody was given.
func (s *handOff) returnedLate(*op) { s.hold.locker.discard(s.hold.key, s.next, s.within) }

// A ticket is "dg1t", the token, and the name in base64, so it is safe in a header or URL.
const ticketMark = "dg1t"

func encodeTicket(name string, t token) string {
	return ticketMark + t.String() + base64.RawURLEncoding.EncodeToString([]byte(name))
}

func decodeTicket(ticket string) (name string, t token, err error) {
	rest, marked := strings.CutPrefix(ticket, ticketMark)
	if marked && len(rest) > tokenSize {
		if name, err := base64.RawURLEncoding.DecodeString(rest[tokenSize:]); err == nil {
			copy(t[:], rest)
			return string(name), t, nil
		}
	}
	return "", t, errors.New("redislock: Resume: this is not a ticket from HandOff")
}
