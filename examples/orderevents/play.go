package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/dupguard/dupguard/examples/internal/demo"
)

const (
	orderCents = 500
	// waveSize orders are shuffled together: few, so that one order's events often collide.
	waveSize = 8
)

func (w *world) play(ctx context.Context, site *demo.Site, out io.Writer) error {
	ids := make([]string, w.orderCount)
	for n := range ids {
		ids[n] = strconv.Itoa(n + 1)
	}
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for wave := range slices.Chunk(ids, waveSize) {
		if err := w.deliverTwice(ctx, site, wave); err != nil {
			return err
		}
	}

	byPayments := map[int]int{}
	for _, id := range ids {
		found, _ := w.orders.find(id)
		byPayments[min(found.Payments, 2)]++
	}
	fmt.Fprintf(out, "%d orders; each \"created\" and each \"paid\" came twice, shuffled, over two instances.\n", len(ids))
	fmt.Fprintf(out, "Paid once: %d. Payment lost: %d. Paid twice or more: %d.\n", byPayments[1], byPayments[0], byPayments[2])
	return demo.Expect("orders paid once", byPayments[1], len(ids))
}

// deliverTwice sends both events of each order twice, all at once and in a random order.
func (w *world) deliverTwice(ctx context.Context, site *demo.Site, ids []string) error {
	var refusal atomic.Pointer[demo.Reply]
	var deliveries []func()
	for _, id := range ids {
		for instance := range site.Instances {
			deliveries = append(deliveries,
				func() { w.payments.Publish(paid{Order: id, Cents: orderCents}) },
				func() {
					if reply := site.Send(ctx, instance, creation(id)); reply.Status != http.StatusOK {
						refusal.Store(&reply)
					}
				})
		}
	}
	var senders sync.WaitGroup
	for _, n := range rand.Perm(len(deliveries)) {
		senders.Go(deliveries[n])
	}
	senders.Wait()

	err := w.payments.Drain(ctx)
	if reply := refusal.Load(); reply != nil {
		err = errors.Join(err, fmt.Errorf(`a "created" got %s`, reply))
	}
	return err
}
