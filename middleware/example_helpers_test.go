package middleware_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

func startRedis() (rdb *redis.Client, stop func()) {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	rdb = redis.NewClient(&redis.Options{Addr: server.Addr()})
	return rdb, func() {
		rdb.Close()
		server.Close()
	}
}

func startGuard() (guard *dedupe.Guard, stop func()) {
	rdb, stopRedis := startRedis()
	locks := redislock.New(rdb, "shop", redislock.WithTimeout(time.Minute))
	return dedupe.New(locks, keyfunc.Header("X-User-Id")), func() {
		locks.Close()
		stopRedis()
	}
}

type pauseKey struct{}

func createOrder(w http.ResponseWriter, r *http.Request) {
	if pause, slow := r.Context().Value(pauseKey{}).(func()); slow {
		pause()
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, "ordered for ", r.Header.Get("X-User-Id"))
}

func post(path, user, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("X-User-Id", user)
	return r
}

// show serves the request and prints the response.
func show(h http.Handler, r *http.Request) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	text := strings.TrimSpace(w.Body.String())
	if w.Header().Get("Idempotent-Replayed") == "true" {
		text += " (replayed)"
	}
	fmt.Println(w.Code, text)
}

// startSlowly is show for a request that stays in createOrder until finish is called.
func startSlowly(h http.Handler, r *http.Request) (finish func()) {
	paused, resumed, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	pause := func() {
		close(paused)
		<-resumed
	}
	go func() {
		defer close(done)
		show(h, r.WithContext(context.WithValue(r.Context(), pauseKey{}, pause)))
	}()
	select {
	case <-paused:
	case <-done:
	}
	return func() {
		close(resumed)
		<-done
	}
}
