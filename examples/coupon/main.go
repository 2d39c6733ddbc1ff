// Coupon redeems each coupon once however often a delivery platform calls back, and
// never oversells its stock. The part to copy is service.go; this file drives the demo.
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
	callbacksEach = 8
	buyers        = 12
	cakes         = 5
)

var tokens = []string{"LUNCH-1", "LUNCH-2", "LUNCH-3"}

func main() { demo.Main(newExample(newStore(demo.Latency(20 * time.Millisecond)))) }

func newStore(latency func()) *store {
	db := &store{latency: latency, coupons: map[string]coupon{}, stock: map[string]int{"cake": cakes}}
	for _, token := range tokens {
		db.coupons[token] = coupon{}
	}
	return db
}

func newExample(db *store) demo.Example {
	s := &service{store: db}
	return demo.Example{
		Name:  "coupon",
		Start: func(instance *demo.Instance) http.Handler { return s.routes(instance.Locks) },
		Play: func(ctx context.Context, site *demo.Site, out io.Writer) error {
			return errors.Join(playCallbacks(ctx, site, out, db), playSales(ctx, site, out, db))
		},
		Try: redemption(tokens[0], 1),
	}
}

// redemption differs with each attempt, so only its token shows that it is a repeat.
func redemption(token string, attempt int) demo.Request {
	return demo.JSON("/callbacks/redeem", fmt.Sprintf(`{"token":%q,"attempt":%d}`, token, attempt))
}

func cakeSale() demo.Request { return demo.JSON("/items/cake/sales", "{}") }

func playCallbacks(ctx context.Context, site *demo.Site, out io.Writer, db *store) error {
	var requests []demo.Request
	for _, token := range tokens {
		for attempt := range callbacksEach {
			requests = append(requests, redemption(token, attempt+1))
		}
	}
	replies := site.SendTogether(ctx, requests)
	demo.Print(out, fmt.Sprintf("%d callbacks at once for each of %d coupons:", callbacksEach, len(tokens)), replies...)
	fmt.Fprintln(out, "Text messages:", db.textCount())

	err := errors.Join(
		demo.Expect("successes", replies.Count(http.StatusOK), len(requests)),
		demo.Expect("text messages", db.textCount(), len(tokens)),
	)
	for _, token := range tokens {
		found, _ := db.coupon(token)
		err = errors.Join(err, demo.Expect("redemptions of "+token, found.Redemptions, 1))
	}
	return err
}

func playSales(ctx context.Context, site *demo.Site, out io.Writer, db *store) error {
	replies := site.SendTogether(ctx, cakeSale().Times(buyers))
	demo.Print(out, fmt.Sprintf("%d buyers at once for %d cakes:", buyers, cakes), replies...)
	return errors.Join(
		demo.Expect("cakes sold", replies.Count(http.StatusOK), cakes),
		demo.Expect("buyers turned away", replies.Count(http.StatusGone), buyers-cakes),
		demo.Expect("cakes left", db.stockOf("cake"), 0),
	)
}
