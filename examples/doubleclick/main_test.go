package main

import (
	"net/http"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/demotest"
)

func instantExample() demo.Example { return newExample(&store{latency: demo.Latency(0)}) }

func TestDemo(t *testing.T) { demotest.Play(t, instantExample) }

func TestFiftyIdenticalOrdersMakeOne(t *testing.T) {
	gate := demotest.NewGate(t)
	orders := &store{latency: gate.Pass}
	ctx, site := demotest.Open(t, newExample(orders))
	request := orderRequest("alice", oneBook)

	var first demo.Reply
	var rest demo.Replies
	gate.Overlap(ctx, t, site,
		func() { first = site.Send(ctx, 0, request) },
		func() { rest = site.SendTogether(ctx, request.Times(clicks-1)) })

	demotest.Equal(t, "the first", first.Status, http.StatusCreated)
	demotest.Equal(t, "refusals", rest.Count(http.StatusConflict), clicks-1)
	late := site.Send(ctx, 1, orderRequest("alice", `{ "quantity": 1, "item": "book" }`))
	demotest.Equal(t, "a late duplicate, spelled another way", late.Status, http.StatusConflict)
	demotest.Equal(t, "orders", orders.count(), 1)
}

func TestBadOrdersAreNotRemembered(t *testing.T) {
	ctx, site := demotest.Open(t, instantExample())
	for name, request := range map[string]demo.Request{
		"no user":     demo.JSON("/orders", oneBook),
		"no quantity": orderRequest("alice", `{"item":"book"}`),
		"broken JSON": orderRequest("alice", `{"item":`),
	} {
		for instance := range site.Instances {
			demotest.Equal(t, name, site.Send(ctx, instance, request).Status, http.StatusBadRequest)
		}
	}
}
