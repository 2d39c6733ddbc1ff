package redislock

import (
	"context"
	"slices"
)

// Shutdown refuses new locks and ends waits with [ErrClosed], lets the holders
// finish and their settlements reach Redis, and then closes the Locker. If ctx
// ends first, it closes the Locker all the same and returns the context's error.
func (l *Locker) Shutdown(ctx context.Context) error {
	l.enter(draining)
	err := l.await(ctx, func() bool { return l.phase == closed || (l.working == 0 && l.idle()) })
	_ = l.Close()
	return err
}

// Close ends held locks with [ErrLost] and leaves their keys to expire, since
// their work may still be running. Settlements under way get one last try.
// It waits at most [WithTimeout], leaves the client open, and returns nil.
func (l *Locker) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), l.timeout)
	defer cancel()

	// Running out of time in either wait is no fault of the caller's: Redis is away.
	l.enter(closing)
	_ = l.await(ctx, l.idle)
	l.enter(closed)
	_ = l.await(ctx, func() bool { return l.goroutines == 0 })
	return nil
}

func (l *Locker) enter(p phase) {
	l.mu.Lock()
	defer l.unlock()
	if l.phase >= p {
		return
	}
	l.phase = p
	for _, e := range l.table {
		e.refuseAll(ErrClosed)
		if p >= closing {
			if e.holder != nil {
				e.holder.lose("redislock: closed while a lock was held")
			}
			e.hurry()
		}
		e.advance()
	}
	if p == closed {
		l.stop()
		l.pipe.failAll(ErrClosed)
		l.clock.timer.Stop()
	}
}

func (l *Locker) idle() bool { return len(l.table) == 0 && l.pipe.pending.len == 0 }

// A watch waits for a condition on the state under mu.
type watch struct {
	holds func() bool
	met   chan struct{}
}

func (l *Locker) await(ctx context.Context, holds func() bool) error {
	w := watch{holds, make(chan struct{})}
	l.mu.Lock()
	if holds() {
		l.unlock()
		return nil
	}
	l.watches = append(l.watches, w)
	l.unlock()
	select {
	case <-w.met:
		return nil
	case <-ctx.Done():
		l.mu.Lock()
		defer l.unlock()
		l.watches = slices.DeleteFunc(l.watches, func(other watch) bool { return other.met == w.met })
		return ctx.Err()
	}
}

func (l *Locker) checkWatches() {
	l.watches = slices.DeleteFunc(l.watches, func(w watch) bool {
		met := w.holds()
		if met {
			close(w.met)
		}
		return met
	})
}
