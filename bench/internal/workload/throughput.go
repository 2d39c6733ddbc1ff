package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/dupguard/dupguard/bench/internal/child"
	"github.com/dupguard/dupguard/bench/internal/load"
	"github.com/dupguard/dupguard/bench/internal/report"
)

// farDelay is added each way.
const farDelay = time.Millisecond

var service = load.Service(load.SmallResponse)

func distinctRequests(callers int) func(*env, middleware) runner {
	return func(_ *env, wrap middleware) runner {
		caller := load.Traffic{}.To(wrap(service))
		return func(d time.Duration) (load.Result, error) {
			return load.Run(load.Plan{Callers: callers, Duration: d}, caller)
		}
	}
}

func distinct(e *env) Findings {
	callers := e.scaled(usualCallers)
	title := fmt.Sprintf("%d callers, distinct %d-byte JSON, ServeHTTP", callers, load.SmallBody)
	results := comparison{redisAddr: e.server.Addr, withCeiling: true, prepare: distinctRequests(callers)}.run(e)

	findings := results.findings(title)
	findings.Chart = results.chart("Requests a second: " + title)
	findings.Summary = append(findings.Summary, results.summary("Redis CPU per request in that run", sample.redisMicros, slices.Min))
	return findings
}

func overHTTP(e *env) Findings {
	callers := e.scaled(usualCallers)
	generator := child.Start(e.Scope)
	prepare := func(e *env, wrap middleware) runner {
		// Not httptest's server, which takes a shared lock twice a request.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		e.Check(err)
		server := &http.Server{Handler: wrap(service)}
		go func() { _ = server.Serve(listener) }() // If it stops early, the generator fails.
		e.Cleanup(func() { server.Close() })
		return func(d time.Duration) (load.Result, error) {
			return generator.RunOverHTTP(load.Plan{Callers: callers, Duration: d}, listener.Addr().String())
		}
	}
	return comparison{redisAddr: e.server.Addr, withCeiling: true, prepare: prepare}.run(e).
		findings(fmt.Sprintf("%d callers over HTTP, from another process", callers))
}

func duplicates(e *env) Findings {
	callers := e.scaled(usualCallers)
	prepare := func(_ *env, wrap middleware) runner {
		return func(d time.Duration) (load.Result, error) {
			return runDuplicates(load.Plan{Callers: callers, Duration: d}, wrap)
		}
	}
	return comparison{redisAddr: e.server.Addr, prepare: prepare}.run(e).
		findings(fmt.Sprintf("%d duplicates of a request running in this process", callers))
}

// runDuplicates sends the duplicates from inside the first request's handler.
func runDuplicates(plan load.Plan, wrap middleware) (result load.Result, err error) {
	first := wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err = load.Run(plan, load.Traffic{Repeat: true, WantRefusal: http.StatusConflict}.To(wrap(service)))
		service.ServeHTTP(w, r)
	}))
	firstErr := callOnce(load.Traffic{Repeat: true}.To(first))
	return result, errors.Join(err, firstErr)
}

func callOnce(caller load.Caller) error { return caller(context.Background(), 0)() }

func far(e *env, callers int) Findings {
	addr, err := child.Start(e.Scope).Relay(e.server.Addr, farDelay)
	e.Check(err)
	who := fmt.Sprint(callers, " callers")
	if callers == 1 {
		who = "One caller"
	}
	title := fmt.Sprintf("%s, Redis %s ms away", who, report.Number(pingMilliseconds(e, addr)))
	return comparison{redisAddr: addr, prepare: distinctRequests(callers)}.run(e).findings(title)
}

func pingMilliseconds(e *env, addr string) float64 {
	client := e.clientAt(addr)
	times := make([]float64, 21)
	for i := range times {
		start := time.Now()
		e.Check(client.Ping(context.Background()).Err())
		times[i] = report.Milliseconds(time.Since(start))
	}
	return quantile(0.5, times)
}
