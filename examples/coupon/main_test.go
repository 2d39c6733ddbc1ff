package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
)

func instantExample() demo.Example { return newExample(newStore(demo.Latency(0))) }

func TestDemo(t *testing.T) { demotest.Play(t, instantExample) }

func TestOverlappingCallbacksRedeemOnce(t *testing.T) {
	gate := demotest.NewGate(t)
	db := newStore(gate.Pass)
	ctx, site := demotest.Open(t, newExample(db))

	first, repeat := gate.OverlapRequests(ctx, t, site, redemption(tokens[0], 1), redemption(tokens[0], 2))

	demotest.Equal(t, "the first", first.String(), `200 {"code":0,"msg":"redeemed"}`)
	demotest.Equal(t, "the repeat", repeat.String(), `200 {"code":0,"msg":"already redeemed"}`)
	found, _ := db.coupon(tokens[0])
	demotest.Equal(t, "redemptions", found.Redemptions, 1)
	demotest.Equal(t, "text messages", db.textCount(), 1)
}

func TestTheLastCakeIsSoldOnce(t *testing.T) {
	gate := demotest.NewGate(t)
	db := newStore(gate.Pass)
	db.setStock("cake", 1)
	ctx, site := demotest.Open(t, newExample(db))

	first, second := gate.OverlapRequests(ctx, t, site, cakeSale(), cakeSale())

	demotest.Equal(t, "the first buyer", first.String(), `200 {"code":0,"msg":"sold"}`)
	demotest.Equal(t, "the second buyer", second.String(), `410 {"code":410,"msg":"sold out"}`)
}

func TestRefusalsUseTheEnvelope(t *testing.T) {
	ctx, site := demotest.Open(t, instantExample())

	noToken := site.Send(ctx, 0, demo.JSON("/callbacks/redeem", `{"attempt":1}`))
	if !strings.HasPrefix(noToken.String(), `400 {"code":400,"msg":"`) || !strings.Contains(noToken.Body, "missing") {
		t.Errorf("a callback without a token got %s", noToken)
	}
	demotest.Equal(t, "an unknown token", site.Send(ctx, 0, redemption("DINNER-1", 1)).Status, http.StatusNotFound)
}
