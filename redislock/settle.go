package redislock

import (
	"log/slog"
	"time"
)

// A settlement is a write that ends our part in a name. While it is unanswered it
// is sent again, until it no longer matters.
type settlement struct {
	question
	entry       *entry
	held        heldValue     // of the holder that completes
	lease       time.Duration // of the same
	matters     time.Duration // for how long after its start
	giveUpAt    instant
	firstAnswer chan error // nil if nobody waits, or any longer

	retry *retry // once it has failed
}

func (s *settlement) prepareRelease(key string, value heldValue, lease time.Duration) {
	s.question = question{kind: opRelease, key: key, value: string(value)}
	s.matters = lease
}

func (s *settlement) prepareCompletion(h *hold, result []byte, keep time.Duration) {
	s.question = question{kind: opComplete, key: h.key, value: h.value.done(result), ttl: keep}
	s.held, s.lease, s.matters = h.value, h.lease, keep
}

// discard removes a token that no holder has, from the key or its line.
func (l *Locker) discard(key string, value heldValue) {
	s := new(settlement)
	s.prepareRelease(key, value, defaultLease)
	s.start(l, nil)
}

// start takes the name's entry, or nil to look it up.
func (s *settlement) start(l *Locker, e *entry) {
	if e == nil {
		e = l.entry(s.key)
	}
	now := l.clock.now()
	s.entry, s.giveUpAt = e, after(now, s.matters)
	e.settling++
	l.pipe.submit(&op{question: s.question, to: s}, now)
}

func (s *settlement) answered(o *op, r reply) {
	err := r.err
	// A release that was sent twice finds the key gone, by its own doing.
	if err == nil && !r.yes && (s.kind == opComplete || o.resends == 0) {
		err = ErrLost
	}
	if s.firstAnswer != nil {
		s.firstAnswer <- err
		s.firstAnswer = nil
	}

	// The token in a completion's way may be an older one of ours, still to be removed.
	blockedByOurs := s.kind == opComplete && !r.yes && s.entry.settling > 1 && s.retry.count() < maxResends
	if (r.err != nil || blockedByOurs) && s.retryLater(r.err) {
		return
	}
	if s.kind == opComplete && !r.yes {
		s.entry.locker.note(slog.LevelError, "redislock: finished work could not be remembered, and may run again", s.key, err)
		if r.err != nil {
			s.entry.locker.discard(s.key, s.held)
		}
	}
	s.finish(r.err)
}

func (s *settlement) finish(cause error) {
	e := s.entry
	s.leaveBacklog()
	e.settling--
	s.passOn(cause)
	e.advance()
}

// passOn spares the claims behind a failed settlement from waiting to fail themselves.
func (s *settlement) passOn(cause error) {
	if e := s.entry; cause != nil && e.holder == nil && e.attempt == nil {
		e.fail(cause)
	}
}
