package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dupguard/dupguard/examples/internal/httpjson"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const (
	signatureHeader = "X-Signature"
	maxEventSize    = 1 << 20
	// redeliveryPeriod must cover all of the sender's retries.
	redeliveryPeriod = 72 * time.Hour
)

type event struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
}

type service struct {
	secret []byte
	ledger *ledger
}

func (s *service) routes(locks *redislock.Locker) http.Handler {
	// A redelivery gets 409 while the first is running, since that may yet fail. After
	// a failure it runs, and only after a success does it get the acknowledgement.
	guard := dedupe.New(locks, keyfunc.Anyone,
		dedupe.WithPrefix("webhook"),
		dedupe.WithKey(keyfunc.JSONField("id")), // other fields change between deliveries
		dedupe.WithReplay(redeliveryPeriod),
	)

	r := chi.NewRouter()
	// The signature comes first, or a stranger could occupy an event's id.
	r.With(s.verifySignature, guard.Handler).Post("/webhooks", s.receive)
	return r
}

func (s *service) receive(w http.ResponseWriter, r *http.Request) {
	received, err := httpjson.Read[event](w, r)
	if err != nil {
		httpjson.Error(w, http.StatusBadRequest, "the id must be a string and cents a whole number")
		return
	}
	if err := s.ledger.credit(received.Cents); err != nil {
		slog.Error("an event was not applied", "event", received.ID, "error", err)
		httpjson.Error(w, http.StatusInternalServerError, "please deliver this event again")
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *service) verifySignature(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventSize))
		if err != nil {
			httpjson.Error(w, http.StatusBadRequest, "the body is too large or broke off")
			return
		}
		if !hmac.Equal([]byte(r.Header.Get(signatureHeader)), []byte(sign(s.secret, body))) {
			httpjson.Error(w, http.StatusUnauthorized, "the signature is wrong")
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body)) // the guard and the handler read it next
		next.ServeHTTP(w, r)
	})
}

func sign(secret, body []byte) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write(body)
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}
