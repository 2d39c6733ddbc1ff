package body

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func failingAfter(content string, err error) io.Reader {
	return io.MultiReader(strings.NewReader(content), iotest.ErrReader(err))
}

func declaring(length int64, header string, r *http.Request) *http.Request {
	r.ContentLength = length
	r.Header.Set(header, "something")
	return r
}

// In every case the key function swallows its error, and the handler still
// reads what the original would have given.
func TestFaults(t *testing.T) {
	large := random(3 * MemoryLimit)
	const limit = 2 * MemoryLimit
	for name, c := range map[string]struct {
		request    *http.Request
		fault      error
		handlerGot string
		handlerErr error
	}{
		"declared too large": {post(large), ErrTooLarge, large, nil},
		"streamed too large": {stream(io.MultiReader(strings.NewReader(large))), ErrTooLarge, large, nil},
		"one byte too large": {stream(iotest.DataErrReader(strings.NewReader(large[:limit+1]))), ErrTooLarge, large[:limit+1], nil},
		"broken":             {stream(failingAfter("abc", io.ErrUnexpectedEOF)), ErrBroken, "abc", io.ErrUnexpectedEOF},
		"broken in the file": {stream(failingAfter(large[:limit], os.ErrDeadlineExceeded)), ErrBroken, large[:limit], os.ErrDeadlineExceeded},
		"wrapped EOF":        {stream(failingAfter("abc", fmt.Errorf("decrypting: %w", io.EOF))), ErrBroken, "abc", io.EOF},
		"closed":             {stream(iotest.ErrReader(http.ErrBodyReadAfterClose)), ErrDrained, "", http.ErrBodyReadAfterClose},
		"drained":            {declaring(9, "Accept", post("")), ErrDrained, "", nil},
		"partly drained":     {declaring(9, "Accept", post("\n")), ErrDrained, "\n", nil},
		"drained stream":     {declaring(-1, "Content-Type", post("")), ErrDrained, "", nil},
		"drained compressed": {declaring(9, "Content-Encoding", post("")), ErrDrained, "", nil},
		"empty stream":       {declaring(-1, "Accept", post("")), nil, "", nil},
		"decompressed":       {declaring(30, "Content-Encoding", post("short")), nil, "short", nil},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := buffered(t, c.request, limit); !errors.Is(err, c.fault) {
				t.Errorf("HandOver = %v, want %v", err, c.fault)
			}
			if got, err := io.ReadAll(c.request.Body); string(got) != c.handlerGot || !errors.Is(err, c.handlerErr) {
				t.Errorf("the handler got %d bytes, %v; want %d, %v", len(got), err, len(c.handlerGot), c.handlerErr)
			}
		})
	}
}

func TestDeclaredTooLargeIsRefusedUnread(t *testing.T) {
	source := strings.NewReader("12345")
	s := attach(t, stream(source), 4)
	if _, _, err := s.Small(); !errors.Is(err, ErrTooLarge) || source.Len() != 5 {
		t.Errorf("Small = %v, with %d bytes unread", err, source.Len())
	}
}

func TestOuterMaxBytesReaderIsTooLarge(t *testing.T) {
	r := post("12345")
	r.Body = http.MaxBytesReader(nil, r.Body, 4)
	if _, err := buffered(t, r, roomy); !errors.Is(err, ErrTooLarge) {
		t.Errorf("HandOver = %v", err)
	}
}

func TestTempFileFailureLosesNothing(t *testing.T) {
	setTempDir(t, t.TempDir()+"/absent")
	content := random(2 * MemoryLimit)
	r := post(content)
	if _, err := buffered(t, r, roomy); !errors.Is(err, os.ErrNotExist) || errors.Is(err, ErrBroken) {
		t.Errorf("HandOver = %v", err)
	}
	wantBody(t, r, content)
}
