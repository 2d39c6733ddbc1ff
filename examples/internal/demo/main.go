// Package demo runs an example on two instances that share a Redis, and sends
// them requests. It is scaffolding: a real service needs none of it.
package demo

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Patience bounds a demo or a test, so that a fault ends it with an error.
const Patience = 2 * time.Minute

// An Example is a service and a story to play against it.
type Example struct {
	Name string
	// Start is called once for each instance.
	Start func(*Instance) http.Handler
	// Play sends requests and prints what happened. It fails if the invariant broke.
	Play func(ctx context.Context, site *Site, out io.Writer) error
	// Try is the request that -serve prints as a curl line.
	Try Request
}

// Main plays the example or, with -serve, keeps it up until interrupted.
func Main(example Example) {
	serve := flag.Bool("serve", false, "stay up on loopback instead of playing the demo")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(example, *serve); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", example.Name, err)
		os.Exit(1)
	}
}

func run(example Example, serve bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	redisURL := os.Getenv("REDIS_URL")
	site, err := Open(ctx, example, redisURL)
	if err != nil {
		return err
	}
	defer site.Close()

	if !serve {
		ctx, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		return example.Play(ctx, site, os.Stdout)
	}
	for _, instance := range site.Instances {
		fmt.Println(instance.URL)
	}
	fmt.Println(example.Try.curl(site.Instances[0].URL))
	if redisURL != "" {
		fmt.Fprintln(os.Stderr, "Redis namespace:", site.Instances[0].Namespace)
	}
	<-ctx.Done()
	return nil
}

// Latency returns a function that takes as long as a slow database would.
// Tests put a gate in its place.
func Latency(d time.Duration) func() {
	return func() { time.Sleep(d) }
}
