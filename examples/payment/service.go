package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dupguard/dupguard/examples/internal/httpjson"
	"github.com/dupguard/dupguard/examples/internal/queue"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	// userHeader must be set by whatever authenticates the caller, never by the caller.
	userHeader = "X-User-Id"
	orderLock  = "order"
	orderWait  = 3 * time.Second
	// pickUpTime is how long an order stays locked while its job is in the queue.
	pickUpTime = time.Minute
)

type payment struct {
	ID     string `json:"id"`
	Order  string `json:"order"`
	Wallet string `json:"wallet"`
}

type job struct {
	Payment payment
	Ticket  string
}

type service struct {
	orders *store
	jobs   *queue.Queue[job]
	locks  *redislock.Locker
}

func (s *service) routes() http.Handler {
	guard := dedupe.New(s.locks, keyfunc.Header(userHeader), dedupe.WithPrefix("payment"))

	r := chi.NewRouter()
	r.With(
		// Outside: a retry gets the first answer, without queueing for the order.
		guard.With(dedupe.WithIdempotencyKey(24*time.Hour), dedupe.WithIdempotencyKeyRequired(true)).Handler,
		// Inside, because FromContext gives the innermost lock, and this is the one to hand off.
		guard.Exclusive(orderLock, keyfunc.PathValue("id"), dedupe.WithWait(orderWait)),
	).Post("/orders/{id}/payments", s.accept)
	return r
}

func (s *service) accept(w http.ResponseWriter, r *http.Request) {
	wanted, err := httpjson.Read[payment](w, r)
	if err != nil || wanted.Wallet == "" {
		httpjson.Error(w, http.StatusBadRequest, "send a JSON object with a wallet")
		return
	}
	wanted.ID, wanted.Order = "pay_"+rand.Text(), chi.URLParam(r, "id")
	current, exists := s.orders.find(wanted.Order)
	if !exists || current.Owner != r.Header.Get(userHeader) {
		httpjson.Error(w, http.StatusNotFound, "you have no such order")
		return
	}
	if current.paid() {
		httpjson.Error(w, http.StatusConflict, "this order is already paid")
		return
	}

	ticket, err := redislock.FromContext(r.Context()).HandOff(r.Context(), pickUpTime)
	if err != nil {
		slog.Error("an order's lock was not handed off", "order", wanted.Order, "error", err)
		// A 503 is not remembered, so the client can retry with the same key.
		httpjson.Error(w, http.StatusServiceUnavailable, "nothing was charged; please try again")
		return
	}
	s.jobs.Publish(job{Payment: wanted, Ticket: ticket})
	httpjson.Write(w, http.StatusAccepted, wanted)
}

// work may run in any process. An error has the queue deliver the job again.
func (s *service) work(ctx context.Context, j job) error {
	lock, err := s.locks.Resume(ctx, j.Ticket, redislock.LockOptions{})
	if errors.Is(err, redislock.ErrLost) {
		// The ticket has expired or was used before, but the payment was promised.
		lock, err = s.locks.Acquire(ctx, orderLock+":"+j.Payment.Order, redislock.LockOptions{Wait: orderWait})
	}
	if err != nil {
		return err
	}
	defer func() { _ = lock.Release(ctx) }() // if it fails, the lease runs out

	// A worker can stall past its lease and wake unaware. Only the store can stop it then.
	fence, err := lock.Fence(ctx)
	if err != nil {
		return err
	}
	if s.orders.claim(j.Payment.Order, fence).paid() {
		return nil
	}
	return s.orders.charge(j.Payment, fence)
}
