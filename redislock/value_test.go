package redislock

import (
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// Later releases must read these. Add to them; never change them.
func TestFormat1IsPinned(t *testing.T) {
	const owner, waiter = "0123456789abcdefghijkl", "ABCDEFGHIJKLMNOPQRSTUVabcdefghijklmnopqrstuv"
	tok := token([]byte(owner))
	held := newHeldValue(tok, "a tag of 17 bytes")
	for _, c := range []struct {
		written, golden string
		want            stored
	}{
		{string(newHeldValue(tok, "")), "dg1h" + owner + "0000", stored{Held, tok, "", ""}},
		{string(held) + waiter, "dg1h" + owner + "0011a tag of 17 bytes" + waiter, stored{Held, tok, held.tag(), waiter}},
		{string(held.appendDone(nil, []byte("\x00result"))), "dg1d" + owner + "0011a tag of 17 bytes\x00result", stored{Done, tok, held.tag(), "\x00result"}},
	} {
		if got := decodeValue(c.golden); c.written != c.golden || got != c.want {
			t.Errorf("%q is written as %q and read as %+v", c.golden, c.written, got)
		}
	}

	const ticket = "dg1t" + owner + "b3JkZXI6NDI"
	name, read, err := decodeTicket(ticket)
	if written := encodeTicket("order:42", tok); written != ticket || name != "order:42" || read != tok || err != nil {
		t.Errorf("the ticket is written as %q and read as %q, %s, %v", written, name, read, err)
	}
	for _, bad := range []string{"", "dg1t", ticket[1:], ticket + "!", "dg1t" + owner} {
		if _, _, err := decodeTicket(bad); err == nil {
			t.Errorf("%q passes for a ticket", bad)
		}
	}
}

// Go and Lua each read values, and must agree on which are held.
func FuzzGoAndLuaReadAValueAlike(f *testing.F) {
	held := string(newHeldValue(newToken(), "tag"))
	for _, seed := range []string{
		"", "1", held, held[:29], held + "x", held + strings.Repeat("w", waiterSize), doneMark + held[len(heldMark):] + "r",
		held[:tokenEnd] + "+003tag", held[:tokenEnd] + "0x03tag", held[:tokenEnd] + "000Atententent", held[:tokenEnd] + "ffff",
	} {
		f.Add(seed)
	}
	client := redis.NewClient(&redis.Options{Addr: miniredis.RunT(f).Addr()})
	f.Cleanup(func() { _ = client.Close() })
	f.Fuzz(func(t *testing.T, value string) {
		want := ""
		if s := decodeValue(value); s.state == Held {
			want = s.token.String() + s.rest
		}
		got, err := client.Eval(t.Context(), formatLua+"local t, line = held(ARGV[1]) return t and t .. line or ''", nil, value).Text()
		if err != nil || got != want {
			t.Fatalf("in %q Lua finds %q (%v), and Go %q", value, got, err, want)
		}
	})
}

func TestSmallResultDoesNotKeepALargeOnesMemory(t *testing.T) {
	held := newHeldValue(newToken(), "")
	for range 10 { // the pool doesn't always hand back the last one
		newDoneValue(held, make([]byte, 1<<20)).recycle()
		if size := cap(newDoneValue(held, nil).bytes); size > 2*len(held) {
			t.Fatalf("%d bytes keep %d", len(held), size)
		}
	}
}
