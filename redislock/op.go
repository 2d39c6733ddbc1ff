package redislock

import (
	"context"
	"time"
)

// An op is one question for Redis about one key. Every op may be sent twice without harm.
// It is submitted once and answered once, within the timeout.
type op struct {
	question
	to receiver

	// The rest is the pipe's. While a batch has the op, only pending changes.
	pending   link[op]
	submitted instant
	batch     uint64 // the first batch that took it; 0 if it was never sent
	node      *node  // where Cluster redirected it
	redirect  string // that node's address
	resends   uint8  // after faults, so it may have run already
	redirects uint8
	asking    bool // its slot is moving, and its key has moved
	withText  bool // Redis doesn't have its script
}

type question struct {
	kind  kind
	key   string
	value string // to write, or to compare with
	extra string // what a settlement or swap expects to find; else the script's third argument
	ttl   time.Duration
	done  *doneValue // in place of value, for a completion

	scripted bool // a take or completion that SET alone can't do
}

// A reply is yes, or no with the value that is in the way, or an error.
// For an op that only reads, yes means that there is no such key.
type reply struct {
	yes   bool
	value string
	err   error
}

// A receiver's methods run under Locker.mu, and must not keep the op.
type receiver interface {
	answered(o *op, r reply)
}

// A lateReceiver also hears when the batch of an op that it has given up on returns.
// Only then is it sure that a clean-up comes after the op.
type lateReceiver interface {
	returnedLate(o *op)
}

// inbox is the receiver of a goroutine that waits for the reply.
type inbox chan reply

func (in inbox) answered(_ *op, r reply) { in <- r }

// call asks a question that leaves nothing to clean up, and waits for the reply.
func (l *Locker) call(ctx context.Context, q question) reply {
	if err := ctx.Err(); err != nil {
		return reply{err: err}
	}
	in := make(inbox, 1)
	l.mu.Lock()
	l.pipe.ask(q, in, l.clock.now())
	l.unlock()
	select {
	case r := <-in:
		return r
	case <-ctx.Done():
		return reply{err: ctx.Err()}
	}
}
