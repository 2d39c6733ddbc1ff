package redislock

// An entry is what this process knows of one name. It exists while somebody
// here holds, wants or settles the name, and it asks Redis one thing at a time.
type entry struct {
	locker *Locker
	key    string

	holder     *hold
	settling   int         // settlements under way; a question sent now could overtake them
	remembered *TakenError // a completion that Redis hasn't confirmed yet

	waiters list[claim] // first come, first served
	askers  list[claim] // they don't wait, but share the next answer

	attempt *op    // the take in flight; never while there is a holder
	asker   *claim // whom it is for, unless that claim has left

	// place is the value whose token may be in Redis on behalf of the claims: as
	// holder, or in line. It outlasts a waiter that leaves, and so does its turn.
	place    heldValue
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
	mayWait := c.Wait > 0 && e.waiters.len < MaxWaiters
	switch {
	case e.holder != nil && (!mayWait || conflict(c.Tag, e.holder.value.tag())):
		c.refuseAs(e.holder.taken())
	case e.holder == nil && e.remembered != nil:
		c.refuseAs(*e.remembered)
	case mayWait:
		if c.Tag != "" && c.Tag != e.knownTag {
			e.knownTag, e.recheck = "", true
		}
		c.queue(&e.waiters)
	case c.Wait > 0 && e.parked.listed():
		c.refuseAs(TakenError{Name: e.name()})
	default:
		e.awaitAnswer(c, now)
	}
	e.advanceAt(now)
}

func (e *entry) awaitAnswer(c *claim, now instant) {
	e.askers.push(&c.link, c)
	if e.attempt != nil || e.settling > 0 {
		// It may need a second operation after this one, and has time for only one.
		e.locker.clock.set(&c.alarm, c, after(now, e.locker.timeout))
	}
}

// timeOut ends a claim's wait, or its time to get an answer.
func (e *entry) timeOut(c *claim, now instant) {
	switch {
	case e.holder != nil:
		c.refuseAs(e.holder.taken())
	case c.link.in == &e.waiters:
		// Only Redis can tell a held name from an outage, and the name may be free by now.
		c.link.leave()
		e.awaitAnswer(c, now)
	case c.FailOpen:
		e.failOpen(c, errTimeout, now)
	default:
		c.refuse(errTimeout)
	}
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
	case e.settling > 0:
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
