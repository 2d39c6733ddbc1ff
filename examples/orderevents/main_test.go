package main

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
	"github.com/dupguard/dupguard/examples/internal/queue"
	"github.com/dupguard/dupguard/redislock"
)

var (
	payment  = paid{Order: "1", Cents: orderCents}
	paidOnce = order{Payments: 1, PaidCents: orderCents}
)

func (w *world) checkOrder(t *testing.T, want order) {
	t.Helper()
	got, _ := w.orders.find(payment.Order)
	demotest.Equal(t, "the order", got, want)
}

func TestDemo(t *testing.T) {
	demotest.Play(t, func() demo.Example { return newWorld(demo.Latency(0), 3*waveSize).example() })
}

func TestAThousandShuffledOrdersAreEachPaidOnce(t *testing.T) {
	w := newWorld(demo.Latency(0), 1000)
	ctx, site := demotest.OpenOnServer(t, w.example())
	demotest.Check(t, w.play(ctx, site, t.Output()))
}

// Unlocked, "created" would find nothing parked just before "paid" parks.
func TestCreatedWaitsWhilePaidIsParking(t *testing.T) {
	gate := demotest.NewGate(t)
	w := newWorld(gate.Pass, 0)
	ctx, site := demotest.Open(t, w.example())
	consumer := w.newService(site.Instances[0])

	var paidErr error
	gate.Overlap(ctx, t, site,
		func() { paidErr = consumer.onPaid(ctx, payment) },
		func() { site.Send(ctx, 1, creation(payment.Order)) })

	demotest.Check(t, paidErr)
	w.checkOrder(t, paidOnce)
}

func TestAnEarlyPaymentIsParkedWithATTLUntilApplied(t *testing.T) {
	w := newWorld(demo.Latency(0), 0)
	ctx, site := demotest.Open(t, w.example())
	s := w.newService(site.Instances[0])
	parked := s.parkingPrefix + payment.Order

	site.Send(ctx, 0, demo.JSON("/queue/paid", `{"order":"1","cents":500}`))
	demotest.Check(t, w.payments.Drain(ctx))
	if ttl := s.redis.TTL(ctx, parked).Val(); ttl <= 0 || ttl > parkingTTL {
		t.Errorf("the parked payment has a TTL of %v", ttl)
	}

	site.Send(ctx, 1, creation(payment.Order))
	w.checkOrder(t, paidOnce)
	demotest.Equal(t, "parked payments", s.redis.Exists(ctx, parked).Val(), 0)
}

func TestAFailedWaitIsRedeliveredAndNeverGoesOnUnlocked(t *testing.T) {
	w := newWorld(demo.Latency(0), 0)
	ctx, site := demotest.Open(t, w.example())
	w.orders.createIfAbsent(payment.Order)
	lock, err := site.Instances[0].Locks.Acquire(ctx, orderLock+":"+payment.Order, redislock.LockOptions{})
	demotest.Check(t, err)

	impatient := w.newService(site.Instances[1])
	impatient.wait = time.Millisecond
	payments := queue.New[paid]()
	var once sync.Once
	var firstErr error
	tried := make(chan struct{})
	site.Instances[1].Go(func(ctx context.Context) {
		payments.Consume(ctx, func(ctx context.Context, event paid) error {
			err := impatient.onPaid(ctx, event)
			once.Do(func() { firstErr = err; close(tried) })
			return err
		})
	})
	payments.Publish(payment)

	demotest.Await(ctx, t, "the first delivery", tried)
	if !errors.Is(firstErr, redislock.ErrHeld) {
		t.Errorf("the first delivery ended with %v, want ErrHeld", firstErr)
	}
	w.checkOrder(t, order{})

	demotest.Check(t, lock.Release(ctx))
	demotest.Check(t, payments.Drain(ctx))
	w.checkOrder(t, paidOnce)
}
