package redislock

import (
	"log/slog"
	"sync/atomic"
	"time"
)

// pipe carries ops to Redis and sees that each is answered in time.
type pipe struct {
	locker  *Locker
	home    *node    // the server; with Cluster, the client that finds any node by itself
	cluster *cluster // nil without Cluster

	pending list[op] // all unanswered ops, oldest first
	overdue alarm
	batches uint64  // how many have been taken
	landed  instant // when the last one returned
	failing bool
	spare   []*op

	// What this server turned out to lack. Batches read these without the mutex.
	noSetGet   atomic.Bool // SET NX GET came with Redis 7
	noSetIfEq  atomic.Bool // SET IFEQ came with Redis 8.4 and Valkey 8.1
	oneKeyEach atomic.Bool // a command's keys must share a slot
}

func (p *pipe) init(l *Locker) {
	p.locker = l
	p.home = newNode(p, l.client)
	if client, ok := l.client.(clusterClient); ok {
		p.cluster = newCluster(p, client)
		p.oneKeyEach.Store(true)
	}
}

func (p *pipe) newOp(q question, to receiver) *op {
	var o *op
	if last := len(p.spare) - 1; last >= 0 {
		o, p.spare = p.spare[last], p.spare[:last]
	} else {
		o = new(op)
	}
	o.question, o.to = q, to
	return o
}

// recycle is only for an op that was answered by its own batch. Any other may still be in a queue or in flight,
// and so may the first copy of one that was resent.
func (p *pipe) recycle(o *op) {
	if o.resends == 0 && len(p.spare) < maxSpareOps {
		*o = op{}
		p.spare = append(p.spare, o)
	}
}

const maxSpareOps = 4 * maxBatchOps

func (p *pipe) ask(q question, to receiver, now instant) { p.submit(p.newOp(q, to), now) }

// submit may answer the op before it returns.
func (p *pipe) submit(o *op, now instant) {
	l := p.locker
	if l.phase == closed {
		o.to.answered(o, reply{err: ErrClosed})
		return
	}
	o.submitted = now
	p.pending.push(&o.pending, o)
	if p.overdue.slot == 0 {
		l.clock.set(&p.overdue, p, p.deadline(o))
	}
	p.enqueue(o)
}

func (p *pipe) deadline(o *op) instant { return after(o.submitted, p.locker.timeout) }

// stalledAfter leaves an op that is stuck behind dead connections time for a live one.
func (p *pipe) stalledAfter() time.Duration { return min(p.locker.timeout, defaultTimeout) * 2 / 5 }

func (p *pipe) enqueue(o *op) {
	switch {
	case p.cluster == nil:
		p.home.enqueue(o)
	case o.node != nil:
		o.node.enqueue(o)
	default:
		p.cluster.enqueue(o)
	}
}

// withdraw takes an op back: it is not answered, and not sent unless it has been.
func (p *pipe) withdraw(o *op) { o.pending.leave() }

func (p *pipe) answer(o *op, r reply) {
	o.pending.leave()
	switch {
	case p.locker.phase == closed:
	case r.err != nil:
		p.failing = true
		p.locker.note(slog.LevelError, "redislock: Redis is unavailable", o.key, r.err)
	case p.failing:
		p.failing = false
		p.locker.note(slog.LevelInfo, "redislock: Redis answers again", "", nil)
	}
	o.to.answered(o, r)
}

// ring fails the ops that are overdue, wherever they are.
func (p *pipe) ring(now instant) {
	for o := p.pending.first(); o != nil; o = p.pending.first() {
		if deadline := p.deadline(o); deadline > now {
			p.locker.clock.set(&p.overdue, p, deadline)
			return
		}
		p.cluster.suspectLayout()
		p.answer(o, reply{err: errTimeout})
	}
}

func (p *pipe) failAll(err error) {
	for o := p.pending.first(); o != nil; o = p.pending.first() {
		p.answer(o, reply{err: err})
	}
}

// deliver acts on a batch that has returned.
func (p *pipe) deliver(b *batch) {
	var later []*op
	for i, o := range b.ops {
		r := b.replies[i]
		switch {
		case !o.pending.listed():
			if to, ok := o.to.(lateReceiver); ok {
				to.returnedLate(o)
			}
		case r.err == nil:
			p.answer(o, r)
			p.recycle(o)
		default:
			switch p.remedy(o, r.err) {
			case sendNow:
				p.enqueue(o)
			case sendLater:
				later = append(later, o)
			case giveUp:
				p.answer(o, reply{err: asUnavailable(r.err)})
			}
		}
	}
	if len(later) > 0 {
		p.resendLater(later)
	}
}
