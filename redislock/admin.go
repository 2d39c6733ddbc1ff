package redislock

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// State is what Redis has under a name.
type State string

// The states of a name.
const (
	Free    State = "free"
	Held    State = "held"
	Done    State = "done"
	Unknown State = "unknown" // damaged, of a later version or another program's; it keeps holders out
)

// Status describes one name.
type Status struct {
	Name       string
	State      State
	Tag        string
	TTL        time.Duration // negative if the key never expires
	Waiting    int           // Lockers in line for a held name
	ResultSize int           // bytes stored with a done name
}

// Inspect reads a name's state from Redis. The error is [ErrUnavailable],
// [ErrClosed], the context's, or one that names a bad argument.
func (l *Locker) Inspect(ctx context.Context, name string) (Status, error) {
	status, _, err := l.inspect(ctx, name)
	return status, err
}

// inspected is a value whose result may be cut short.
type inspected struct {
	stored
	start string // what tells this value from the name's next
}

func (l *Locker) inspect(ctx context.Context, name string) (Status, inspected, error) {
	if err := checkName(name); err != nil {
		return Status{}, inspected{}, err
	}
	return readInspection(name, l.call(ctx, question{kind: opInspect, key: l.keyPrefix + name}))
}

func readInspection(name string, r reply) (Status, inspected, error) {
	if r.err != nil {
		return Status{}, inspected{}, r.err
	}
	if r.yes {
		return Status{Name: name, State: Free}, inspected{}, nil
	}
	ttlText, rest, _ := strings.Cut(r.value, " ")
	sizeText, head, _ := strings.Cut(rest, " ")
	ttl, ttlErr := strconv.ParseInt(ttlText, 10, 64)
	size, sizeErr := strconv.Atoi(sizeText)
	if err := errors.Join(ttlErr, sizeErr); err != nil {
		return Status{}, inspected{}, unavailable(err)
	}

	found := inspected{decodeValue(head), head[:min(len(head), tokenEnd)]}
	ttl = min(ttl, never.Milliseconds())
	status := Status{Name: name, State: found.state, Tag: found.tag, TTL: time.Duration(ttl) * time.Millisecond}
	switch found.state {
	case Held:
		status.Waiting = len(found.rest) / waiterSize
	case Done:
		status.ResultSize = size - tagStart - len(found.tag)
	}
	return status, found, nil
}

// Clear frees a name if it is in the given state, and reports whether it did.
// The state is asked for because the risks differ. Clearing [Held] lets a second
// holder start while the first may still run; that one gets [ErrLost] at its next
// renewal. Clearing [Done] lets finished work run again. Its errors are Inspect's.
func (l *Locker) Clear(ctx context.Context, name string, state State) (cleared bool, err error) {
	if state != Held && state != Done && state != Unknown {
		return false, fmt.Errorf("redislock: Clear: the state must be %s, %s or %s", Held, Done, Unknown)
	}
	status, found, err := l.inspect(ctx, name)
	if err != nil || status.State != state {
		return false, err
	}
	key := l.keyPrefix + name
	r := l.call(ctx, question{kind: opClear, key: key, value: found.start, extra: l.waker.channels})
	if r.yes {
		l.mu.Lock()
		if e := l.table[key]; e != nil && e.holder != nil && found.heldBy(e.holder.value.token()) {
			e.holder.lose(lostInRedis)
		}
		l.unlock()
	}
	return r.yes, r.err
}
