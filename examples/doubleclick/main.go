// Doubleclick sends one order 50 times at once to two instances, which make one
// order. The part to copy is service.go; this file drives the demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
)

const (
	clicks  = 50
	oneBook = `{"item":"book","quantity":1}`
)

func main() { demo.Main(newExample(&store{latency: demo.Latency(300 * time.Millisecond)})) }

func newExample(orders *store) demo.Example {
	s := &service{orders: orders}
	return demo.Example{
		Name:  "doubleclick",
		Start: func(instance *demo.Instance) http.Handler { return s.routes(instance.Locks) },
		Play:  func(ctx context.Context, site *demo.Site, out io.Writer) error { return play(ctx, site, out, orders) },
		Try:   orderRequest("alice", oneBook),
	}
}

func orderRequest(user, body string) demo.Request {
	return demo.JSON("/orders", body, userHeader, user)
}

func play(ctx context.Context, site *demo.Site, out io.Writer, orders *store) error {
	same := site.SendTogether(ctx, orderRequest("alice", oneBook).Times(clicks))
	demo.Print(out, fmt.Sprintf("%d identical orders at once, over two instances:", clicks), same...)

	otherUser := site.Send(ctx, 0, orderRequest("bob", oneBook))
	demo.Print(out, "The same order from another user:", otherUser)

	otherBody := site.Send(ctx, 1, orderRequest("alice", `{"item":"lamp","quantity":1}`))
	demo.Print(out, "Another order from the first user:", otherBody)

	fmt.Fprintln(out, "Orders made:", orders.count())
	return errors.Join(
		demo.Expect("identical orders accepted", same.Count(http.StatusCreated), 1),
		demo.Expect("identical orders refused", same.Count(http.StatusConflict), clicks-1),
		demo.Expect("another user's order", otherUser.Status, http.StatusCreated),
		demo.Expect("another body's order", otherBody.Status, http.StatusCreated),
		demo.Expect("orders made", orders.count(), 3),
	)
}
