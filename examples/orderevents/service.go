package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/examples/internal/httpjson"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	orderLock = "order"
	// parkingTTL must outlast the latest "created", or the payment is lost.
	parkingTTL = 24 * time.Hour
)

// created comes by HTTP.
type created struct {
	Order string `json:"order"`
}

// paid comes from the queue.
type paid struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
}

type service struct {
	orders *store
	locks  *redislock.Locker
	wait   time.Duration

	redis         *redis.Client
	parkingPrefix string // outside the Locker's namespace, where every key counts as a lock
}

func (s *service) routes() chi.Router {
	guard := dedupe.New(s.locks, keyfunc.Anyone)

	r := chi.NewRouter()
	r.With(guard.Exclusive(orderLock, keyfunc.JSONField("order"), dedupe.WithWait(s.wait))).Post("/events/created", s.onCreated)
	return r
}

func (s *service) onCreated(w http.ResponseWriter, r *http.Request) {
	event, err := httpjson.Read[created](w, r)
	if err != nil {
		httpjson.Error(w, http.StatusBadRequest, "the order must be a string")
		return
	}
	s.orders.createIfAbsent(event.Order)
	// On a redelivery too: the first may have stopped between these two steps.
	if err := s.applyParked(r.Context(), event.Order); err != nil {
		slog.Error("a parked payment was not applied", "order", event.Order, "error", err)
		httpjson.Error(w, http.StatusServiceUnavailable, "please deliver this event again")
		return
	}
	current, _ := s.orders.find(event.Order)
	httpjson.Write(w, http.StatusOK, current)
}

// onPaid takes the same lock as the route. If it can't, it does nothing, and its
// error has the queue deliver the event again.
func (s *service) onPaid(ctx context.Context, event paid) error {
	return s.locks.Do(ctx, orderLock+":"+event.Order, redislock.LockOptions{Wait: s.wait}, func(ctx context.Context) error {
		if s.apply(event) {
			return nil
		}
		// A lock keeps the events apart, but doesn't put them in order.
		return s.redis.Set(ctx, s.parkingPrefix+event.Order, event.Cents, parkingTTL).Err()
	})
}

func (s *service) applyParked(ctx context.Context, orderID string) error {
	cents, err := s.redis.Get(ctx, s.parkingPrefix+orderID).Int()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading the parked payment: %w", err)
	}
	s.apply(paid{Order: orderID, Cents: cents})
	return s.redis.Del(ctx, s.parkingPrefix+orderID).Err() // last, so that a crash can't lose it
}

// apply reads and then writes, which is safe only under the order's lock.
func (s *service) apply(event paid) (orderExists bool) {
	current, exists := s.orders.find(event.Order)
	if exists && current.Payments == 0 {
		s.orders.addPayment(event.Order, event.Cents)
	}
	return exists
}
