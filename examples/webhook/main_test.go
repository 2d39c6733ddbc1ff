package main

import (
	"net/http"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
)

func TestDemo(t *testing.T) {
	demotest.Play(t, func() demo.Example { return newExample(newService(demo.Latency(0))) })
}

func TestARedeliveryIsAcknowledgedOnlyAfterASuccess(t *testing.T) {
	for name, test := range map[string]struct {
		ledgerDown bool
		wantFirst  int
		wantThird  string
	}{
		"the first succeeds": {false, http.StatusNoContent, "204 (replayed)"},
		"the first fails":    {true, http.StatusInternalServerError, "204"},
	} {
		t.Run(name, func(t *testing.T) {
			gate := demotest.NewGate(t)
			s := newService(gate.Pass)
			ctx, site := demotest.Open(t, newExample(s))

			s.ledger.down.Store(test.ledgerDown)
			first, during := gate.OverlapRequests(ctx, t, site, delivery(s.secret, "evt_1", 1), delivery(s.secret, "evt_1", 2))
			s.ledger.down.Store(false)
			third := site.Send(ctx, 1, delivery(s.secret, "evt_1", 3))

			demotest.Equal(t, "the first delivery", first.Status, test.wantFirst)
			demotest.Equal(t, "one during it", during.Status, http.StatusConflict)
			demotest.Equal(t, "one after it", third.String(), test.wantThird)
			demotest.Equal(t, "the balance", s.ledger.balance.Load(), eventCents)
		})
	}
}

func TestOnlyASignedRepeatOfTheSameIDIsReplayed(t *testing.T) {
	s := newService(demo.Latency(0))
	ctx, site := demotest.Open(t, newExample(s))

	demotest.Equal(t, "an event", site.Send(ctx, 0, delivery(s.secret, "evt_1", 1)).String(), "204")
	demotest.Equal(t, "a forged repeat", site.Send(ctx, 1, delivery(nil, "evt_1", 2)).Status, http.StatusUnauthorized)
	demotest.Equal(t, "another event", site.Send(ctx, 1, delivery(s.secret, "evt_2", 1)).String(), "204")
	demotest.Equal(t, "the balance", s.ledger.balance.Load(), 2*eventCents)
}
