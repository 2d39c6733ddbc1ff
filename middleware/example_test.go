package middleware_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

func ExampleNew() {
	rdb, stop := startRedis()
	defer stop()

	locks := redislock.New(rdb, "shop")
	defer locks.Close()
	guard := dedupe.New(locks, keyfunc.Header("X-User-Id"))

	r := chi.NewRouter()
	r.With(guard.Handler).Post("/orders", createOrder)

	// While alice's order is being made, she clicks again, and bob orders the same.
	finish := startSlowly(r, post("/orders", "alice", `{"item":"teapot","count":1}`))
	show(r, post("/orders", "alice", `{"count":1,"item":"teapot"}`))
	show(r, post("/orders", "bob", `{"item":"teapot","count":1}`))
	finish()
	// Output:
	// 409 {"title":"Conflict","status":409,"detail":"The same request is already being processed.","code":"in_progress"}
	// 201 ordered for bob
	// 201 ordered for alice
}

func ExampleGuard_Handler() {
	guard, stop := startGuard()
	defer stop()

	mux := http.NewServeMux()
	mux.Handle("POST /orders", guard.Handler(http.HandlerFunc(createOrder)))

	// Without a cooldown, only a request that is still running has duplicates.
	show(mux, post("/orders", "alice", `{"item":"teapot"}`))
	show(mux, post("/orders", "alice", `{"item":"teapot"}`))
	// Output:
	// 201 ordered for alice
	// 201 ordered for alice
}

func ExampleGuard_Exclusive() {
	guard, stop := startGuard()
	defer stop()

	r := chi.NewRouter()
	r.With(guard.Exclusive("table", keyfunc.PathValue("id"))).Post("/tables/{id}/orders", createOrder)

	finish := startSlowly(r, post("/tables/7/orders", "alice", `{"item":"tea"}`))
	show(r, post("/tables/7/orders", "bob", `{"item":"cake"}`))
	show(r, post("/tables/8/orders", "carol", `{"item":"cake"}`))
	finish()
	// Output:
	// 409 {"title":"Conflict","status":409,"detail":"Another request is working on this resource. Try again shortly.","code":"busy"}
	// 201 ordered for carol
	// 201 ordered for alice
}

func ExampleWithCooldown() {
	guard, stop := startGuard()
	defer stop()

	r := chi.NewRouter()
	r.With(guard.With(
		dedupe.WithCooldown(time.Minute),
		dedupe.WithMessage("You have just ordered this."),
	).Handler).Post("/orders", createOrder)

	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	// Output:
	// 201 ordered for alice
	// 409 {"title":"Conflict","status":409,"detail":"You have just ordered this.","code":"already_done"}
}

func ExampleWithIdempotencyKey() {
	guard, stop := startGuard()
	defer stop()

	r := chi.NewRouter()
	r.With(guard.With(dedupe.WithIdempotencyKey(24*time.Hour)).Handler).Post("/orders", createOrder)

	for _, body := range []string{`{"item":"teapot"}`, `{"item":"teapot"}`, `{"item":"kettle"}`} {
		request := post("/orders", "alice", body)
		request.Header.Set("Idempotency-Key", "8e03978e")
		show(r, request)
	}
	// Output:
	// 201 ordered for alice
	// 201 ordered for alice (replayed)
	// 422 {"title":"Unprocessable Entity","status":422,"detail":"This Idempotency-Key was used for a different request.","code":"key_reused"}
}

func ExampleWithRefusalHandler() {
	guard, stop := startGuard()
	defer stop()

	// This client takes a repeat for a success. Other refusals keep the usual form.
	refuse := func(w http.ResponseWriter, r *http.Request, refusal *dedupe.Refusal) {
		if refusal.Code != dedupe.CodeAlreadyDone {
			dedupe.WriteRefusal(w, r, refusal)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"code":0,"msg":"already ordered"}`)
	}
	r := chi.NewRouter()
	r.With(guard.With(dedupe.WithCooldown(time.Minute), dedupe.WithRefusalHandler(refuse)).Handler).Post("/orders", createOrder)

	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	// Output:
	// 201 ordered for alice
	// 200 {"code":0,"msg":"already ordered"}
}

func ExampleWithObserver() {
	guard, stop := startGuard()
	defer stop()

	observe := func(_ context.Context, e dedupe.Event) { fmt.Println("event:", e.Prefix, e.Outcome) }
	r := chi.NewRouter()
	r.With(guard.With(
		dedupe.WithPrefix("order_create"),
		dedupe.WithReplay(time.Minute),
		dedupe.WithObserver(observe),
	).Handler).Post("/orders", createOrder)

	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	show(r, post("/orders", "alice", `{"item":"teapot"}`))
	// Output:
	// event: order_create ran
	// 201 ordered for alice
	// event: order_create replayed
	// 201 ordered for alice (replayed)
}

func ExampleUserDigest() {
	rdb, stop := startRedis()
	defer stop()
	locks := redislock.New(rdb, "shop")
	defer locks.Close()

	guard := dedupe.New(locks, keyfunc.Header("X-User-Id"), dedupe.WithCooldown(time.Hour))
	orders := guard.Handler(http.HandlerFunc(createOrder))
	show(orders, post("/orders", "alice", `{"item":"teapot"}`))
	show(orders, post("/orders", "bob", `{"item":"teapot"}`))

	// Support looks for alice's requests.
	for status, err := range locks.List(context.Background(), redislock.Filter{Prefix: "req:" + dedupe.UserDigest("alice")}) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println("found one that is", status.State)
	}
	// Output:
	// 201 ordered for alice
	// 201 ordered for bob
	// found one that is done
}
