package middleware

import (
	"net/http"
	"slices"

	"github.com/dupguard/dupguard/internal/ratelog"
	"github.com/dupguard/dupguard/keyfunc"
	"github.com/dupguard/dupguard/redislock"
)

// A Guard lets one of each request run at a time. Two requests are the same if they
// have the same user, method, path and key, by default the meaning of their query
// and body. The second is refused, waits or gets the first one's response, as the
// options say. Methods other than POST, PUT, PATCH and DELETE pass untouched.
//
// It assumes that the user is authenticated, and that the work is over when the
// handler returns. So it goes after authentication, and inside [http.TimeoutHandler].
//
// A Guard is immutable and safe for concurrent use.
type Guard struct {
	locks *redislock.Locker
	config
}

// New returns a Guard. user must give an authenticated identity that is unique across
// tenants: callers with the same one refuse each other and share replayed responses.
// It panics if an argument is nil.
func New(locks *redislock.Locker, user keyfunc.Func, opts ...Option) *Guard {
	require(locks != nil, "New", "the Locker must not be nil")
	require(user != nil, "New", "the user Func must not be nil; keyfunc.Anyone makes all callers one user")
	g := Guard{locks: locks, config: defaults(user)}
	return g.With(opts...)
}

// With returns a copy of the Guard with more options.
func (g *Guard) With(opts ...Option) *Guard {
	derived := *g
	for _, opt := range opts {
		require(opt.apply != nil, "With", "an Option must come from one of the With functions")
		opt.apply(&derived.config)
	}
	return &derived
}

// Handler guards next against duplicates. A client that disconnects does not cancel
// next's context until next has flushed: after a double click, the request that the
// browser abandoned is the one that runs. Deadlines and a lost lock do cancel it.
// If next then returns in silence because its lock was lost, the answer is 500.
func (g *Guard) Handler(next http.Handler) http.Handler {
	require(!g.keyRequired || g.keyKeep > 0, "WithIdempotencyKeyRequired", "it needs WithIdempotencyKey")
	return g.route(next, nil)
}

// Exclusive returns middleware that lets one request at a time work on a resource,
// whoever sends it. The lock's name is prefix + ":" + id, so code outside HTTP can
// share it through [redislock.Locker.Do].
//
// It is a plain mutex. It needs no user, remembers nothing, and unless opts say
// otherwise it does not fail open and a disconnect cancels the handler's context.
// It panics on an option that it would ignore.
func (g *Guard) Exclusive(prefix string, id keyfunc.Func, opts ...Option) func(http.Handler) http.Handler {
	requirePrefix("Exclusive", prefix)
	require(id != nil, "Exclusive", "the id Func must not be nil")
	for _, opt := range opts {
		require(opt.handlerOnly == "", opt.handlerOnly, "Exclusive would ignore it")
	}
	mutex := g.With(WithPrefix(prefix), WithFailOpen(false), WithCancelOnDisconnect(true)).With(opts...)
	return func(next http.Handler) http.Handler { return mutex.route(next, id) }
}

// A route is a Guard around one handler.
type route struct {
	Guard
	next     http.Handler
	resource keyfunc.Func // set by Exclusive
	logLimit ratelog.Limiter
}

func (g *Guard) route(next http.Handler, resource keyfunc.Func) *route {
	require(next != nil, "Handler", "the handler must not be nil")
	return &route{Guard: *g, next: next, resource: resource}
}

func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !slices.Contains(rt.methods, r.Method) || (rt.skip != nil && rt.skip(r)) {
		rt.next.ServeHTTP(w, r)
		return
	}
	rt.serve(w, r)
}
