package redislock

// Claims counts the calls of Acquire that await their answer, so that a test can wait for them to arrive.
func (l *Locker) Claims() (n int) {
	l.mu.Lock()
	defer l.unlock()
	for _, e := range l.table {
		n += e.waiters.len + e.askers.len
	}
	return n
}
