package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const largeBody = 64 << 10

type topology struct {
	name      string
	primaries admin
	instances [2]*redislock.Locker
}

func startTopologies(e *env) []topology {
	on := func(name string, primaries admin, connect func() redis.UniversalClient) topology {
		return topology{name, primaries, [2]*redislock.Locker{e.lockerOn(connect()), e.lockerOn(connect())}}
	}
	replicated := e.Build.Start(e)
	replicated.StartReplica(e)
	cluster := e.Build.StartCluster(e, 0)
	var shards admin
	for _, node := range cluster.Nodes {
		shards = append(shards, node.Client(e))
	}
	return []topology{
		on("Standalone", e.redis, func() redis.UniversalClient { return e.server.Client(e) }),
		on("With a replica", admin{replicated.Client(e)}, func() redis.UniversalClient { return replicated.Client(e) }),
		on("Cluster", shards, func() redis.UniversalClient { return cluster.Client(e) }),
	}
}

// A use is one way to call dupguard.
type use struct {
	name string
	run  func(topology, time.Duration) (load.Result, error)
}

func uses(e *env) []use {
	var all []use
	add := func(name string, caller func(*redislock.Locker) load.Caller) {
		all = append(all, use{name, func(on topology, d time.Duration) (load.Result, error) {
			plan := withinBudget(load.Plan{Callers: e.scaled(usualCallers), Duration: d}, load.SmallResponse)
			return load.Run(plan, caller(on.instances[0]))
		}})
	}
	addRoute := func(name string, route func(*dedupe.Guard) http.Handler) {
		for _, size := range []int{load.SmallBody, largeBody} {
			add(name+", "+report.Size(size), func(locks *redislock.Locker) load.Caller {
				return load.Traffic{BodySize: size}.To(route(newGuard(locks)))
			})
		}
	}
	addRoute("Handler", func(g *dedupe.Guard) http.Handler { return g.Handler(service) })
	addRoute("Exclusive", func(g *dedupe.Guard) http.Handler {
		return g.Exclusive("order", keyfunc.Header(load.ResourceHeader))(service)
	})
	addRoute("cooldown", func(g *dedupe.Guard) http.Handler { return g.With(dedupe.WithCooldown(keep)).Handler(service) })
	addRoute("replay", func(g *dedupe.Guard) http.Handler { return g.With(dedupe.WithReplay(keep)).Handler(service) })
	add("Do", callDo)
	add("Once", callOnceEach)

	waiters := e.scaled(usualWaiters)
	return append(all, use{fmt.Sprintf("waiting, %d on one name", waiters), func(on topology, d time.Duration) (load.Result, error) {
		taken, err := waitingPair(on.instances[0], on.instances[1]).takeTurns(load.Plan{Callers: waiters, Duration: d})
		return taken.Result, err
	}})
}

func noWork(context.Context) error { return nil }

func callDo(locks *redislock.Locker) load.Caller {
	return func(ctx context.Context, index int) load.Call {
		name := "job:" + strconv.Itoa(index)
		return func() error { return locks.Do(ctx, name, redislock.LockOptions{}, noWork) }
	}
}

func callOnceEach(locks *redislock.Locker) load.Caller {
	return func(ctx context.Context, _ int) load.Call {
		id := load.NewID()
		return func() error {
			ran, err := locks.Once(ctx, id.Next(), keep, redislock.LockOptions{}, noWork)
			if err == nil && !ran {
				return errors.New("a new name counted as done")
			}
			return err
		}
	}
}

func matrix(e *env) Findings {
	table := report.Table{
		Title:   "Calls a second, by interface and deployment",
		Columns: []string{"Interface, request body"},
		Note:    fmt.Sprintf("%d callers, all first requests. The Cluster has three primaries and no replicas.", e.scaled(usualCallers)),
	}
	topologies, ways := startTopologies(e), uses(e)
	var set trials[sample]
	for _, way := range ways {
		for _, on := range topologies {
			set.add(ours+", "+way.name+", "+on.name, func(d time.Duration) (sample, error) {
				return on.primaries.measure(func() (load.Result, error) { return way.run(on, d) })
			})
		}
	}
	set.interleave(e)

	for _, on := range topologies {
		table.Columns = append(table.Columns, on.name)
	}
	for i, way := range ways {
		row := []string{way.name}
		for _, t := range set[i*len(topologies):][:len(topologies)] {
			row = append(row, report.Number(t.median(sample.Rate)))
		}
		table.Add(row...)
	}
	return Findings{Table: table}
}
