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

// backlog counts the settlements that Redis has not answered. Completions are
// counted apart, so that clean-ups, which a lease also does, never crowd them out.
type backlog struct {
	completions, others int
	bytes               int
}

func (b *backlog) countOf(s *settlement) *int {
	if s.kind == opComplete {
		return &b.completions
	}
	return &b.others
}

// retry is the part of a settlement that only a failed one needs.
type retry struct {
	alarm alarm
	pause time.Duration
}

// retryLater reports whether the settlement will be sent again.
func (s *settlement) retryLater() bool {
	l := s.entry.locker
	if l.phase >= closing || (s.retry == nil && !s.joinBacklog()) {
		return false
	}
	now := l.clock.now()
	s.retry.pause = min(max(2*s.retry.pause, firstRetryPause), maxRetryPause)
	if now+s.retry.pause >= s.giveUpAt {
		return false
	}
	l.clock.set(&s.retry.alarm, s, now+s.retry.pause)
	if s.done.size() >= bulkSize {
		// A large value may be slow where small ones are not; the name must not expire meanwhile.
		l.pipe.ask(s.holder.renewal(now), make(inbox, 1), now)
	}
	return true
}

func (s *settlement) joinBacklog() bool {
	l := s.entry.locker
	b := &l.backlog
	if *b.countOf(s) >= maxBacklog {
		return false
	}
	if s.kind == opComplete && b.bytes+s.done.size() > maxBacklogBytes {
		l.note(slog.LevelWarn, "redislock: too many results await Redis; finished work is remembered without its result", s.key, nil)
		s.done = newDoneValue(s.holder.value, nil)
	}
	s.retry = new(retry)
	*b.countOf(s)++
	b.bytes += s.done.size()
	return true
}

func (s *settlement) leaveBacklog() {
	if s.retry != nil {
		b := &s.entry.locker.backlog
		*b.countOf(s)--
		b.bytes -= s.done.size()
	}
}

func (s *settlement) ring(now instant) { s.send(now) }

// hurry cuts short the pauses of the entry's settlements.
func (e *entry) hurry() {
	clock := &e.locker.clock
	for s := range e.settlements.all() {
		if s.retry != nil && s.retry.alarm.slot != 0 {
			clock.stop(&s.retry.alarm)
			s.send(clock.now())
		}
	}
}
