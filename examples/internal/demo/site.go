package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/redislock"
)

// redisTimeout is generous because an embedded Redis shares its CPUs with the load.
const redisTimeout = 10 * time.Second

// A Site is two instances of one service.
type Site struct {
	Instances [2]*Instance

	client   *http.Client
	cleanUps []func()
}

// An Instance stands for one process: it has its own client, Locker and port.
type Instance struct {
	URL       string // set once Example.Start has returned
	Namespace string
	Redis     *redis.Client
	Locks     *redislock.Locker

	running context.Context
	workers sync.WaitGroup
}

// Go runs a worker, whose context ends when the site closes.
func (i *Instance) Go(worker func(context.Context)) {
	i.workers.Go(func() { worker(i.running) })
}

// Open starts the example on loopback. With no URL it embeds a Redis.
func Open(ctx context.Context, example Example, redisURL string) (*Site, error) {
	site := &Site{client: newClient()}
	if err := site.start(ctx, example, redisURL); err != nil {
		site.Close()
		return nil, err
	}
	return site, nil
}

// Close stops everything, in the reverse order of starting.
func (s *Site) Close() {
	s.client.CloseIdleConnections()
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		cleanUp()
	}
}

func (s *Site) start(ctx context.Context, example Example, redisURL string) error {
	if redisURL == "" {
		embedded, err := miniredis.Run()
		if err != nil {
			return fmt.Errorf("starting the embedded Redis: %w", err)
		}
		embedded.ClockTTL(true)
		s.cleanUps = append(s.cleanUps, embedded.Close)
		redisURL = "redis://" + embedded.Addr()
	}
	// The stores start empty, so a run must not meet what Redis remembers of the last.
	namespace := example.Name + "-" + rand.Text()[:8]
	for n := range s.Instances {
		client, err := s.connect(ctx, redisURL)
		if err != nil {
			return err
		}
		s.Instances[n] = s.startInstance(example, client, namespace)
	}
	return nil
}

func (s *Site) connect(ctx context.Context, redisURL string) (*redis.Client, error) {
	options, err := redis.ParseURL(redisURL)
	if err != nil { // it may quote the password
		return nil, errors.New("REDIS_URL must look like redis://[user:password@]host:port[/db]")
	}
	client := redis.NewClient(options)
	s.cleanUps = append(s.cleanUps, func() { _ = client.Close() })
	if err := client.Ping(ctx).Err(); err != nil {
		return nil, fmt.Errorf("reaching Redis at %s: %w", options.Addr, err)
	}
	return client, nil
}

func (s *Site) startInstance(example Example, client *redis.Client, namespace string) *Instance {
	running, stopWorkers := context.WithCancel(context.Background())
	instance := &Instance{
		Namespace: namespace,
		Redis:     client,
		Locks:     redislock.New(client, namespace, redislock.WithTimeout(redisTimeout)),
		running:   running,
	}
	server := httptest.NewServer(example.Start(instance))
	instance.URL = server.URL
	s.cleanUps = append(s.cleanUps, func() {
		server.Close()
		stopWorkers()
		instance.workers.Wait()
		_ = instance.Locks.Close()
	})
	return instance
}
