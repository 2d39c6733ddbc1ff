package lazyctx_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dupguard/dupguard/internal/lazyctx"
)

var errFirst, errSecond = errors.New("first"), errors.New("second")

type source struct {
	cancel         context.CancelCauseFunc
	watches, stops int
}

func (s *source) Watch(cancel context.CancelCauseFunc) (stop func()) {
	s.cancel = cancel
	s.watches++
	return func() { s.stops++ }
}

func TestTheFirstCauseCounts(t *testing.T) {
	type scene struct {
		*lazyctx.Context
		endParent context.CancelCauseFunc
		source    *source
	}
	for name, c := range map[string]struct {
		events func(scene)
		want   error
	}{
		"nothing":         {func(scene) {}, nil},
		"parent":          {func(s scene) { s.endParent(errFirst) }, errFirst},
		"source":          {func(s scene) { s.Done(); s.source.cancel(errFirst) }, errFirst},
		"no cause":        {func(s scene) { s.Cancel(nil) }, context.Canceled},
		"then the parent": {func(s scene) { s.Cancel(errFirst); s.endParent(errSecond) }, errFirst},
		"twice":           {func(s scene) { s.Cancel(errFirst); s.Cancel(errSecond) }, errFirst},
		"watched":         {func(s scene) { s.Done(); s.CancelIfWatched(errFirst) }, errFirst},
		"unwatched":       {func(s scene) { s.CancelIfWatched(errFirst) }, nil},
	} {
		parent, endParent := context.WithCancelCause(t.Context())
		s := scene{endParent: endParent, source: new(source)}
		s.Context = &lazyctx.Context{Parent: parent, Source: s.source}
		c.events(s)
		if got := context.Cause(s.Context); !errors.Is(got, c.want) {
			t.Errorf("%s: cause = %v, want %v", name, got, c.want)
		}
	}
}

func TestNothingHappensUntilItIsWatched(t *testing.T) {
	type key struct{}
	parent, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "value"), time.Hour)
	cancel()
	var s source
	ctx := &lazyctx.Context{Parent: parent, Source: &s}
	if _, has := ctx.Deadline(); !has || ctx.Value(key{}) != "value" {
		t.Error("the parent's deadline or value is missing")
	}
	ctx.Cancel(nil)
	if s.watches > 0 || ctx.SeenEnded() {
		t.Errorf("%d watches, and SeenEnded = %v", s.watches, ctx.SeenEnded())
	}
	if ctx.Err() == nil || !ctx.SeenEnded() {
		t.Error("it has not ended")
	}
}

func TestChildrenEndWithItAndTheSourceIsWatchedOnce(t *testing.T) {
	var s source
	ctx := &lazyctx.Context{Parent: t.Context(), Source: &s}
	children := make([]context.Context, 8)
	var group sync.WaitGroup
	for i := range children {
		group.Go(func() {
			child, cancel := context.WithCancel(ctx)
			t.Cleanup(cancel)
			children[i] = child
		})
	}
	group.Wait()
	ctx.Cancel(errFirst)
	for _, child := range children {
		// At once, which shows that no goroutine stands between them.
		if got := context.Cause(child); !errors.Is(got, errFirst) {
			t.Errorf("a child's cause = %v", got)
		}
	}
	if s.watches != 1 || s.stops != 1 {
		t.Errorf("%d watches and %d stops, want one of each", s.watches, s.stops)
	}
}
