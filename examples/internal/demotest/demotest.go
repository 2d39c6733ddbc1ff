// Package demotest runs examples in tests, and makes their requests overlap for certain.
package demotest

import (
	"context"
	"testing"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/internal/redistest"
)

// Open starts the example on an embedded Redis until the test ends.
// The context ends after [demo.Patience].
func Open(t *testing.T, example demo.Example) (context.Context, *demo.Site) {
	t.Helper()
	return open(t, example, "")
}

// OpenOnServer is Open on a real server, for loads too heavy for the embedded one.
func OpenOnServer(t *testing.T, example demo.Example) (context.Context, *demo.Site) {
	t.Helper()
	return open(t, example, startServer(t))
}

func startServer(t *testing.T) (redisURL string) {
	t.Helper()
	return "redis://" + redistest.Start(t).Addr
}

func open(t *testing.T, example demo.Example, redisURL string) (context.Context, *demo.Site) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), demo.Patience)
	t.Cleanup(cancel)
	site, err := demo.Open(ctx, example, redisURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.Close)
	return ctx, site
}

// Play plays the demo on an embedded Redis, and twice on one real server.
func Play(t *testing.T, newExample func() demo.Example) {
	play := func(t *testing.T, redisURL string) {
		example := newExample()
		ctx, site := open(t, example, redisURL)
		Check(t, example.Play(ctx, site, t.Output()))
	}
	t.Run("embedded", func(t *testing.T) { play(t, "") })
	t.Run("twice on one server", func(t *testing.T) {
		redisURL := startServer(t)
		play(t, redisURL)
		play(t, redisURL)
	})
}

// Check ends the test if there is an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if err := demo.Expect(what, got, want); err != nil {
		t.Error(err)
	}
}
