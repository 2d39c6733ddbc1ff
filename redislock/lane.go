package redislock

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	maxBatchOps   = 512
	maxBatchBytes = 96 << 10 // about one write of the client's
	maxQueued     = 1 << 16  // takes in one lane; other ops are bounded by the locks held

	// Batches in flight hide a slow link, so there is one more for each flightSpacing of
	// its round trip. On a fast link more would only make each smaller. The most
	// fits the client's pool for pipelines, and leaves its main pool to the application.
	fewestFlights = 3
	mostFlights   = 8
	flightSpacing = 200 * time.Microsecond
	// A batch on a dead connection stays inside the client long after its ops have
	// timed out. So when none has left for pipe.stalledAfter, the lane allows one more.
	maxFlights = 32
)

// A lane gathers ops into batches. Its goroutines live only while it has work.
type lane struct {
	pipe    *pipe
	carrier carrier

	urgent, takes []*op
	flights       int
	extraFlights  int
	gathering     bool          // a goroutine is about to take what is queued
	crowded       atomic.Bool   // the last batch had company
	quickest      time.Duration // of recent round trips: the link without the load
	lastTaken     instant
	stall         alarm
}

type carrier interface {
	// carry runs without Locker.mu, and may block.
	carry(b *batch)
	// land runs under Locker.mu, after carry.
	land(b *batch)
}

func (ln *lane) enqueue(o *op) {
	ln.urgent, ln.takes = dropAnswered(ln.urgent), dropAnswered(ln.takes)
	switch {
	case o.kind != opTake:
		ln.urgent = append(ln.urgent, o)
	case len(ln.takes) < maxQueued:
		ln.takes = append(ln.takes, o)
	default:
		ln.pipe.answer(o, reply{err: errQueueFull})
	}
	ln.launch()
}

// dropAnswered keeps a lane that is stuck from collecting ops that have timed out.
func dropAnswered(queue []*op) []*op {
	for len(queue) > 0 && !queue[0].pending.listed() {
		queue[0], queue = nil, queue[1:]
	}
	return queue
}

func (ln *lane) needsGatherer() bool {
	return !ln.gathering && len(ln.urgent)+len(ln.takes) > 0
}

func (ln *lane) allowed() int {
	return min(fewestFlights+int(ln.quickest/flightSpacing), mostFlights) + ln.extraFlights
}

func (ln *lane) launch() {
	l := ln.pipe.locker
	switch {
	case !ln.needsGatherer():
	case ln.flights < ln.allowed():
		ln.flights++
		ln.gathering = true
		l.spawn(ln.fly)
	case ln.stall.slot == 0 && ln.flights < maxFlights:
		l.clock.set(&ln.stall, ln, ln.lastTaken+ln.pipe.stalledAfter())
	}
}

func (ln *lane) ring(now instant) {
	if ln.needsGatherer() && now >= ln.lastTaken+ln.pipe.stalledAfter() {
		ln.extraFlights++
	}
	ln.launch()
}

func (ln *lane) fly() {
	growStack(false)
	b := newBatch()
	defer b.recycle()
	for more := true; more; {
		if ln.crowded.Load() {
			runtime.Gosched() // callers that are ready to run queue their ops first
		}
		ln.gather(b)
		if len(b.ops) > 0 {
			ln.carrier.carry(b)
		}
		more = ln.land(b)
	}
}

// growStack makes room for go-redis in one step, while there are few frames to move.
// Growing on demand would be a tenth of a lone op's round trip on loopback.
//
//go:noinline
func growStack(use bool) {
	if use { // never: the frame is what counts, and clearing it would take longer
		var room [10 << 10]byte
		runtime.KeepAlive(&room)
	}
}

func (ln *lane) gather(b *batch) {
	p, l := ln.pipe, ln.pipe.locker
	b.reset()
	l.mu.Lock()
	defer l.unlock()
	p.batches++
	b.taken = l.clock.now()
	ln.urgent = b.fill(ln.urgent, p)
	ln.takes = b.fill(ln.takes, p)
	ln.lastTaken, ln.gathering = b.taken, false
	ln.crowded.Store(len(b.ops) > 1 || ln.flights > 1)
	ln.launch()
}

// land reports whether this goroutine is to gather the next batch.
func (ln *lane) land(b *batch) (more bool) {
	l := ln.pipe.locker
	l.mu.Lock()
	defer l.unlock()
	ln.pipe.landed = l.clock.now()
	switch took := ln.pipe.landed - b.taken; {
	case took >= ln.pipe.stalledAfter() && ln.extraFlights > 0:
		ln.extraFlights--
	case len(b.ops) > 0:
		ln.quickest = min(took, cmp.Or(ln.quickest, took)+took/1024) // it creeps up, in case the link has changed
	}
	// Ops that the answers give rise to need no new goroutine.
	nextIsOurs := !ln.gathering
	ln.gathering = true
	ln.carrier.land(b)
	if nextIsOurs {
		ln.gathering = false
		if ln.needsGatherer() && ln.flights <= ln.allowed() {
			ln.gathering = true
			return true
		}
	}
	ln.flights--
	ln.launch()
	return false
}
