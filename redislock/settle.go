package redislock

import (
	"log/slog"
	"time"
)

// A settlement is a write that ends our part in a name. While it is unanswered it
// is sent again, until it no longer matters.
type settlement struct {
	question
	entry    *entry
	link     link[settlement] // in the entry
	matters  time.Duration    // for how long after its start
	giveUpAt instant
	caller   *sleeper // waits for the first answer; nil after it
	retry    *retry   // once it has failed
	holder   *hold    // nil for a clean-up

	passed     bool // the holder's own token is known to have gone; this frees the waiter's
	failedPass *op  // it may yet run, until this release is answered
	contested  bool // this try of a completion may meet a token of our own that is still to be removed
}

func (s *settlement) prepareRelease(key string, value heldValue, lease time.Duration) {
	s.question = question{kind: opRelease, key: key, extra: string(value)}
	s.matters = lease
}

func (s *settlement) prepareCompletion(h *hold, result []byte, keep time.Duration) {
	s.question = question{kind: opComplete, key: h.key, done: newDoneValue(h.value, result), extra: string(h.value), ttl: keep}
	s.holder, s.matters = h, keep
}

// discard removes a token that no holder has, from the key or its line.
func (l *Locker) discard(key string, value heldValue, ttl time.Duration) {
	s := new(settlement)
	s.prepareRelease(key, value, ttl)
	s.start(l.entry(key))
}

func (s *settlement) start(e *entry) {
	now := e.locker.clock.now()
	passes := s.kind == opRelease && s.holder != nil && e.mayPass(s.holder, now)
	s.entry, s.giveUpAt = e, after(now, s.matters)
	if s.kind != opComplete {
		for other := range e.settlements.all() {
			other.contested = true
		}
	}
	e.settlements.push(&s.link, s)
	if passes {
		e.passOn(s, now)
	} else {
		s.send(now)
	}
}

func (s *settlement) send(now instant) {
	q := s.question
	if q.kind == opComplete {
		q.ttl = max(s.giveUpAt-now, time.Millisecond)
		q.scripted = s.retry != nil || !s.holder.likelyAsWritten()
		s.contested = false
		for other := range s.entry.settlements.all() {
			s.contested = s.contested || other.kind != opComplete
		}
	}
	s.entry.locker.pipe.ask(q, s, now)
}

func (s *settlement) answered(o *op, r reply) {
	err := r.err
	switch {
	case err != nil || r.yes || s.passed:
	case s.kind == opComplete && s.contested:
		err = errCleaningUp
	case s.kind == opComplete || o.resends == 0: // a resent release finds the key gone, by its own doing
		err = ErrLost
	}
	e := s.entry
	if s.caller != nil {
		e.locker.toWake.add(s.caller, err)
		s.caller = nil
	}

	unanswered := err != nil && err != ErrLost //nolint:errorlint // set just above
	if !unanswered || !s.retryLater() {
		s.finish(err)
	}
	if s.done != nil && !unanswered && s.retry == nil && o.resends == 0 {
		s.done.recycle()
	}
	// The claims behind it need not wait to fail themselves.
	if unanswered && e.holder == nil && e.attempt == nil {
		e.fail(err)
	}
	e.advance()
}

func (s *settlement) finish(err error) {
	l := s.entry.locker
	s.leaveBacklog()
	if s.kind == opComplete && err != nil {
		l.note(slog.LevelError, "redislock: finished work could not be remembered, and may run again", s.key, err)
		// While keep lasts, the lease that is left is better than nothing. After it, it is in the way.
		if l.clock.now()+maxRetryPause >= s.giveUpAt {
			l.discard(s.key, s.holder.value, s.holder.lease)
		}
	}
	if s.failedPass != nil {
		s.entry.returnedLate(s.failedPass)
	}
	s.link.leave()
}

// completion returns the completion that is under way, or nil.
func (e *entry) completion() *settlement {
	for s := range e.settlements.all() {
		if s.kind == opComplete {
			return s
		}
	}
	return nil
}

// taken describes a completion as Redis will.
func (s *settlement) taken() TakenError {
	return decodeValue(string(s.done.bytes)).taken(s.entry.name())
}
