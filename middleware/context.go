package middleware

import (
	"context"
	"errors"
	"time"

	"github.com/dupguard/dupguard/internal/lazyctx"
	"github.com/dupguard/dupguard/redislock"
)

// handlerContext is the lock's context, and also ends for those of the request
// context's reasons that should stop the work. A disconnect, at first, is not one.
type handlerContext struct {
	lazyctx.Context
	exchange *exchange
}

type exchangeKey struct{}

func (c *handlerContext) Value(key any) any {
	if key == (exchangeKey{}) {
		return c.exchange
	}
	return c.Context.Value(key)
}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// detached has ctx's values and the request's deadline, and ends for no other reason.
func (x *exchange) detached(ctx context.Context) context.Context {
	ctx = context.WithoutCancel(ctx)
	if deadline, has := x.client.Deadline(); has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		x.cleanUps = append(x.cleanUps, cancel)
	}
	return ctx
}

// awaitDeadline lets the request's own timer catch up with the copy in detached.
// Else a timeout middleware outside would take a handler that gave up for one that succeeded.
func (x *exchange) awaitDeadline() {
	if len(x.cleanUps) == 0 {
		return // no copy was made
	}
	if deadline, has := x.client.Deadline(); has && time.Until(deadline) <= 0 {
		select {
		case <-x.client.Done():
		case <-time.After(time.Second): // a custom context that doesn't keep its deadline
		}
	}
}

func (x *exchange) startHandlerContext() context.Context {
	parent := x.lock.Context()
	if x.dryRun {
		parent = x.detached(parent)
	}
	x.ctx.Parent, x.ctx.Source, x.ctx.exchange = parent, x, x
	x.following.Store(x.cancelOnDisconnect || x.dryRun)
	return &x.ctx
}

// Watch implements lazyctx.Source.
func (x *exchange) Watch(cancel context.CancelCauseFunc) (stop func()) {
	var stops []func() bool
	watch := func(ctx context.Context, stopsWork func(context.Context) bool) {
		pass := func() {
			if stopsWork(ctx) {
				cancel(context.Cause(ctx))
			}
		}
		stops = append(stops, context.AfterFunc(ctx, pass))
		pass() // if it has ended already, the first look must show it
	}
	watch(x.client, x.clientStopsWork)
	// An outer guard's context may have ended by a disconnect, and would then hide the loss of its lock.
	for outer := x.outer; outer != nil; outer = outer.outer {
		if !outer.dryRun {
			watch(outer.lock.Context(), lost)
		}
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func lost(ctx context.Context) bool { return errors.Is(context.Cause(ctx), redislock.ErrLost) }

// clientStopsWork leaves out a deadline, which the handler's context has itself and reports as one.
func (x *exchange) clientStopsWork(client context.Context) bool {
	return lost(client) || (x.following.Load() && errors.Is(client.Err(), context.Canceled))
}

// follow has a disconnect end the handler's context from now on. A handler that
// has flushed is streaming, and may go on until it learns that nobody listens.
func (x *exchange) follow() {
	if !x.following.Swap(true) && x.clientStopsWork(x.client) {
		x.ctx.CancelIfWatched(context.Cause(x.client))
	}
}
