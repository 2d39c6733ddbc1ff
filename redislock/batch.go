package redislock

import (
	"context"
	"sync"
)

// A batch is the ops that share one round trip, and their replies.
type batch struct {
	ops      []*op
	replies  []reply
	bytes    int
	taken    instant
	deadline instant // of its youngest op
	commands commands
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch { return batches.Get().(*batch) }

func (b *batch) recycle() {
	b.reset()
	batches.Put(b)
}

func (b *batch) reset() {
	clear(b.ops)
	clear(b.replies)
	b.ops, b.replies, b.bytes, b.deadline = b.ops[:0], b.replies[:0], 0, 0
	b.commands.reset()
}

// fill moves unanswered ops from the queue while there is room, and returns what is left.
func (b *batch) fill(queue []*op, p *pipe) []*op {
	for i, o := range queue {
		if len(b.ops) == maxBatchOps || b.bytes >= maxBatchBytes {
			return queue[i:]
		}
		queue[i] = nil
		if !o.pending.listed() {
			continue
		}
		if o.batch == 0 {
			o.batch = p.batches
		}
		b.ops, b.replies = append(b.ops, o), append(b.replies, reply{})
		b.bytes += len(o.value) + len(o.extra) + o.done.size()
		b.deadline = max(b.deadline, p.deadline(o))
	}
	return queue[:0]
}

// context keeps the client from starting on a batch whose ops have all timed out.
func (b *batch) context(l *Locker) (context.Context, context.CancelFunc) {
	return context.WithTimeout(l.background, b.deadline-l.clock.now())
}

func (b *batch) fail(err error) {
	for i := range b.replies {
		b.replies[i] = reply{err: err}
	}
}
