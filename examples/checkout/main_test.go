package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
)

func instantExample() demo.Example { return newExample(newStore(demo.Latency(0))) }

func mustLoadForm(ctx context.Context, t *testing.T, site *demo.Site, guest string) form {
	t.Helper()
	f, err := loadForm(ctx, site, guest)
	demotest.Check(t, err)
	return f
}

func TestDemo(t *testing.T) { demotest.Play(t, instantExample) }

func TestSecondClickGetsTheFirstRedirectWhateverItsToken(t *testing.T) {
	gate := demotest.NewGate(t)
	orders := newStore(gate.Pass)
	ctx, site := demotest.Open(t, newExample(orders))
	tab := mustLoadForm(ctx, t, site, "")
	otherTab := mustLoadForm(ctx, t, site, tab.guest)
	if tab.token == otherTab.token {
		t.Fatal("two copies of the form have one token")
	}

	first, second := gate.OverlapRequests(ctx, t, site, tab.submit("1"), otherTab.submit("1"))

	demotest.Equal(t, "the first click", first.String(), "303 /orders/1001")
	demotest.Equal(t, "the second click", second.String(), "303 /orders/1001 (replayed)")
	demotest.Equal(t, "orders", orders.countOf(tab.guest), 1)
}

func TestOtherGuestsAndQuantitiesAreOtherOrders(t *testing.T) {
	ctx, site := demotest.Open(t, instantExample())
	one, other := mustLoadForm(ctx, t, site, ""), mustLoadForm(ctx, t, site, "")

	demotest.Equal(t, "an order", site.Send(ctx, 0, one.submit("1")).String(), "303 /orders/1001")
	demotest.Equal(t, "another guest's", site.Send(ctx, 1, other.submit("1")).String(), "303 /orders/1002")
	demotest.Equal(t, "another quantity", site.Send(ctx, 1, one.submit("2")).String(), "303 /orders/1003")

	page := site.Send(ctx, 0, one.get("/orders/1003"))
	demotest.Equal(t, "the number shown", find(orderNumberPattern, page), "1003")
	demotest.Equal(t, "the count shown", find(orderCountPattern, page), "2")
	demotest.Equal(t, "another guest's page", site.Send(ctx, 0, one.get("/orders/1002")).Status, http.StatusNotFound)
}

func TestBadFormsGetNeitherAnOrderNorAReplay(t *testing.T) {
	orders := newStore(demo.Latency(0))
	ctx, site := demotest.Open(t, newExample(orders))
	good, other := mustLoadForm(ctx, t, site, ""), mustLoadForm(ctx, t, site, "")
	demotest.Equal(t, "a good form", site.Send(ctx, 0, good.submit("1")).Status, http.StatusSeeOther)

	for name, f := range map[string]form{
		"no token":              {guest: good.guest},
		"no cookie":             {token: good.token},
		"another guest's token": {guest: good.guest, token: other.token},
	} {
		demotest.Equal(t, name, site.Send(ctx, 1, f.submit("1")).Status, http.StatusForbidden)
	}
	for _, quantity := range []string{"", "0", "10", "two"} {
		demotest.Equal(t, "quantity "+quantity, site.Send(ctx, 1, good.submit(quantity)).Status, http.StatusBadRequest)
	}
	demotest.Equal(t, "orders", orders.countOf(good.guest), 1)
}
