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

// envelope is every answer of this service. A code of 0 is a success.
type envelope struct {
	Code int    `json:"code"`
	Msg  string `json:"msg"`
}

type callback struct {
	Token string `json:"token"`
}

type service struct{ store *store }

// routes expects its callers to be authenticated; the webhook example shows one way.
func (s *service) routes(locks *redislock.Locker) http.Handler {
	// Exclusive locks a resource whoever asks, so the user plays no part.
	guard := dedupe.New(locks, keyfunc.Anyone,
		dedupe.WithWait(10*time.Second),
		dedupe.WithRefusalHandler(func(w http.ResponseWriter, _ *http.Request, refusal *dedupe.Refusal) {
			fail(w, refusal.Status, refusal.Message)
		}),
	)

	r := chi.NewRouter()
	r.With(guard.Exclusive("coupon", keyfunc.JSONField("token"))).Post("/callbacks/redeem", s.redeem)
	r.With(guard.Exclusive("stock", keyfunc.PathValue("item"))).Post("/items/{item}/sales", s.sell)
	return r
}

// redeem reads and then writes, which is safe only under the coupon's lock.
func (s *service) redeem(w http.ResponseWriter, r *http.Request) {
	call, err := httpjson.Read[callback](w, r)
	if err != nil {
		fail(w, http.StatusBadRequest, "the token must be a string")
		return
	}
	switch found, exists := s.store.coupon(call.Token); {
	case !exists:
		fail(w, http.StatusNotFound, "no such coupon")
	case found.Redemptions > 0:
		succeed(w, "already redeemed") // after an error the platform would call again
	default:
		s.store.redeem(call.Token)
		s.store.queueText("Your coupon " + call.Token + " has been redeemed.")
		succeed(w, "redeemed")
	}
}

func (s *service) sell(w http.ResponseWriter, r *http.Request) {
	item := chi.URLParam(r, "item")
	left := s.store.stockOf(item)
	if left < 1 {
		fail(w, http.StatusGone, "sold out")
		return
	}
	s.store.setStock(item, left-1)
	succeed(w, "sold")
}

func succeed(w http.ResponseWriter, msg string) {
	httpjson.Write(w, http.StatusOK, envelope{Msg: msg})
}

func fail(w http.ResponseWriter, status int, msg string) {
	httpjson.Write(w, status, envelope{Code: status, Msg: msg})
}
