package body

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

func TestEveryReaderGetsEveryByte(t *testing.T) {
	for _, size := range []int{0, 1, firstWindow, MemoryLimit, MemoryLimit + 1, 3*MemoryLimit + 7} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			content := random(size)
			r := stream(iotest.HalfReader(strings.NewReader(content)))
			s := attach(t, r, int64(size))

			_, _ = io.CopyN(io.Discard, r.Body, int64(size/2))
			r.Body.Close()
			r.Body = http.NoBody
			s.Rewind(r)
			wantBody(t, r, content)
			s.Rewind(r)

			if _, small, _ := s.Small(); small != (size <= MemoryLimit) || small != (s.buf.file == nil) {
				t.Errorf("small = %t, file = %v", small, s.buf.file)
			}
			if all, err := s.All(); string(all) != content || err != nil {
				t.Errorf("All gave %d bytes, %v", len(all), err)
			}
			if err := s.HandOver(r); err != nil {
				t.Fatal(err)
			}
			wantBody(t, r, content)
		})
	}
}

func TestUnreadBodyIsLeftAlone(t *testing.T) {
	r := post("past the limit")
	original := r.Body
	s := attach(t, r, 1)
	s.Rewind(r)
	if err := s.HandOver(r); err != nil || r.Body != original {
		t.Fatalf("HandOver = %v and left a %T", err, r.Body)
	}
	wantBody(t, r, "past the limit")
}

func TestNilBodyIsEmpty(t *testing.T) {
	r := &http.Request{}
	mustBuffer(t, r)
	wantBody(t, r, "")
	if err := r.Body.Close(); err != nil {
		t.Error(err)
	}
}

type closeCounter struct {
	io.Reader
	closes int
}

func (c *closeCounter) Close() error {
	c.closes++
	return nil
}

func TestOnlyTheHandlerClosesTheSource(t *testing.T) {
	source := &closeCounter{Reader: strings.NewReader("abc")}
	r := stream(source)
	s := attach(t, r, roomy)
	wantBody(t, r, "abc")
	r.Body.Close()
	if err := s.HandOver(r); err != nil || source.closes != 0 {
		t.Fatalf("HandOver = %v after %d closes", err, source.closes)
	}
	if r.Body.Close(); source.closes != 1 {
		t.Errorf("the handler's Close arrived %d times", source.closes)
	}
}

func TestCloseRemovesTheFile(t *testing.T) {
	files := ownTempDir(t)
	r := post(random(2 * MemoryLimit))
	s := mustBuffer(t, r)
	file := s.buf.file
	s.Close(r)
	if _, err := file.Stat(); err == nil || files() != 0 {
		t.Errorf("Stat = %v, with %d files left", err, files())
	}
}

func TestLateReadsNeverSeeAnotherRequest(t *testing.T) {
	var late sync.WaitGroup
	for i := range 200 {
		content := strings.Repeat(fmt.Sprint(i, ","), 500)
		r := post(content)
		s := mustBuffer(t, r)
		late.Go(func() {
			got, err := io.ReadAll(iotest.OneByteReader(r.Body))
			whole := err == nil && string(got) == content
			if !whole && (!errors.Is(err, http.ErrBodyReadAfterClose) || !strings.HasPrefix(content, string(got))) {
				t.Errorf("request %d read %.20q, %v", i, got, err)
			}
		})
		s.Close(r)
	}
	late.Wait()
}

func TestInnerGuardSharesAndOutlivesTheOuterBuffer(t *testing.T) {
	content := random(2 * MemoryLimit)
	r := post(content)
	outer := mustBuffer(t, r)
	innerRequest := *r
	if inner := mustBuffer(t, &innerRequest); inner.buf != outer.buf {
		t.Error("the inner guard made its own copy")
	}
	outer.Close(r)
	mustBuffer(t, post("another request"))
	wantBody(t, &innerRequest, content)
}

func TestInnerGuardKeepsItsOwnLimit(t *testing.T) {
	r := stream(io.MultiReader(strings.NewReader("12345")))
	mustBuffer(t, r)
	if _, err := buffered(t, r, 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("HandOver = %v", err)
	}
	wantBody(t, r, "12345")
}

func TestInnerGuardSeesWhatMiddlewareBetweenDid(t *testing.T) {
	t.Run("wrapped", func(t *testing.T) {
		r := post("abc")
		mustBuffer(t, r)
		r.Body = io.NopCloser(io.MultiReader(r.Body, strings.NewReader("def")))
		mustBuffer(t, r)
		wantBody(t, r, "abcdef")
	})
	t.Run("drained", func(t *testing.T) {
		r := post("abc")
		mustBuffer(t, r)
		wantBody(t, r, "abc")
		if _, err := buffered(t, r, roomy); !errors.Is(err, ErrDrained) {
			t.Errorf("HandOver = %v", err)
		}
	})
}

func TestWithNoGuardTheBodyStaysInMemory(t *testing.T) {
	setTempDir(t, os.DevNull)
	content := random(3 * MemoryLimit)
	r := post(content)
	for range 2 {
		if size, err := Of(r).Size(); size != int64(len(content)) || err != nil {
			t.Fatalf("Size = %d, %v", size, err)
		}
		wantBody(t, r, content)
	}
}

func TestWithNoGuardAnUnreadBodyIsLeftAlone(t *testing.T) {
	r := post("abc")
	original := r.Body
	_, err := Call(r, func(*http.Request) (string, error) { return "key", nil })
	if err != nil || r.Body != original {
		t.Errorf("Call = %v and left a %T", err, r.Body)
	}
}
