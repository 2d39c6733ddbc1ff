package peer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"

	"github.com/dupguard/dupguard/bench/internal/load"
)

// A rereadBody holds what is hashed, and then gives the handler the body's part of it.
type rereadBody struct{ bytes.Buffer }

func (*rereadBody) Close() error { return nil }

// Middleware reads, hashes, locks, serves and unlocks. It pools its buffers and
// uses the raw digest as the name, so that nearly all of its cost is the peer's.
func Middleware(lock LockFunc) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler { return guard(lock, next) }
}

func guard(lock LockFunc, next http.Handler) http.Handler {
	bodies := sync.Pool{New: func() any { return new(rereadBody) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bodies.Get().(*rereadBody)
		defer bodies.Put(body)
		body.Reset()
		for _, part := range [...]string{r.Header.Get(load.UserHeader), r.Method, r.URL.Path} {
			body.WriteString(part)
			body.WriteByte(0)
		}
		prefix := body.Len()
		if _, err := body.ReadFrom(r.Body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		digest := sha256.Sum256(body.Bytes())
		body.Next(prefix)

		unlock, err := lock(r.Context(), string(digest[:]))
		switch {
		case errors.Is(err, ErrHeld):
			w.WriteHeader(http.StatusConflict)
			return
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		original := r.Body
		r.Body = body
		next.ServeHTTP(w, r)
		r.Body = original
		if err := unlock(); err != nil {
			// The status is out already; a longer body is what fails the trial.
			_, _ = w.Write([]byte(err.Error()))
		}
	})
}
