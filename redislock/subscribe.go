package redislock

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// A half-open connection gives no error, so silence is tested with a ping.
	pingAfter        = 3 * time.Second
	resubscribePause = 250 * time.Millisecond
	refusedPause     = time.Minute
)

// subscribe keeps the Locker's one subscription, from its first waiter until Close.
func (w *waker) subscribe() {
	l := w.locker
	for {
		err := w.listen(l.background)
		w.setSubscribed(false)
		pause := resubscribePause
		if !passing(err) {
			l.log(note{level: slog.LevelInfo, message: "redislock: Redis refuses the subscription, so waiters poll", err: err})
			pause = refusedPause
		}
		select {
		case <-l.background.Done():
			return
		case <-time.After(pause):
		}
	}
}

// listen returns the error that ended the subscription.
func (w *waker) listen(ctx context.Context) error {
	l := w.locker
	if err := ctx.Err(); err != nil {
		return err
	}
	sub := l.client.Subscribe(ctx, w.channels+l.id.String())
	defer sub.Close()
	// A read does not end with its context.
	defer context.AfterFunc(ctx, func() { _ = sub.Close() })()

	for pinged := false; ; {
		message, err := sub.ReceiveTimeout(ctx, pingAfter)
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		if silent && !pinged {
			err = sub.Ping(ctx)
		}
		if err != nil {
			return err
		}
		pinged = silent
		switch message := message.(type) {
		case *redis.Subscription:
			w.setSubscribed(true)
		case *redis.Message:
			w.pushed(message.Payload)
		}
	}
}

// setSubscribed polls at once, for the messages that were missed.
func (w *waker) setSubscribed(subscribed bool) {
	l := w.locker
	l.mu.Lock()
	defer l.unlock()
	if w.subscribed != subscribed {
		w.subscribed = subscribed
		w.peek(w.parked.len, l.clock.now())
	}
}

func (w *waker) pushed(key string) {
	l := w.locker
	l.mu.Lock()
	defer l.unlock()
	if e := l.table[key]; e != nil {
		e.wake()
	}
}
