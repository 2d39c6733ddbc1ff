package body

import "net/http"

// A reader is a Scope in its role as r.Body.
type reader Scope

func (r *reader) Read(p []byte) (int, error) {
	n, pastBuffer, err := r.readBuffered(p)
	if pastBuffer {
		// Unlocked, so that Scope.Close never waits for a slow client.
		return r.source.Read(p)
	}
	return n, err
}

func (r *reader) readBuffered(p []byte) (n int, pastBuffer bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.phase == closed:
		return 0, false, http.ErrBodyReadAfterClose
	case r.phase == keying:
		n, err = (*Scope)(r).readForKey(p, &r.offset)
		return n, false, err
	case r.buf != nil && r.offset < r.buf.size():
		n, err = r.buf.readSome(p, r.offset)
		r.offset += int64(n)
		return n, false, err
	}
	return 0, r.sourceErr == nil, r.sourceErr
}

// Close reaches the source only from the handler: a key function can't take
// the body from those who come after it.
func (r *reader) Close() error {
	r.mu.Lock()
	fromHandler := r.phase == handedOver
	r.mu.Unlock()
	if !fromHandler || r.source == nil {
		return nil
	}
	return r.source.Close()
}

func (r *reader) restartIfKeying() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phase == keying {
		r.offset = 0
	}
	return r.phase == keying
}

// share lends a complete, unread buffer to an inner guard, or returns nil. The
// inner guard may outlive this one, with a TimeoutHandler between them.
func (r *reader) share() *buffer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phase != handedOver || r.offset > 0 || r.fault != nil || r.sourceErr == nil {
		return nil
	}
	r.buf.users.Add(1)
	return r.buf
}
