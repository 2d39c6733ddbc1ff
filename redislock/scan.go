package redislock

import (
	"context"
	"iter"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

const scanPage = 1000

// Filter picks names by plain text, with no wildcards. The zero value picks all.
type Filter struct {
	Prefix   string // the name begins with this
	Contains string // and has this after it
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// List yields each name that is not free, once and in no order, by SCAN on every
// primary. Its time grows with all the keys in Redis, so it is for support, not
// for requests. An error, one of Inspect's, ends the sequence.
func (l *Locker) List(ctx context.Context, filter Filter) iter.Seq2[Status, error] {
	pattern := globEscaper.Replace(l.keyPrefix+filter.Prefix) + "*"
	if filter.Contains != "" {
		pattern += globEscaper.Replace(filter.Contains) + "*"
	}
	return func(yield func(Status, error) bool) {
		seen := map[string]bool{} // SCAN may repeat a key
		err := l.scan(ctx, pattern, func(keys []string) bool {
			for status, err := range l.inspectAll(keys, seen) {
				if !yield(status, err) || err != nil {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(Status{}, err)
		}
	}
}

// inspectAll asks about the keys together, and yields those that are still there.
func (l *Locker) inspectAll(keys []string, seen map[string]bool) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		replies := map[string]inbox{}
		l.mu.Lock()
		now := l.clock.now()
		for _, key := range keys {
			if name := l.nameOf(key); name != fenceName && !seen[name] {
				seen[name], replies[name] = true, make(inbox, 1)
				l.pipe.ask(question{kind: opInspect, key: key}, replies[name], now)
			}
		}
		l.unlock()
		for name, in := range replies {
			status, _, err := readInspection(name, <-in)
			if status.State != Free && !yield(status, err) {
				return
			}
		}
	}
}

// scan calls page with the matching keys of every primary, until it returns false.
func (l *Locker) scan(ctx context.Context, pattern string, page func(keys []string) bool) error {
	primaries, err := l.primaries(ctx)
	if err != nil {
		return err
	}
	for _, primary := range primaries {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var keys []string
			if err := l.bounded(ctx, func(ctx context.Context) (err error) {
				keys, cursor, err = primary.Scan(ctx, cursor, pattern, scanPage).Result()
				return err
			}); err != nil {
				return err
			}
			if !page(keys) {
				return nil
			}
		}
	}
	return nil
}

func (l *Locker) primaries(ctx context.Context) ([]redis.UniversalClient, error) {
	if l.pipe.cluster == nil {
		return []redis.UniversalClient{l.client}, nil
	}
	var mu sync.Mutex
	var found []redis.UniversalClient
	if err := l.bounded(ctx, func(ctx context.Context) error {
		return l.pipe.cluster.client.ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			found = append(found, primary)
			return nil
		})
	}); err != nil {
		return nil, err
	}
	return found, nil
}

// bounded makes a direct call to the client keep to the timeout. After an error
// fn may still be running, so the caller must not read what fn writes.
func (l *Locker) bounded(ctx context.Context, fn func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	done := make(chan error, 1)
	l.mu.Lock()
	open := l.phase != closed
	if open {
		l.spawn(func() { done <- fn(limited) })
	}
	l.unlock()
	if !open {
		return ErrClosed
	}

	err := errTimeout
	select {
	case err = <-done:
	case <-limited.Done():
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return asUnavailable(err)
}
