package redislock

import (
	"log/slog"
	"time"
)

const (
	maxBacklog      = 1 << 14 // of completions, and again of other settlements
	maxBacklogBytes = 64 << 20

	firstRetryPause = 30 * time.Millisecond
	maxRetryPause   = 500 * time.Millisecond
)

// backlog holds the settlements that Redis has not answered. Completions are
// counted apart, so that clean-ups, which a lease also does, never crowd them out.
type backlog struct {
	completions, others list[settlement]
	bytes               int
}

// retry is a settlement's part in the backlog.
type retry struct {
	link       link[settlement]
	alarm      alarm
	failures   int
	remembered *TakenError
}

func (r *retry) count() int {
	if r == nil {
		return 0
	}
	return r.failures
}

// retryLater reports whether the settlement will be sent again.
func (s *settlement) retryLater(cause error) bool {
	e, l := s.entry, s.entry.locker
	pause := min(firstRetryPause<<min(s.retry.count(), 8), maxRetryPause)
	now := l.clock.now()
	if l.phase >= closing || now+pause >= s.giveUpAt || (s.retry == nil && !s.joinBacklog()) {
		return false
	}
	s.retry.failures++
	l.clock.set(&s.retry.alarm, s, now+pause)

	if s.kind == opComplete && cause != nil && e.holder == nil {
		// Until Redis knows, this process at least refuses the work.
		e.remembered = s.retry.remembered
		e.refuseKeptOut(*e.remembered, everyBatch)
	}
	if len(s.value) >= bulkSize {
		// A large value may be slow where small ones are not; the name must not expire meanwhile.
		renewal := question{kind: opRenew, key: s.key, value: string(s.held), ttl: s.lease}
		l.pipe.submit(&op{question: renewal, to: make(inbox, 1)}, now)
	}
	s.passOn(cause)
	return true
}

func (s *settlement) joinBacklog() bool {
	l := s.entry.locker
	b := &l.backlog
	queue := &b.others
	if s.kind == opComplete {
		queue = &b.completions
	}
	if queue.len >= maxBacklog {
		return false
	}
	s.retry = new(retry)
	queue.push(&s.retry.link, s)
	if s.kind == opComplete {
		if b.bytes+len(s.value) > maxBacklogBytes {
			l.note(slog.LevelWarn, "redislock: too many results await Redis; finished work is remembered without its result", s.key, nil)
			s.value = s.held.done(nil)
		}
		taken := decodeValue(s.value).taken(s.entry.name())
		s.retry.remembered = &taken
	}
	b.bytes += len(s.value)
	return true
}

func (s *settlement) leaveBacklog() {
	if s.retry == nil {
		return
	}
	s.retry.link.leave()
	s.entry.locker.backlog.bytes -= len(s.value)
	if s.entry.remembered == s.retry.remembered {
		s.entry.remembered = nil
	}
}

func (s *settlement) ring(now instant) {
	q := s.question
	if q.kind == opComplete {
		q.ttl = max(s.giveUpAt-now, time.Millisecond)
	}
	s.entry.locker.pipe.submit(&op{question: q, to: s}, now)
}

// retryNow cuts short the pauses, for a last try.
func (b *backlog) retryNow() {
	for _, queue := range []*list[settlement]{&b.completions, &b.others} {
		for s := range queue.all() {
			if clock := &s.entry.locker.clock; s.retry.alarm.slot != 0 {
				clock.stop(&s.retry.alarm)
				s.ring(clock.now())
			}
		}
	}
}
