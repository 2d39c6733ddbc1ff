//go:build linux

package proof

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest"
	"github.com/dupguard/dupguard/redislock"
)

// workerEnv holds a workerConfig, and turns the test binary into a worker.
const workerEnv = "DUPGUARD_PROOF_WORKER"

type workerConfig struct {
	HistoryDir  string
	Topology    topology
	Addrs       []string
	Relays      map[string]string // by the address of the server behind each
	MinReplicas int
}

// A worker is one instance of an application.
type worker struct {
	locks   *redislock.Locker
	history *history
}

// serveAsWorker serves on the listener that it inherited, until it is killed.
func serveAsWorker(encodedConfig string) {
	var config workerConfig
	must(json.Unmarshal([]byte(encodedConfig), &config))
	options := []redislock.Option{redislock.WithTimeout(redisTimeout), redislock.WithLogger(slog.New(slog.DiscardHandler))}
	if config.MinReplicas > 0 {
		options = append(options, redislock.WithMinReplicas(config.MinReplicas))
	}
	w := &worker{locks: redislock.New(config.client(), namespace, options...), history: openHistory(config.HistoryDir)}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	must(err)
	must(http.Serve(listener, w.handler()))
}

func (c *workerConfig) client() redis.UniversalClient {
	options := &redis.UniversalOptions{Addrs: c.Addrs, IsClusterMode: c.Topology == cluster, Dialer: c.dial, ReadTimeout: time.Second}
	if c.Topology == sentinel {
		options.MasterName = redistest.PrimaryName
	}
	return redis.NewUniversalClient(options)
}

func (c *workerConfig) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if relayed, ok := c.Relays[addr]; ok {
		addr = relayed
	}
	return new(net.Dialer).DialContext(ctx, network, addr)
}

// work is what runs under the lock. It reports whether it took effect, which it
// may even after the lock is lost, as a commit under way would.
func (w *worker) work(ctx context.Context, rw http.ResponseWriter, j *job) bool {
	w.history.record(j, event{Kind: granted, Value: int64(os.Getpid())})
	if j.Fence {
		if fence, err := redislock.FromContext(ctx).Fence(ctx); err == nil {
			w.history.record(j, event{Kind: fenced, Value: fence})
		}
	}
	if j.Notify {
		rw.WriteHeader(http.StatusProcessing)
	}
	w.hold(ctx, j)

	settlement := releasing
	if j.Route == viaHandOff {
		settlement = handingOff
	} else if j.Route.keep() > 0 && !j.Fail {
		settlement = completing
	}
	w.history.record(j, event{Kind: settlement})
	return !j.Fail
}

const (
	lookEvery = 10 * time.Millisecond
	// The library ends a context this long before the lease can run out.
	leaseMargin = 50 * time.Millisecond
)

// hold lasts for the job's time or until ctx ends, and records each look that finds ctx live.
func (w *worker) hold(ctx context.Context, j *job) {
	previous, end := j.Asked, now()+j.Hold
	for {
		at := now() // before the look, so that the context was live at this time too
		if ctx.Err() != nil {
			return
		}
		// A process that wakes from a stall may look before its overdue timers have run.
		if at < j.Asked+lease || at-previous < leaseMargin {
			w.history.record(j, event{Kind: seenLive, At: at})
		}
		if at >= end {
			return
		}
		previous = at
		time.Sleep(min(lookEvery, end-at))
	}
}

func (w *worker) settled(j *job, err error) {
	if err == nil {
		w.history.record(j, event{Kind: confirmed})
	}
}
