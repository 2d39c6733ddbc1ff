package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
	"github.com/dupguard/dupguard/redislock"
)

const orderID = "1001"

func (w *world) checkChargedOnce(ctx context.Context, t *testing.T, wallet string) {
	t.Helper()
	demotest.Check(t, w.jobs.Drain(ctx))
	if found, _ := w.orders.find(orderID); len(found.Charges) != 1 || found.Charges[0].Wallet != wallet {
		t.Errorf("the charges are %v, want one to the %s wallet", found.Charges, wallet)
	}
}

func TestDemo(t *testing.T) {
	demotest.Play(t, func() demo.Example { return newWorld(demo.Latency(0)).example() })
}

func TestTheOrderStaysLockedUntilTheWorkerHasFinished(t *testing.T) {
	gate := demotest.NewGate(t)
	w := newWorld(gate.Pass)
	ctx, site := demotest.Open(t, w.example())

	first := site.Send(ctx, 0, pay(orderID, "key-1", "personal"))
	demotest.Equal(t, "the payment", first.Status, http.StatusAccepted)
	retry := site.Send(ctx, 1, pay(orderID, "key-1", "personal"))
	demotest.Equal(t, "a retry while the worker is busy", retry.String(), first.String()+" (replayed)")

	// To both instances, so that one of them has to ask Redis.
	var rivals demo.Replies
	gate.Overlap(ctx, t, site, func() {}, func() {
		rivals = site.SendTogether(ctx, []demo.Request{pay(orderID, "key-2", "business"), pay(orderID, "key-3", "business")})
	})

	demotest.Equal(t, "rivals refused", rivals.Count(http.StatusConflict), 2)
	w.checkChargedOnce(ctx, t, "personal")
}

func TestAWorkerThatLostItsLockCannotCharge(t *testing.T) {
	gate := demotest.NewGate(t)
	w := newWorld(gate.Pass)
	ctx, site := demotest.Open(t, w.example())

	demotest.Equal(t, "the first payment", site.Send(ctx, 0, pay(orderID, "key-1", "personal")).Status, http.StatusAccepted)
	demotest.Await(ctx, t, "the first worker to read the order", gate.Reached)
	cleared, err := site.Instances[0].Locks.Clear(ctx, orderLock+":"+orderID, redislock.Held)
	demotest.Check(t, err)
	demotest.Equal(t, "the lock was taken away", cleared, true)

	demotest.Equal(t, "the second payment", site.Send(ctx, 0, pay(orderID, "key-2", "business")).Status, http.StatusAccepted)
	demotest.Await(ctx, t, "the second worker to read the order", gate.Overtaken)
	gate.Open()

	w.checkChargedOnce(ctx, t, "business")
}

func TestBadPaymentsChargeNothing(t *testing.T) {
	w := newWorld(demo.Latency(0))
	ctx, site := demotest.Open(t, w.example())
	noKey, stranger := pay(orderID, "", "business"), pay(orderID, "key-1", "business")
	delete(noKey.Header, "Idempotency-Key")
	stranger.Header[userHeader] = "bob"

	demotest.Equal(t, "no key", site.Send(ctx, 0, noKey).Status, http.StatusBadRequest)
	demotest.Equal(t, "no wallet", site.Send(ctx, 0, pay(orderID, "key-1", "")).Status, http.StatusBadRequest)
	demotest.Equal(t, "another user", site.Send(ctx, 0, stranger).Status, http.StatusNotFound)
	demotest.Equal(t, "the key, corrected", site.Send(ctx, 1, pay(orderID, "key-1", "personal")).Status, http.StatusAccepted)
	w.checkChargedOnce(ctx, t, "personal")
}
