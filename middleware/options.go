package middleware

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/dupguard/dupguard/keyfunc"
)

// WithPrefix sets the first part of the lock's name, which also labels each [Event]. The default is "req".
func WithPrefix(prefix string) Option {
	requirePrefix("WithPrefix", prefix)
	return handlerOption("WithPrefix", func(c *config) { c.prefix = prefix })
}

// WithUser replaces the user Func given to [New].
func WithUser(user keyfunc.Func) Option {
	require(user != nil, "WithUser", "the Func must not be nil")
	return handlerOption("WithUser", func(c *config) { c.user = user })
}

// WithKey says what makes two requests of one user, method and path the same.
// The default is [keyfunc.Content].
func WithKey(key keyfunc.Func) Option {
	require(key != nil, "WithKey", "the Func must not be nil")
	return handlerOption("WithKey", func(c *config) { c.key = key })
}

// WithMethods sets the methods to guard; others pass untouched. The default is POST, PUT, PATCH and DELETE.
func WithMethods(methods ...string) Option {
	require(len(methods) > 0, "WithMethods", "it needs at least one method")
	upper := make([]string, len(methods))
	for i, method := range methods {
		require(method != "" && !strings.ContainsAny(method, " ,\t"), "WithMethods", "each argument must be one method")
		upper[i] = strings.ToUpper(method)
	}
	return option(func(c *config) { c.methods = upper })
}

// WithSkip lets the requests for which skip returns true pass untouched. With nil, none is skipped.
func WithSkip(skip func(*http.Request) bool) Option {
	return option(func(c *config) { c.skip = skip })
}

// WithMaxBody limits the bodies that a key Func reads; a larger one gets 413. The default is 64 MiB.
func WithMaxBody(bytes int64) Option {
	require(bytes > 0, "WithMaxBody", "the size must be positive")
	return option(func(c *config) { c.maxBody = bytes })
}

// WithLease sets how long a request stays locked after its process has died. The
// default is 10 s. It doesn't limit the handler, whose lease is renewed.
func WithLease(d time.Duration) Option {
	require(d > 0, "WithLease", "the lease must be positive")
	return option(func(c *config) { c.lockOptions.Lease = d })
}

// WithMaxHold ends the lock, and the handler's context, this long after the lock
// was taken. The default is 10 minutes; 0 means never.
func WithMaxHold(d time.Duration) Option {
	requireNotNegative("WithMaxHold", d)
	return option(func(c *config) { c.lockOptions.MaxHold = d })
}

// WithWait queues a request for up to d instead of refusing it. When its turn
// comes it runs, or gets the remembered answer. If its client has gone, it never runs.
func WithWait(d time.Duration) Option {
	requireNotNegative("WithWait", d)
	return option(func(c *config) { c.lockOptions.Wait = d })
}

// WithFailOpen runs requests when Redis is away, instead of answering 503.
// Duplicates within this process are still refused; those on other instances are not.
func WithFailOpen(open bool) Option {
	return option(func(c *config) { c.lockOptions.FailOpen = open })
}

// WithCancelOnDisconnect has a disconnect cancel the handler's context, as it does
// without a guard. A double click can then lose both requests; see [Guard.Handler].
func WithCancelOnDisconnect(cancel bool) Option {
	return option(func(c *config) { c.cancelOnDisconnect = cancel })
}

// WithStatus sets the status for [CodeInProgress], [CodeAlreadyDone] and [CodeBusy].
// The default is 409, because clients that retry resend a 429.
func WithStatus(status int) Option {
	require(status >= 400 && status <= 499, "WithStatus", "the status must be 4xx")
	return option(func(c *config) { c.status = status })
}

// WithMessage sets the message for [CodeInProgress], [CodeAlreadyDone] and [CodeBusy].
// With "", each has its own.
func WithMessage(message string) Option {
	return option(func(c *config) { c.message = message })
}

// WithRefusalHandler replaces [WriteRefusal]. Retry-After is already set where it applies.
func WithRefusalHandler(handle func(http.ResponseWriter, *http.Request, *Refusal)) Option {
	require(handle != nil, "WithRefusalHandler", "the handler must not be nil")
	return option(func(c *config) { c.refuse = handle })
}

// WithCooldown remembers a request for d after it has succeeded, and refuses its duplicates.
func WithCooldown(d time.Duration) Option {
	requireNotNegative("WithCooldown", d)
	return handlerOption("WithCooldown", func(c *config) { c.cooldown = d })
}

// WithReplay is like [WithCooldown], and replaces it, but duplicates get the first response.
func WithReplay(d time.Duration) Option {
	requireNotNegative("WithReplay", d)
	return handlerOption("WithReplay", func(c *config) { c.replayKeep = d })
}

// WithIdempotencyKey honours the Idempotency-Key header: for d, a retry with the same
// key gets the first response, and another request with that key gets 422. A request
// without the header follows the route's other options.
func WithIdempotencyKey(d time.Duration) Option {
	requireNotNegative("WithIdempotencyKey", d)
	return handlerOption("WithIdempotencyKey", func(c *config) { c.keyKeep = d })
}

// WithIdempotencyKeyRequired answers 400 to a request without the header. It needs [WithIdempotencyKey].
func WithIdempotencyKeyRequired(required bool) Option {
	return handlerOption("WithIdempotencyKeyRequired", func(c *config) { c.keyRequired = required })
}

// WithRememberIf says which statuses are remembered. With nil, the default, they are
// those below 400; by Idempotency-Key, all but 4xx and 503, since a 500 may have
// charged the card. [Remember] and [Forget] overrule it.
func WithRememberIf(remember func(status int) bool) Option {
	return handlerOption("WithRememberIf", func(c *config) { c.rememberIf = remember })
}

// WithMaxResponse limits the bodies that are stored for replay. A request with a larger
// one is remembered, and its duplicates are refused. The default is 1 MiB, the most 16 MiB.
func WithMaxResponse(bytes int64) Option {
	require(bytes > 0 && bytes <= largestResponse, "WithMaxResponse", "the size must be 1 byte to 16 MiB")
	return handlerOption("WithMaxResponse", func(c *config) { c.maxResponse = bytes })
}

// WithObserver calls observe once for each guarded request, on its goroutine, when
// the guard is done with it. It should be quick. With nil, nothing is called.
func WithObserver(observe func(context.Context, Event)) Option {
	return option(func(c *config) { c.observe = observe })
}

// WithDryRun runs every request, and reports what would have been refused: to the
// observer, or else to the log. It never refuses, waits, replays or cancels, and its
// locks have names of their own, so it keeps nobody else out either.
func WithDryRun(dry bool) Option {
	return option(func(c *config) { c.dryRun = dry })
}
