// Package queue stands for a message broker: it delivers each message at least
// once, in no order, until a consumer takes it without an error.
package queue

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	capacity        = 10_000
	redeliveryDelay = 50 * time.Millisecond
)

// A Queue is safe for concurrent use.
type Queue[Message any] struct {
	ready chan Message

	mu      sync.Mutex
	pending int           // published and not yet acknowledged
	drained chan struct{} // closed while pending is 0
}

// New returns an empty queue.
func New[Message any]() *Queue[Message] {
	q := &Queue[Message]{ready: make(chan Message, capacity), drained: make(chan struct{})}
	close(q.drained)
	return q
}

// Publish adds a message. It blocks while the queue is full.
func (q *Queue[Message]) Publish(message Message) {
	q.mu.Lock()
	if q.pending++; q.pending == 1 {
		q.drained = make(chan struct{})
	}
	q.mu.Unlock()
	q.ready <- message
}

// Consume handles one message at a time until ctx ends.
func (q *Queue[Message]) Consume(ctx context.Context, handle func(context.Context, Message) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-q.ready:
			if err := handle(ctx, message); err != nil {
				slog.Warn("a message will be delivered again", "error", err)
				time.AfterFunc(redeliveryDelay, func() { q.ready <- message })
			} else {
				q.acknowledge()
			}
		}
	}
}

func (q *Queue[Message]) acknowledge() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending--; q.pending == 0 {
		close(q.drained)
	}
}

// Drain waits until every message has been acknowledged.
func (q *Queue[Message]) Drain(ctx context.Context) error {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("draining the queue: %w", ctx.Err())
	}
}
