package redislock

import "github.com/redis/go-redis/v9"

// Unwrap returns the last command of a pipeline as it was made.
func Unwrap(cmd redis.Cmder) redis.Cmder { return cmd.(sendOnce).Cmder }

// Claims counts the calls of Acquire that await their answer, so that a test can wait for them to arrive.
func (l *Locker) Claims() (n int) {
	l.mu.Lock()
	defer l.unlock()
	for _, e := range l.table {
		n += e.waiters.len + e.askers.len
	}
	return n
}

// Residue counts what the Locker still keeps; with nothing going on, it must be 0.
func (l *Locker) Residue() int {
	l.mu.Lock()
	defer l.unlock()
	b, main := l.backlog, &l.pipe.home.main
	return len(l.table) + len(l.clock.alarms) + l.pipe.pending.len + l.waker.parked.len + l.working +
		b.completions + b.others + b.bytes + main.flights + main.extraFlights
}

// Flights is how many batches a lane has in flight on a fast link.
const Flights = fewestFlights
