package redislock

import (
	"math/rand/v2"
	"strings"
	"time"
)

const (
	// The poll must come well within the 500 ms for which release.lua offers a name.
	pollEvery = 100 * time.Millisecond
	// While pushes work, polling is a safety net, and the names take turns at this many commands.
	commandsPerPoll = 7
)

// waker looks after the entries that stand in line in Redis. A release pushes a
// message to the next in line. A poll covers leases that expire, messages that
// are lost, and users who may not subscribe.
type waker struct {
	locker     *Locker
	channels   string // what a Locker's id is appended to, to name its channel
	parked     list[entry]
	poll       alarm
	started    bool // the subscriber
	subscribed bool
}

func (w *waker) init(l *Locker) {
	w.locker, w.channels = l, l.keyPrefix+"wake:"
}

func (w *waker) park(e *entry) {
	w.parked.push(&e.parked, e)
	if w.poll.slot == 0 {
		w.planPoll(w.locker.clock.now())
	}
	if !w.started && w.locker.phase == running {
		w.started = true
		w.locker.spawn(w.subscribe)
	}
}

func (w *waker) planPoll(now instant) {
	w.locker.clock.set(&w.poll, w, now+pollEvery*3/4+rand.N(pollEvery/2))
}

func (w *waker) ring(now instant) {
	keys := w.parked.len
	if w.subscribed {
		keys = commandsPerPoll
		if !w.locker.pipe.oneKeyEach.Load() {
			keys *= maxBatchOps // one MGET reads a whole batch
		}
	}
	w.peek(keys, now)
	if w.parked.len > 0 {
		w.planPoll(now)
	}
}

// peek reads the keys of the n parked entries that were read longest ago.
func (w *waker) peek(n int, now instant) {
	for range min(n, w.parked.len) {
		e := w.parked.first()
		e.parked.leave()
		w.parked.push(&e.parked, e)
		if e.attempt == nil && !e.peeking {
			e.peeking = true
			w.locker.pipe.ask(question{kind: opPeek, key: e.key}, peeker{e}, now)
		}
	}
}

type peeker struct{ entry *entry }

func (p peeker) answered(_ *op, r reply) {
	e := p.entry
	e.peeking = false
	if e.parked.listed() && (r.err != nil || r.yes || !e.stillInLine(decodeValue(r.value))) {
		e.wake()
	}
}

func (e *entry) stillInLine(found stored) bool {
	if found.state != Held {
		return found.state == Unknown // another program's value has no line; only its end matters
	}
	token := e.place.token()
	return strings.Contains(found.rest, token.String()) && (found.tag == "" || found.tag == e.knownTag)
}

// wake has the entry ask Redis again: now, or after the take that is in flight.
func (e *entry) wake() {
	e.recheck = true
	e.advance()
}
