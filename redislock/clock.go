package redislock

import (
	"container/heap"
	"math"
	"time"
)

// An instant is monotonic time since the Locker was made.
type instant = time.Duration

const never = instant(math.MaxInt64)

// after adds without overflow, since users may say "for ever" with a huge duration.
func after(t instant, d time.Duration) instant { return t + min(d, never-t) }

// An alarm calls its owner, under Locker.mu, once its time has come.
type alarm struct {
	at    instant
	slot  int // its index in the heap plus one; 0 when not set
	owner ringer
}

type ringer interface{ ring(now instant) }

// clock serves all of a Locker's alarms from one timer, so that no lock, wait
// or operation needs a timer or a goroutine of its own.
type clock struct {
	start  time.Time
	timer  *time.Timer
	armed  instant // when the timer fires
	alarms alarmHeap
}

func (c *clock) now() instant { return time.Since(c.start) }

func (c *clock) set(a *alarm, owner ringer, at instant) {
	a.owner, a.at = owner, at
	if a.slot == 0 {
		heap.Push(&c.alarms, a)
	} else {
		heap.Fix(&c.alarms, a.slot-1)
	}
	c.arm(at)
}

// stop leaves the timer as it is: firing for nothing is cheaper than moving it for every lock.
func (c *clock) stop(a *alarm) {
	if a.slot != 0 {
		heap.Remove(&c.alarms, a.slot-1)
	}
}

func (c *clock) arm(at instant) {
	if at < c.armed {
		c.armed = at
		c.timer.Reset(at - c.now())
	}
}

func (c *clock) ringDue() {
	now := c.now()
	for len(c.alarms) > 0 && c.alarms[0].at <= now {
		a := c.alarms[0]
		c.stop(a)
		a.owner.ring(now)
	}
	c.armed = never
	if len(c.alarms) > 0 {
		c.arm(c.alarms[0].at)
	}
}

type alarmHeap []*alarm

func (h alarmHeap) Len() int           { return len(h) }
func (h alarmHeap) Less(i, j int) bool { return h[i].at < h[j].at }

func (h alarmHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h *alarmHeap) Push(x any) {
	a := x.(*alarm)
	*h = append(*h, a)
	a.slot = len(*h)
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	a.slot = 0
	return a
}
