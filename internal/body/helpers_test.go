package body

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

const roomy = 64 << 20

func random(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func post(content string) *http.Request { return stream(strings.NewReader(content)) }

// stream makes a request whose length is unknown, unless httptest can tell it.
func stream(content io.Reader) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/", content)
}

func attach(t *testing.T, r *http.Request, limit int64) *Scope {
	t.Helper()
	s := new(Scope)
	s.Attach(r, limit)
	t.Cleanup(func() { s.Close(r) })
	return s
}

// buffered attaches a Scope whose key function reads one byte, and hands over.
func buffered(t *testing.T, r *http.Request, limit int64) (*Scope, error) {
	t.Helper()
	s := attach(t, r, limit)
	_, _ = r.Body.Read(make([]byte, 1))
	s.Rewind(r)
	return s, s.HandOver(r)
}

func mustBuffer(t *testing.T, r *http.Request) *Scope {
	t.Helper()
	s, err := buffered(t, r, roomy)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantBody(t *testing.T, r *http.Request, want string) {
	t.Helper()
	if got, err := io.ReadAll(r.Body); string(got) != want || err != nil {
		t.Fatalf("read %d bytes (%.20q), %v; want %d (%.20q)", len(got), got, err, len(want), want)
	}
}

func setTempDir(t *testing.T, dir string) {
	t.Helper()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

// ownTempDir redirects temporary files, and returns a count of them.
func ownTempDir(t *testing.T) func() int {
	t.Helper()
	dir := t.TempDir()
	setTempDir(t, dir)
	return func() int {
		files, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		return len(files)
	}
}
