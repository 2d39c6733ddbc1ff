package middleware

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/dupguard/dupguard/internal/body"
	"github.com/dupguard/dupguard/redislock"
)

// An exchange is one request's way through one guard.
type exchange struct {
	*route
	client  context.Context // the request's, as it came
	request http.Request    // our copy: the server goes on using its own
	body    body.Scope
	ahead   *body.Scope // the body, if it was read only in order to wait
	outer   *exchange   // the guard around this one, if any

	id       identity
	lock     *redislock.Lock
	ctx      handlerContext
	writer   writer
	cleanUps []context.CancelFunc
	lastLap  time.Time

	// The handler's goroutines set these.
	following     atomic.Bool // a disconnect ends ctx
	refusedWithin atomic.Bool // an inner guard refused the request
	doubted       atomic.Bool // the response may have stopped halfway
	mark          atomic.Int32
}

func (rt *route) serve(w http.ResponseWriter, r *http.Request) {
	x := &exchange{route: rt, client: r.Context(), request: *r}
	x.outer = exchangeOf(x.client)
	event := Event{Prefix: rt.prefix, DryRun: rt.dryRun}
	defer x.finish(&event)

	d := x.decide(&event)
	switch {
	case x.lock != nil:
		x.run(w, &event)
	case rt.dryRun:
		rt.next.ServeHTTP(w, &x.request)
	case d.replay != nil:
		d.replay.write(w)
	default:
		x.writeRefusal(w, d.refusal)
	}
}

func (x *exchange) finish(event *Event) {
	if x.ahead != nil {
		x.ahead.Close(&x.request)
	}
	x.body.Close(&x.request)
	x.awaitDeadline()
	for _, cancel := range x.cleanUps {
		cancel()
	}
	x.report(event)
}

func (x *exchange) writeRefusal(w http.ResponseWriter, f *Refusal) {
	for outer := x.outer; outer != nil; outer = outer.outer {
		outer.refusedWithin.Store(true)
	}
	if refusalKinds[f.Code].retrySafe || (f.Code == CodeInProgress && x.id.replays) {
		w.Header().Set("Retry-After", "1")
	}
	switch {
	case f.Code == CodeInternalError:
		x.log(slog.LevelError, "dupguard: a request could not be identified", f.Err)
	case errors.Is(f.Err, redislock.ErrClosed): // the Locker itself logs why Redis is unavailable
		x.log(slog.LevelWarn, "dupguard: a request came after the Locker was shut down", f.Err)
	}
	x.refuse(w, &x.request, f)
}

// run calls the handler under the lock, and settles the name however the handler ends.
func (x *exchange) run(w http.ResponseWriter, event *Event) {
	x.request = *x.request.WithContext(x.startHandlerContext())
	w = x.writer.wrap(x, w)

	end := panicked // or Goexit
	defer func() {
		// Only a look at the value: the panic travels on, with its stack.
		value := recover()
		if err, ok := value.(error); ok && errors.Is(err, http.ErrAbortHandler) {
			end = aborted
		}
		x.settle(end, event)
		if value != nil {
			panic(value)
		}
	}()
	x.next.ServeHTTP(w, &x.request)
	end = returned
}

func (x *exchange) settle(end ending, event *Event) {
	var result []byte
	var keep time.Duration
	// Nobody outside knows why this handler gave up, so the server would send 200.
	gaveUp := end == returned && !x.dryRun && !x.writer.answered() && x.ctx.SeenEnded() && lost(&x.ctx)
	// Deferred, because the user's WithRememberIf may panic too.
	defer func() {
		wasLost := x.observe != nil && lost(x.lock.Context())
		event.Err = x.lock.Complete(x.client, result, keep)
		event.Held = x.lap()
		x.ctx.Cancel(nil)
		x.writer.finish()
		if gaveUp {
			http.Error(x.writer.to, http.StatusText(http.StatusInternalServerError), http.StatusInternalServerError)
		}
		x.describeRun(event, wasLost)
	}()
	if end != returned || x.writer.interrupted() {
		// The guards outside may see neither the panic nor this context.
		for guard := x; guard != nil; guard = guard.outer {
			guard.doubted.Store(true)
		}
	}
	result, keep = x.memory(end)
}

func (x *exchange) describeRun(event *Event, wasLost bool) {
	if x.observe == nil {
		return
	}
	if degraded := x.lock.Degraded(); degraded != nil {
		event.Outcome, event.Err = OutcomeFailedOpen, degraded
	}
	if wasLost || errors.Is(event.Err, redislock.ErrLost) {
		event.Outcome, event.Err = OutcomeLost, redislock.ErrLost
	}
}
