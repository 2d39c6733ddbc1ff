package middleware

import (
	"errors"
	"log/slog"

	"github.com/dupguard/dupguard/internal/body"
	"github.com/dupguard/dupguard/redislock"
)

// A decision says what to send instead of running the handler. It is empty if the lock was taken.
type decision struct {
	refusal *Refusal
	replay  *response
}

// decide takes the lock or says why not. It writes nothing to the client.
func (x *exchange) decide(event *Event) decision {
	x.body.Attach(&x.request, x.maxBody)
	err := x.identify()
	// A fault of the body comes first: a Func may have mistaken it for a missing field.
	if bodyErr := x.body.HandOver(&x.request); bodyErr != nil {
		err = bodyErr
	}
	if err != nil {
		return refuse(event, x.inputRefusal(err))
	}

	x.lap()
	err = x.acquire()
	event.Waited = x.lap()
	if err == nil {
		event.Outcome = OutcomeRan
		return decision{}
	}
	if taken, ok := errors.AsType[*redislock.TakenError](err); ok {
		return x.decideTaken(event, taken)
	}
	if errors.Is(err, body.ErrBroken) {
		return refuse(event, x.inputRefusal(err))
	}
	// Even for a client that has gone: with nothing written, the server would send 200.
	d := refuse(event, x.refusal(CodeUnavailable, err))
	if !errors.Is(err, redislock.ErrUnavailable) && !errors.Is(err, redislock.ErrClosed) {
		event.Outcome = OutcomeAbandoned
	}
	return d
}

func refuse(event *Event, f *Refusal) decision {
	event.Outcome, event.Err = Outcome(f.Code), f.Err
	return decision{refusal: f}
}

func (x *exchange) decideTaken(event *Event, taken *redislock.TakenError) decision {
	switch {
	case x.id.byClientKey() && taken.Tag != "" && taken.Tag != x.id.tag:
		return refuse(event, x.refusal(CodeKeyReused, taken))
	case !taken.Done && x.resource != nil:
		return refuse(event, x.refusal(CodeBusy, taken))
	case !taken.Done:
		return refuse(event, x.refusal(CodeInProgress, taken))
	case x.dryRun && x.id.replays: // it stores no responses
		event.Outcome = OutcomeReplayed
		return decision{}
	case len(taken.Result) == 0 || x.resource != nil:
		return refuse(event, x.refusal(CodeAlreadyDone, taken))
	}

	stored, err := openResponse(taken.Result, x.id.secret)
	if err != nil {
		x.log(slog.LevelError, "dupguard: a stored response can't be replayed", err)
	} else {
		err = stored.suit(x.request.Header)
	}
	if err != nil {
		return refuse(event, x.refusal(CodeAlreadyDone, errors.Join(taken, err)))
	}
	event.Outcome = OutcomeReplayed
	return decision{replay: stored}
}
