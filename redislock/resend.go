package redislock

import (
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// We resend ops ourselves, and keep go-redis from doing so. It would resend a
// whole pipeline, unseen, and a release that then finds its key gone could not
// tell its own work from a lost lock.
const (
	maxResends   = 3 // the first at once
	resendPause  = 30 * time.Millisecond
	maxRedirects = 16
)

type remedy uint8

const (
	giveUp remedy = iota
	sendNow
	sendLater
)

// remedy says what to do about an op's error, and prepares the op for it.
func (p *pipe) remedy(o *op, err error) remedy {
	switch {
	case errors.Is(err, ErrUnavailable):
		return giveUp
	case errors.Is(err, errNotAsWritten):
		o.scripted = true
		return sendNow
	case redis.HasErrorPrefix(err, "NOSCRIPT") && !o.withText:
		o.withText = true
		return sendNow
	case redis.HasErrorPrefix(err, "CROSSSLOT") && o.redirects == 0:
		o.redirects++ // a sharded service behind one address
		p.oneKeyEach.Store(true)
		return sendNow
	case p.cluster.redirect(o, err):
		return sendNow
	case passing(err):
		p.cluster.reroute(o, err)
		o.scripted = true // SET NX would not write again, and WAIT covers only writes
		o.resends++
		switch {
		case o.resends == 1:
			return sendNow
		case o.resends <= maxResends:
			return sendLater
		}
	case (o.kind == opTake || o.kind == opComplete) && !o.scripted:
		// The script copes with what SET does not: an older server, a key of another type,
		// and a full server, which refuses SET even where the key is there.
		if strings.Contains(err.Error(), "syntax error") {
			p.noSetIfEq.Store(true) // it is the newer of the two
			if o.kind == opTake {
				p.noSetGet.Store(true)
			}
		}
		o.scripted = true
		return sendNow
	}
	return giveUp
}

// passing reports whether the error is the connection's, or a server's that will soon be over.
func passing(err error) bool {
	return !fromServer(err) || redis.IsLoadingError(err) || redis.IsReadOnlyError(err) ||
		redis.IsClusterDownError(err) || redis.IsTryAgainError(err) ||
		redis.IsMasterDownError(err) || redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY")
}

func fromServer(err error) bool {
	var reply redis.Error
	return errors.As(err, &reply)
}

func asUnavailable(err error) error {
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	return unavailable(err)
}

// pause holds ops back for a moment.
type pause struct {
	pipe  *pipe
	ops   []*op
	alarm alarm
}

func (p *pipe) resendLater(ops []*op) {
	w, clock := &pause{pipe: p, ops: ops}, &p.locker.clock
	clock.set(&w.alarm, w, clock.now()+resendPause)
}

func (w *pause) ring(instant) {
	for _, o := range w.ops {
		if o.pending.listed() {
			w.pipe.enqueue(o)
		}
	}
}

// sendOnce marks its whole pipeline as not to be resent by go-redis.
type sendOnce struct{ redis.Cmder }

func (sendOnce) NoRetry() bool { return true }
