// Package ratelog keeps a fault that hits every request from logging a line for each.
package ratelog

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Interval is the least time between two lines with the same message.
const Interval = 30 * time.Second

// Limiter logs each message at most once an Interval. Messages must be constants,
// since it remembers every one. The zero value is ready, and safe for concurrent use.
type Limiter struct {
	mu   sync.Mutex
	seen map[string]history
}

type history struct {
	logged  time.Time
	skipped int
}

// Log writes the line unless its message was logged lately. The next line that
// is written says how many were skipped.
func (l *Limiter) Log(ctx context.Context, to *slog.Logger, level slog.Level, message string, attrs ...slog.Attr) {
	skipped, due := l.admit(message)
	if !due {
		return
	}
	if skipped > 0 {
		attrs = append(attrs[:len(attrs):len(attrs)], slog.Int("skipped", skipped))
	}
	to.LogAttrs(ctx, level, message, attrs...)
}

func (l *Limiter) admit(message string) (skipped int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, known := l.seen[message]
	if known && time.Since(last.logged) < Interval {
		last.skipped++
		l.seen[message] = last
		return 0, false
	}
	if l.seen == nil {
		l.seen = map[string]history{}
	}
	l.seen[message] = history{logged: time.Now()}
	return last.skipped, true
}
