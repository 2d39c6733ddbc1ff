package redislock

// A sleeper is a goroutine that waits for an outcome. It is woken only once
// Locker.mu is free, so that it can reuse its claim without meeting the one who decided.
type sleeper struct {
	woken chan struct{}
	err   error
	next  *sleeper
}

func newSleeper() sleeper { return sleeper{woken: make(chan struct{}, 1)} }

// sleepers is a queue of those whose outcome is known.
type sleepers struct{ first, last *sleeper }

func (q *sleepers) add(s *sleeper, err error) {
	s.err, s.next = err, nil
	if q.first == nil {
		q.first = s
	} else {
		q.last.next = s
	}
	q.last = s
}

func (q sleepers) wake() {
	for s := q.first; s != nil; {
		woken := s.woken
		s = s.next // first, since a sleeper that is awake may be reused
		woken <- struct{}{}
	}
}
