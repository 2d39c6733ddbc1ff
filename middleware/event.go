package middleware

import (
	"log/slog"
	"time"
)

// An Outcome is what became of a guarded request: one of the constants below, or the
// [Code] of its refusal, as in Outcome(CodeBusy). There are few, so it suits a metric's label.
type Outcome string

// The outcomes that are not refusals.
const (
	OutcomeRan        Outcome = "ran"         // the handler ran under the lock
	OutcomeFailedOpen Outcome = "failed_open" // it ran, but Redis did not hold the lock throughout
	OutcomeLost       Outcome = "lost"        // it ran, but the lock ended before it did
	OutcomeReplayed   Outcome = "replayed"    // a stored response was sent
	OutcomeAbandoned  Outcome = "abandoned"   // the client left, or its deadline passed, before its turn
)

// An Event reports one guarded request to the observer. See [WithObserver].
type Event struct {
	Prefix  string
	Outcome Outcome
	DryRun  bool          // the handler ran, and Outcome is what would have happened
	Waited  time.Duration // for the lock, Redis's answer included
	Held    time.Duration // from then until the name was settled
	Err     error         // why it was refused, or what went wrong with the lock; no label
}

// lap returns the time since the last lap. It reads the clock only for an observer.
func (x *exchange) lap() time.Duration {
	if x.observe == nil {
		return 0
	}
	last := x.lastLap
	x.lastLap = time.Now()
	return x.lastLap.Sub(last)
}

func (x *exchange) report(event *Event) {
	switch {
	case event.Outcome == "": // a key Func panicked
	case x.observe != nil:
		x.observe(x.client, *event)
	case x.dryRun && event.Outcome != OutcomeRan:
		x.log(slog.LevelInfo, "dupguard: dry run: the outcome would have been "+string(event.Outcome), event.Err)
	}
}

func (x *exchange) log(level slog.Level, message string, err error) {
	attrs := []slog.Attr{slog.String("prefix", x.prefix)}
	if x.id.name != "" {
		attrs = append(attrs, slog.String("name", x.id.name))
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	x.logLimit.Log(x.client, x.locks.Logger(), level, message, attrs...)
}
