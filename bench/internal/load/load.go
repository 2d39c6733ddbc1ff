package load

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Plan says how hard to call. A run ends at whichever limit comes first, and
// zero means no such limit; every caller calls at least once.
type Plan struct {
	Callers   int
	Duration  time.Duration
	CallsEach int
}

// A Call is one operation, repeated by one goroutine.
type Call func() error

// A Caller prepares the Call of the goroutine with the given index, before the
// clock starts. The context is that goroutine's own, and can end, as a server's can.
type Caller func(ctx context.Context, index int) Call

// A Result is what a run did, and what the whole process allocated meanwhile.
type Result struct {
	Calls          int64
	Elapsed        time.Duration
	Allocations    uint64
	AllocatedBytes uint64
}

// Rate returns calls a second.
func (r Result) Rate() float64 { return float64(r.Calls) / r.Elapsed.Seconds() }

// Run carries out the plan, and stops at the first error.
func Run(plan Plan, caller Caller) (Result, error) {
	var (
		callers sync.WaitGroup
		calls   atomic.Int64
		stopped atomic.Bool
		start   = make(chan struct{})
		errs    = make(chan error, plan.Callers)
	)
	for index := range plan.Callers {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		call := caller(ctx, index)
		callers.Go(func() {
			<-start
			made := 0
			for made == 0 || made != plan.CallsEach && !stopped.Load() {
				if err := call(); err != nil {
					errs <- err
					stopped.Store(true)
					return
				}
				made++
			}
			calls.Add(int64(made))
		})
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if plan.Duration > 0 {
		defer time.AfterFunc(plan.Duration, func() { stopped.Store(true) }).Stop()
	}
	began := time.Now()
	close(start)
	callers.Wait()
	elapsed := time.Since(began)
	runtime.ReadMemStats(&after)

	close(errs)
	return Result{calls.Load(), elapsed, after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc}, <-errs
}
