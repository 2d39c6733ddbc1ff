// Package lazyctx is context.WithCancelCause for contexts that are seldom watched:
// nothing is allocated or registered until somebody calls Done or Err.
package lazyctx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Source adds reasons for a Context to end.
type Source interface {
	// Watch is called once, at first use. Cancel calls stop, to undo what Watch set up.
	Watch(cancel context.CancelCauseFunc) (stop func())
}

// Context ends with its parent, its Source or Cancel. Set the fields before first use, and don't copy it.
type Context struct {
	Parent context.Context
	Source Source // may be nil

	mu        sync.Mutex
	cancelled bool // before it was built
	built     atomic.Pointer[built]
}

type built struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stop   func()
}

func (c *Context) build() *built {
	if b := c.built.Load(); b != nil {
		return b
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.built.Load(); b != nil {
		return b
	}
	b := &built{}
	b.ctx, b.cancel = context.WithCancelCause(c.Parent)
	if c.cancelled {
		b.cancel(nil)
	} else if c.Source != nil {
		b.stop = c.Source.Watch(b.cancel)
	}
	c.built.Store(b)
	return b
}

// Cancel ends the context with the cause, or with context.Canceled if that is nil.
func (c *Context) Cancel(cause error) {
	if cause != nil {
		c.build() // now, or a parent that ends later would give its cause instead
	}
	c.mu.Lock()
	b := c.built.Load()
	c.cancelled = true
	c.mu.Unlock()
	if b == nil {
		return
	}
	b.cancel(cause)
	if b.stop != nil {
		b.stop()
	}
}

// CancelIfWatched is for a reason that the Source will find by itself at first use.
// Unlike Cancel with a cause, it doesn't count as a use.
func (c *Context) CancelIfWatched(cause error) {
	c.mu.Lock() // a Watch under way may have missed the reason
	b := c.built.Load()
	c.mu.Unlock()
	if b != nil {
		b.cancel(cause)
	}
}

// SeenEnded reports whether the context has ended and somebody may have noticed.
func (c *Context) SeenEnded() bool {
	b := c.built.Load()
	return b != nil && b.ctx.Err() != nil
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.Parent.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} { return c.build().ctx.Done() }

// Err implements context.Context.
func (c *Context) Err() error { return c.build().ctx.Err() }

// Value implements context.Context. Package context calls Done or Err before it
// asks Value for the cancellable context, so it always finds the built one.
func (c *Context) Value(key any) any {
	if b := c.built.Load(); b != nil {
		return b.ctx.Value(key)
	}
	return c.Parent.Value(key)
}
