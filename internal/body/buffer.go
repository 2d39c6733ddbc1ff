package body

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// MemoryLimit is the size of the longest body that stays in memory.
const MemoryLimit = 1 << 20

const (
	firstWindow = 4 << 10
	// The extra byte tells a body of exactly MemoryLimit from a longer one.
	fullWindow = MemoryLimit + 1
)

// A buffer holds the bytes read so far: the oldest in a file, the newest in a
// window in memory. Stacked guards share one once it is complete.
type buffer struct {
	window  []byte
	file    *os.File
	spilled int64 // bytes in file
	linked  bool  // the file still has a name
	users   atomic.Int32
}

var buffers = sync.Pool{New: func() any {
	return &buffer{window: make([]byte, 0, firstWindow)}
}}

func newBuffer() *buffer {
	b := buffers.Get().(*buffer)
	b.users.Store(1)
	return b
}

func (b *buffer) size() int64 { return b.spilled + int64(len(b.window)) }

// makeRoom leaves the window with spare capacity. After an error every byte is
// still readable.
func (b *buffer) makeRoom(memoryOnly bool) error {
	used := len(b.window)
	if used < cap(b.window) {
		return nil
	}
	if used >= fullWindow && !memoryOnly {
		return b.spill()
	}
	// Growing with what arrives, not to Content-Length, keeps idle uploads cheap.
	grown := 2 * used
	if used < fullWindow && grown >= MemoryLimit {
		grown = fullWindow
	}
	b.window = append(make([]byte, 0, grown), b.window...)
	return nil
}

func (b *buffer) spill() error {
	if b.file == nil {
		file, err := os.CreateTemp("", "dupguard-body-")
		if err != nil {
			return fmt.Errorf("buffering the request body: %w", err)
		}
		// With no name, the file goes even if the process is killed. Windows
		// allows that only once it is closed.
		b.file, b.linked = file, os.Remove(file.Name()) != nil
	}
	// Whole pages are cheaper to write, so the window's odd byte stays.
	if _, err := b.file.Write(b.window[:MemoryLimit]); err != nil {
		return fmt.Errorf("buffering the request body: %w", err)
	}
	b.spilled += MemoryLimit
	b.window = append(b.window[:0], b.window[MemoryLimit:]...)
	return nil
}

// readSome copies bytes from offset, which is below size, into p.
func (b *buffer) readSome(p []byte, offset int64) (int, error) {
	if offset >= b.spilled {
		return copy(p, b.window[offset-b.spilled:]), nil
	}
	n, err := b.file.ReadAt(p[:min(int64(len(p)), b.spilled-offset)], offset)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // a truncated file must not pass for the end of the body
	}
	if err != nil {
		return n, fmt.Errorf("reading the buffered request body: %w", err)
	}
	return n, nil
}

func (b *buffer) release() {
	if b.users.Add(-1) > 0 {
		return
	}
	if b.file != nil {
		_ = b.file.Close() // its content is no longer wanted
		if b.linked {
			_ = os.Remove(b.file.Name())
		}
	}
	b.window, b.file, b.spilled = b.window[:0], nil, 0
	buffers.Put(b)
}
