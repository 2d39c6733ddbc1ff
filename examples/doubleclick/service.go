package main

import (
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dupguard/dupguard/examples/internal/httpjson"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

// userHeader must be set by whatever authenticates the caller, never by the caller.
const userHeader = "X-User-Id"

type service struct{ orders *store }

func (s *service) routes(locks *redislock.Locker) http.Handler {
	guard := dedupe.New(locks, keyfunc.Header(userHeader),
		dedupe.WithPrefix("order_create"),
		dedupe.WithCooldown(30*time.Second), // also stops a duplicate that comes after the first has finished
		dedupe.WithMessage("We already have this order"),
	)

	r := chi.NewRouter()
	r.With(guard.Handler).Post("/orders", s.createOrder)
	return r
}

func (s *service) createOrder(w http.ResponseWriter, r *http.Request) {
	wanted, err := httpjson.Read[order](w, r)
	if err != nil || wanted.Item == "" || wanted.Quantity < 1 {
		httpjson.Error(w, http.StatusBadRequest, "send a JSON object with an item and a positive quantity")
		return
	}
	wanted.User = r.Header.Get(userHeader)
	httpjson.Write(w, http.StatusCreated, s.orders.add(wanted))
}
