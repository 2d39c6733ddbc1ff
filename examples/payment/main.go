// Payment charges an order once: a retry gets the first answer by Idempotency-Key,
// the order's lock is handed off to a worker, and the store turns away a stale fence.
// The part to copy is service.go; this file drives the demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/queue"
	"github.com/dupguard/dupguard/redislock"
)

const customer = "alice"

func main() { demo.Main(newWorld(demo.Latency(300 * time.Millisecond)).example()) }

// A world is what the instances share.
type world struct {
	orders *store
	jobs   *queue.Queue[job]
}

func newWorld(latency func()) *world {
	unpaid := map[string]order{"1001": {Owner: customer}, "1002": {Owner: customer}}
	return &world{orders: &store{latency: latency, orders: unpaid}, jobs: queue.New[job]()}
}

func (w *world) example() demo.Example {
	return demo.Example{
		Name: "payment",
		Start: func(instance *demo.Instance) http.Handler {
			s := &service{orders: w.orders, jobs: w.jobs, locks: instance.Locks}
			instance.Go(func(ctx context.Context) { w.jobs.Consume(ctx, s.work) })
			return s.routes()
		},
		Play: func(ctx context.Context, site *demo.Site, out io.Writer) error {
			return errors.Join(w.playRetries(ctx, site, out, "1001"), w.playStall(ctx, site, out, "1002"))
		},
		Try: pay("1001", "key-1", "personal"),
	}
}

func pay(orderID, key, wallet string) demo.Request {
	body := fmt.Sprintf(`{"wallet":%q}`, wallet)
	return demo.JSON("/orders/"+orderID+"/payments", body, userHeader, customer, "Idempotency-Key", key)
}

func (w *world) playRetries(ctx context.Context, site *demo.Site, out io.Writer, orderID string) error {
	first := site.Send(ctx, 0, pay(orderID, "key-1", "personal"))
	demo.Print(out, "A payment, handed off to a worker:", first)

	retry := site.Send(ctx, 1, pay(orderID, "key-1", "personal"))
	demo.Print(out, "A retry with the same Idempotency-Key:", retry)

	reused := site.Send(ctx, 1, pay(orderID, "key-1", "business"))
	demo.Print(out, "That key with another wallet:", reused)

	rival := site.Send(ctx, 1, pay(orderID, "key-2", "business"))
	demo.Print(out, "A new key, which waits for the worker:", rival)

	return errors.Join(
		demo.Expect("the payment", first.Status, http.StatusAccepted),
		demo.Expect("the retry", retry.String(), first.String()+" (replayed)"),
		demo.Expect("the reused key", reused.Status, http.StatusUnprocessableEntity),
		demo.Expect("the new key", rival.Status, http.StatusConflict),
		w.jobs.Drain(ctx),
		w.expectOneCharge(out, orderID),
	)
}

// playStall plays a worker that freezes between its read and its write.
func (w *world) playStall(ctx context.Context, site *demo.Site, out io.Writer, orderID string) error {
	var fence int64
	err := site.Instances[0].Locks.Do(ctx, orderLock+":"+orderID, redislock.LockOptions{}, func(ctx context.Context) (err error) {
		fence, err = redislock.FromContext(ctx).Fence(ctx)
		w.orders.claim(orderID, fence)
		return err // the lock ends here, as if its lease had run out
	})
	if err != nil {
		return err
	}

	successor := site.Send(ctx, 1, pay(orderID, "key-3", "business"))
	demo.Print(out, "A worker stalls and loses its lock, and another payment comes:", successor)
	if err := w.jobs.Drain(ctx); err != nil {
		return err
	}

	late := w.orders.charge(payment{Order: orderID, Wallet: "personal"}, fence)
	fmt.Fprintln(out, "The stalled worker wakes and charges:", late)
	return errors.Join(demo.Expect("the late charge", late, errStaleFence), w.expectOneCharge(out, orderID))
}

func (w *world) expectOneCharge(out io.Writer, orderID string) error {
	found, _ := w.orders.find(orderID)
	fmt.Fprintf(out, "Charges for order %s: %d\n", orderID, len(found.Charges))
	return demo.Expect("charges for order "+orderID, len(found.Charges), 1)
}
