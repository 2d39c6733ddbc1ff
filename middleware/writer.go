package middleware

import (
	"bufio"
	"errors"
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
}

// wrap offers Hijack only where the connection has it, since handlers test for it.
func (w *writer) wrap(x *exchange, to http.ResponseWriter) http.ResponseWriter {
	w.to, w.exchange = to, x
	if x.id.replays && !x.dryRun {
		w.recording = newRecording(to.Header(), x.maxResponse)
	}
	for {
		switch inner := to.(type) {
		case http.Hijacker:
			return hijackWriter{w}
		case interface{ Unwrap() http.ResponseWriter }:
			to = inner.Unwrap()
		default:
			return w
		}
	}
}

func (w *writer) Header() http.Header { return w.to.Header() }

// Unwrap lets http.ResponseController reach deadlines and full duplex.
func (w *writer) Unwrap() http.ResponseWriter { return w.to }

func (w *writer) WriteHeader(status int) {
	switch {
	case w.status != 0 || w.hijacked:
		if status >= http.StatusInternalServerError {
			w.recording.doubt() // a recoverer or a timeout, too late to say so
		}
		w.to.WriteHeader(status)
	case status < http.StatusOK && status != http.StatusSwitchingProtocols:
		w.recording.ignoreChanges(w.to.Header(), func() { w.to.WriteHeader(status) })
	default:
		// First, since middleware outside edits the same header map as it passes.
		w.recording.begin(w, status)
		w.to.WriteHeader(status)
		w.status = status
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
			return 0, err
		}
		w.tail, p = append(w.tail[:0], w.tail[fromTail:]...), p[surplus-fromTail:]
	}
	w.tail = append(w.tail, p...)
	return size, nil
}

func (w *writer) startBody() {
	if w.status == 0 && !w.hijacked {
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
	w.startBody()
	if err := w.passTail(); err != nil {
		return err
	}
	err := http.NewResponseController(w.to).Flush()
	if errors.Is(err, http.ErrNotSupported) {
		return err
	}
	w.exchange.follow()
	return w.unlessRecording(err)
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
