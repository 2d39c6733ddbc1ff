//go:build !race

// The race detector makes sync.Pool drop entries at random.

package keyfunc_test

import (
	"runtime"
	"testing"

	"github.com/dupguard/dupguard/keyfunc"
)

func TestAllocations(t *testing.T) {
	m := jsonBody(order).as("application/json; charset=utf-8").with("X-User-Id", "alice")
	if got := testing.AllocsPerRun(100, repeater(t, keyfunc.Header("x-user-id"), m)); got != 0 {
		t.Errorf("Header allocates %v times, want 0", got)
	}
	if got := testing.AllocsPerRun(100, repeater(t, keyfunc.Content(), m)); got != 1 {
		t.Errorf("Content allocates %v times, want 1", got)
	}
}

func TestUploadsTakeBoundedMemory(t *testing.T) {
	form := upload(t, make([]byte, 32<<20))
	for _, m := range []message{form, form.as("image/png"), form.as(jsonType)} {
		once := repeater(t, keyfunc.Content(), m)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		once()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
			t.Errorf("32 MiB of %s allocated %d bytes", m.mediaType, allocated)
		}
	}
}
