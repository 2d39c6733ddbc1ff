package middleware

import (
	"bufio"
	"net"
	"net/http"
)

// tailSize is how much of a response waits for the name to be settled. Without its
// end the client can't act on it, so its next request never meets this one's lock.
const tailSize = 512

// writer is the handler's ResponseWriter. It notes the status, holds back the
// tail, and on a route that replays feeds the recording.
type writer struct {
	to        http.ResponseWriter
	exchange  *exchange
	recording *recording
	tail      []byte
	status    int
	hijacked  bool

	endedAtStart bool // the handler knew that its context had ended when it began to answer
}

// wrap offers Hijack only where the connection has it, since handlers test for it.
func (w *writer) wrap(x *exchange, to http.ResponseWriter) http.ResponseWriter {
	w.to, w.exchange = to, x
	if x.id.replays && !x.dryRun {
		w.recording = newRecording(to.Header(), x.maxResponse)
	}
	if offers[http.Hijacker](to) {
		return hijackWriter{w}
	}
	return w
}

// offers looks through wrappers as http.ResponseController does.
func offers[Ability any](w http.ResponseWriter) bool {
	for {
		if _, able := w.(Ability); able {
			return true
		}
		wrapper, wraps := w.(interface{ Unwrap() http.ResponseWriter })
		if !wraps {
			return false
		}
		w = wrapper.Unwrap()
	}
}

func (w *writer) Header() http.Header { return w.to.Header() }

// Unwrap lets http.ResponseController reach deadlines and full duplex.
func (w *writer) Unwrap() http.ResponseWriter { return w.to }

func (w *writer) WriteHeader(status int) {
	switch {
	case w.answered():
		if status >= http.StatusInternalServerError {
			w.exchange.doubted.Store(true) // a recoverer or a timeout, too late to say so
		}
		w.to.WriteHeader(status)
	case status < http.StatusOK && status != http.StatusSwitchingProtocols:
		w.recording.ignoreChanges(w.to.Header(), func() { w.to.WriteHeader(status) })
	default:
		// First, since middleware outside edits the same header map as it passes.
		w.recording.begin(w.Header(), status)
		w.to.WriteHeader(status)
		w.status, w.endedAtStart = status, w.exchange.ctx.SeenEnded()
	}
}

func (w *writer) Write(p []byte) (int, error) {
	w.startBody()
	if w.hijacked || !bodyAllowed(w.status) {
		return w.to.Write(p)
	}
	w.recording.add(p)

	size := len(p)
	if surplus := len(w.tail) + len(p) - tailSize; surplus > 0 {
		fromTail := min(surplus, len(w.tail))
		err := w.pass(w.tail[:fromTail])
		if err == nil {
			err = w.pass(p[:surplus-fromTail])
		}
		if err != nil {
			w.tail = w.tail[:0] // some of it has been sent, and must not be again
			return 0, err
		}
		w.tail, p = append(w.tail[:0], w.tail[fromTail:]...), p[surplus-fromTail:]
	}
	w.tail = append(w.tail, p...)
	return size, nil
}

func (w *writer) answered() bool { return w.status != 0 || w.hijacked }

// interrupted reports whether the handler saw its context end while it was answering.
func (w *writer) interrupted() bool {
	return w.status != 0 && !w.endedAtStart && w.exchange.ctx.SeenEnded()
}

func (w *writer) startBody() {
	if !w.answered() {
		w.WriteHeader(http.StatusOK)
	}
}

func bodyAllowed(status int) bool {
	return status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
}

func (w *writer) pass(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	_, err := w.to.Write(p)
	return w.unlessRecording(err)
}

// unlessRecording hides a client that has gone, so that the handler writes the
// rest of the response that the client's retry will want.
func (w *writer) unlessRecording(err error) error {
	if err == nil || (w.recording.intact() && !lost(w.exchange.lock.Context())) {
		return nil
	}
	w.recording.drop()
	return err
}

func (w *writer) passTail() error {
	tail := w.tail
	w.tail = w.tail[:0]
	return w.pass(tail)
}

func (w *writer) Flush() { _ = w.FlushError() }

func (w *writer) FlushError() error {
	if !w.canFlush() {
		return http.ErrNotSupported // and the handler is still free to choose a status
	}
	w.startBody()
	w.exchange.follow()
	if err := w.passTail(); err != nil {
		return err
	}
	return w.unlessRecording(http.NewResponseController(w.to).Flush())
}

type errorFlusher interface{ FlushError() error }

func (w *writer) canFlush() bool {
	if outer, stacked := w.to.(interface{ canFlush() bool }); stacked {
		return outer.canFlush()
	}
	return offers[http.Flusher](w.to) || offers[errorFlusher](w.to)
}

// finish runs once the name is settled.
func (w *writer) finish() {
	w.recording.recycle()
	w.recording = nil
	_ = w.passTail() // the client has gone, and the handler is past caring
}

type hijackWriter struct{ *writer }

func (w hijackWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := w.passTail(); err != nil {
		return nil, nil, err
	}
	conn, buffered, err := http.NewResponseController(w.to).Hijack()
	if err == nil {
		w.hijacked = true
		w.recording.drop()
		w.exchange.follow()
	}
	return conn, buffered, err
}
