package middleware

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// Remember says that the request's work took effect, so that it is remembered
// whatever status or panic follows. It reaches every guard around the handler, and
// does nothing without one, or on a route that remembers nothing.
func Remember(ctx context.Context) { setMark(ctx, markRemember) }

// Forget says that nothing took effect, as in a 200 with an error inside, so that
// the request may run again. Of Remember and Forget, the last call counts.
func Forget(ctx context.Context) { setMark(ctx, markForget) }

const (
	markRemember = 1 + iota
	markForget
)

func setMark(ctx context.Context, mark int32) {
	for x := exchangeOf(ctx); x != nil; x = x.outer {
		x.mark.Store(mark)
	}
}

// An ending is how the handler came to an end.
type ending uint8

const (
	returned ending = iota
	panicked
	aborted // by http.ErrAbortHandler, as a proxy does when a body breaks off
)

// memory returns what to store of the request, and for how long; 0 frees the name.
func (x *exchange) memory(end ending) (result []byte, keep time.Duration) {
	if x.id.keep == 0 {
		return nil, 0
	}
	w := &x.writer
	// A failure leaves no status to go by.
	failed := end == panicked || (!w.answered() && (end == aborted || x.ctx.Err() != nil))
	if !x.remembers(cmp.Or(w.status, http.StatusOK), failed) {
		return nil, 0
	}
	switch {
	case w.recording == nil || x.refusedWithin.Load():
	case failed && x.id.byClientKey():
		result = plainFailure().seal(x.id.secret)
	case !failed && end == returned:
		result = w.recording.seal(w, x.id.secret)
	}
	return result, x.id.keep
}

func (x *exchange) remembers(status int, failed bool) bool {
	if mark := x.mark.Load(); mark != 0 {
		return mark == markRemember
	}
	if x.refusedWithin.Load() || (failed && !x.id.byClientKey()) {
		return false
	}
	if failed {
		status = http.StatusInternalServerError
	}
	switch {
	case x.rememberIf != nil:
		return x.rememberIf(status)
	case x.id.byClientKey():
		return status/100 != 4 && status != http.StatusServiceUnavailable
	}
	return status < http.StatusBadRequest
}
