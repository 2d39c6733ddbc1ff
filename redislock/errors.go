package redislock

import (
	"errors"
	"fmt"
	"strconv"
)

var (
	// ErrHeld means that another holder has the name.
	ErrHeld = errors.New("redislock: held")
	// ErrDone means that the name was completed, and is still remembered.
	ErrDone = errors.New("redislock: already done")
	// ErrLost means that a lock ended before its holder settled it, so another may have it now.
	ErrLost = errors.New("redislock: lock lost")
	// ErrUnavailable means that Redis gave no usable answer. It wraps the cause.
	ErrUnavailable = errors.New("redislock: Redis unavailable")
	// ErrClosed means that the Locker is shutting down or closed.
	ErrClosed = errors.New("redislock: closed")
)

var (
	errNoLock         = errors.New("redislock: no lock")
	errTimeout        = unavailable(errors.New("no answer in time"))
	errQueueFull      = unavailable(errors.New("too many operations are queued"))
	errSlowerThanTTL  = unavailable(errors.New("the answer took as long as the lease"))
	errNotRenewed     = unavailable(errors.New("the lease could not be renewed"))
	errCleaningUp     = unavailable(errors.New("the clean-up after an outage is not over"))
	errUnacknowledged = unavailable(errors.New("too few replicas acknowledged the write"))
)

func unavailable(cause error) error {
	// %v, or a deadline inside the client would pass for the end of the caller's context.
	return fmt.Errorf("%w: %v", ErrUnavailable, cause) //nolint:errorlint // see above
}

// TakenError says what is in the way of a name. It is [ErrDone] if Done is set, and else [ErrHeld].
type TakenError struct {
	Name   string
	Tag    string // the holder's LockOptions.Tag
	Done   bool
	Result []byte // what Complete stored; callers that were refused together share it, so only read it
}

func (e *TakenError) Error() string { return e.Unwrap().Error() + ": " + strconv.Quote(e.Name) }

// Unwrap returns [ErrDone] or [ErrHeld].
func (e *TakenError) Unwrap() error {
	if e.Done {
		return ErrDone
	}
	return ErrHeld
}
