// Webhook applies each signed event once, and acknowledges a redelivery only after
// a success. The part to copy is service.go; this file drives the demo.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
)

const (
	eventCents = 500
	burstSize  = 10
)

func main() { demo.Main(newExample(newService(demo.Latency(200 * time.Millisecond)))) }

func newService(latency func()) *service {
	return &service{secret: []byte(rand.Text()), ledger: &ledger{latency: latency}}
}

func newExample(s *service) demo.Example {
	return demo.Example{
		Name:  "webhook",
		Start: func(instance *demo.Instance) http.Handler { return s.routes(instance.Locks) },
		Play:  func(ctx context.Context, site *demo.Site, out io.Writer) error { return play(ctx, site, out, s) },
		Try:   delivery(s.secret, "evt_1", 1),
	}
}

func delivery(secret []byte, id string, attempt int) demo.Request {
	body := fmt.Sprintf(`{"id":%q,"cents":%d,"attempt":%d}`, id, eventCents, attempt)
	return demo.JSON("/webhooks", body, signatureHeader, sign(secret, []byte(body)))
}

func play(ctx context.Context, site *demo.Site, out io.Writer, s *service) error {
	forged := site.Send(ctx, 0, delivery([]byte("a guess"), "evt_1", 1))
	demo.Print(out, "A delivery with a wrong signature:", forged)

	s.ledger.down.Store(true)
	failed := site.Send(ctx, 0, delivery(s.secret, "evt_1", 1))
	s.ledger.down.Store(false)
	demo.Print(out, "The first delivery, while the ledger is down:", failed)

	burst := site.SendTogether(ctx, delivery(s.secret, "evt_1", 2).Times(burstSize))
	demo.Print(out, fmt.Sprintf("%d redeliveries at once:", burstSize), burst...)

	late := site.Send(ctx, 1, delivery(s.secret, "evt_1", 3))
	demo.Print(out, "One more, afterwards:", late)

	fmt.Fprintf(out, "The event was worth %d cents, and the ledger has %d.\n", eventCents, s.ledger.balance.Load())
	return errors.Join(
		demo.Expect("the forged delivery", forged.Status, http.StatusUnauthorized),
		demo.Expect("the failed delivery", failed.Status, http.StatusInternalServerError),
		demo.Expect("acknowledged or refused", burst.Count(http.StatusNoContent)+burst.Count(http.StatusConflict), burstSize),
		demo.Expect("the late delivery", late.String(), "204 (replayed)"),
		demo.Expect("the balance", s.ledger.balance.Load(), eventCents),
	)
}
