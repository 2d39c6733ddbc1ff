package redislock

import (
	"context"
	"time"
)

// A limit keeps the client from starting on a batch whose ops have all timed out.
// Unlike context.WithTimeout, which a lone op would wait microseconds for, it needs
// no timer of its own, and until it has ended it serves one batch after another.
type limit struct {
	ctx   context.Context
	end   context.CancelCauseFunc
	alarm alarm
}

func (lm *limit) ring(instant) { lm.end(context.DeadlineExceeded) }

func (p *pipe) startLimit(deadline instant) *limit {
	lm := pop(&p.spareLimits)
	if lm.ctx == nil {
		lm.ctx, lm.end = context.WithCancelCause(p.locker.background)
	}
	p.locker.clock.set(&lm.alarm, lm, deadline)
	return lm
}

func (p *pipe) stopLimit(lm *limit) {
	p.locker.clock.stop(&lm.alarm)
	if lm.ctx.Err() == nil {
		p.spareLimits = append(p.spareLimits, lm)
	}
}

// withDeadline tells the client when a limit will end, for its sockets.
type withDeadline struct {
	context.Context
	at time.Time
}

func (c withDeadline) Deadline() (time.Time, bool) { return c.at, true }

// Err tells a timeout from a cancellation, which a circuit breaker would not count.
func (c withDeadline) Err() error { return context.Cause(c.Context) }
