package redislock

import "time"

// An entry is what this process knows of one name. It exists while somebody
// here holds, wants or settles the name, and it asks Redis one thing at a time.
type entry struct {
	locker *Locker
	key    string

	holder *hold
	// While either of these is under way, a take could overtake it, and so waits.
	settlements   list[settlement]
	changingHands bool

	waiters list[claim] // first come, first served
	askers  list[claim] // they don't wait, but share the next answer, or the next op's failure

	attempt *op    // the take in flight; never while there is a holder
	asker   *claim // whom it is for, unless that claim has left

	// place is the value whose token may be in Redis on behalf of the claims: as
	// holder, or in line. It outlasts a waiter that leaves, and so does its turn.
	place    heldValue
	placeTTL time.Duration
	parked   link[entry] // listed while it awaits its turn
	recheck  bool        // something has happened since the last take was sent
	peeking  bool
	knownTag string // a holder's tag that no waiter conflicts with
}

func (l *Locker) entry(key string) *entry {
	e := l.table[key]
	if e == nil {
		e = &entry{locker: l, key: key}
		l.table[key] = e
	}
	return e
}

func (e *entry) name() string { return e.locker.nameOf(e.key) }

func (e *entry) join(c *claim, now instant) {
	c.entry, c.since = e, e.locker.pipe.batches
	mayWait, done := c.Wait > 0 && e.waiters.len < MaxWaiters, e.completion()
	switch {
	case e.holder != nil && (!mayWait || conflict(c.Tag, e.holder.value.tag())):
		c.refuseAs(e.holder.taken())
	case e.holder == nil && done != nil && done.retry != nil:
		c.refuseAs(done.taken()) // until Redis knows, this process at least refuses the work
	case mayWait:
		if c.Tag != "" && c.Tag != e.knownTag {
			e.knownTag, e.recheck = "", true
		}
		c.queue(&e.waiters)
	case c.Wait > 0 && e.parked.listed():
		c.refuseAs(TakenError{Name: e.name()})
	default:
		e.askers.push(&c.link, c)
	}
	e.advanceAt(now)
}

// endWait gives a claim the next answer. Only Redis can tell a held name from an
// outage, and the name may be free by now.
func (e *entry) endWait(c *claim, now instant) {
	if e.holder != nil {
		c.refuseAs(e.holder.taken())
		return
	}
	c.link.leave()
	e.askers.push(&c.link, c)
	e.advanceAt(now)
}

func (e *entry) head() *claim {
	if c := e.waiters.first(); c != nil {
		return c
	}
	return e.askers.first()
}

func (e *entry) advance() { e.advanceAt(0) }

// advanceAt does the next thing that the entry's state calls for. Every change
// of state ends with it. now saves reading the clock again, and may be 0.
func (e *entry) advanceAt(now instant) {
	head := e.head()
	if head == nil && e.attempt != nil && e.attempt.batch == 0 {
		if !e.attempt.scripted {
			e.place = "" // Redis has never seen it
		}
		e.dropAttempt()
	}
	switch {
	case e.holder != nil || e.attempt != nil:
	case head == nil && e.place != "":
		e.leavePlace() // its settlement advances the entry
	case e.changingHands || e.settlements.len > 0:
		if head != nil {
			e.hurry()
		}
	case head == nil:
		if e.locker.table[e.key] == e {
			delete(e.locker.table, e.key)
		}
	case !e.parked.listed() || e.recheck || e.askers.len > 0:
		if now == 0 {
			now = e.locker.clock.now()
		}
		e.ask(head, now)
	}
}

func (e *entry) refuseAll(err error) {
	for c := e.head(); c != nil; c = e.head() {
		c.refuse(err)
	}
}

// refuseKeptOut refuses the claims that the holder or result keeps out, of those
// that came before the given batch. To a later one the answer may be stale: the
// holder that it tells of could be its own client's last request, since finished.
func (e *entry) refuseKeptOut(taken TakenError, batch uint64) {
	for c := range e.askers.all() {
		if c.since < batch {
			c.refuseAs(taken)
		}
	}
	if !taken.Done && (taken.Tag == "" || taken.Tag == e.knownTag) {
		return
	}
	e.knownTag = taken.Tag
	for c := range e.waiters.all() {
		switch {
		case !taken.Done && !conflict(c.Tag, taken.Tag):
		case c.since < batch:
			c.refuseAs(taken)
		default:
			e.knownTag, e.recheck = "", true
		}
	}
}

// everyBatch is for what this process knows by itself, which is never stale.
const everyBatch = ^uint64(0)
