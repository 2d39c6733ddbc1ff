package demotest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/redislock"
)

// A Gate takes the place of a store's latency, and holds the first caller in the
// middle of its work. Later callers pass.
type Gate struct {
	Reached   chan struct{} // closed when the first caller is being held
	Overtaken chan struct{} // closed when a second caller has come
	Open      func()        // lets the first caller go on, as the end of the test does

	opened  <-chan struct{}
	callers atomic.Int64
}

// NewGate returns a closed gate.
func NewGate(t *testing.T) *Gate {
	closed, open := context.WithCancel(t.Context())
	return &Gate{Reached: make(chan struct{}), Overtaken: make(chan struct{}), Open: open, opened: closed.Done()}
}

// Pass is what the store calls.
func (g *Gate) Pass() {
	switch g.callers.Add(1) {
	case 1:
		close(g.Reached)
		<-g.opened
	case 2:
		close(g.Overtaken)
	}
}

// Overlap runs first until its work is at the gate, and then runs rival. It opens
// the gate once rival has returned or is in line for a lock, and waits for both.
// If rival's work gets as far as the gate before that, the test fails.
func (g *Gate) Overlap(ctx context.Context, t *testing.T, site *demo.Site, first, rival func()) {
	t.Helper()
	var both sync.WaitGroup
	defer both.Wait()
	defer g.Open()

	both.Go(first)
	Await(ctx, t, "the first to reach the store", g.Reached)
	returned := make(chan struct{})
	both.Go(func() { rival(); close(returned) })

	// Redis announces no waiters, so this one event has to be polled for.
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for !isClosed(returned) && !isClosed(g.Overtaken) && !anyoneInLine(ctx, t, site) {
		<-poll.C
	}
	if isClosed(g.Overtaken) {
		t.Error("the rival reached the store while the first was still at work")
	}
}

// OverlapRequests is Overlap for one request to each instance.
func (g *Gate) OverlapRequests(ctx context.Context, t *testing.T, site *demo.Site, first, rival demo.Request) (toFirst, toRival demo.Reply) {
	t.Helper()
	g.Overlap(ctx, t, site,
		func() { toFirst = site.Send(ctx, 0, first) },
		func() { toRival = site.Send(ctx, 1, rival) })
	return toFirst, toRival
}

// Await ends the test if ctx ends before the event.
func Await(ctx context.Context, t *testing.T, what string, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-ctx.Done():
		t.Fatalf("waiting for %s: %v", what, ctx.Err())
	}
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func anyoneInLine(ctx context.Context, t *testing.T, site *demo.Site) bool {
	t.Helper()
	for status, err := range site.Instances[0].Locks.List(ctx, redislock.Filter{}) {
		Check(t, err)
		if status.Waiting > 0 {
			return true
		}
	}
	return false
}
