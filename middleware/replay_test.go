package middleware

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"strconv"
	"testing"
)

func TestAccepts(t *testing.T) {
	for header, want := range map[string]bool{
		"":               false,
		"br":             false,
		"br, GZIP":       true,
		"gzip;q=0.5":     true,
		"gzip ; Q=0.000": false,
		"*":              true,
		"*;q=0":          false,
		"*, gzip;q=0":    false,
		"gzip, *;q=0":    true,
	} {
		if got := accepts(http.Header{"Accept-Encoding": {header}}, "gzip"); got != want {
			t.Errorf("%q accepts gzip = %v, want %v", header, got, want)
		}
	}
}

func TestOnlySoundGzipIsUnpacked(t *testing.T) {
	pack := func(size int) []byte {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(make([]byte, size))
		w.Close()
		return packed.Bytes()
	}
	small := pack(100)
	for name, c := range map[string]struct {
		coding string
		body   []byte
		want   error
	}{
		"sound":        {"gzip", small, nil},
		"cut short":    {"gzip", small[:len(small)-1], errEncoding},
		"not gzip":     {"gzip", []byte("plain"), errEncoding},
		"packed twice": {"gzip, gzip", small, errEncoding},
		"too large":    {"gzip", pack(largestResponse + 1), errEncoding},
	} {
		r := response{body: c.body, fields: []field{
			{name: "Content-Encoding", values: []string{c.coding}},
			{name: "Content-Length", values: []string{strconv.Itoa(len(c.body))}},
		}}
		if err := r.suit(nil); !errors.Is(err, c.want) || (err == nil && (len(r.body) != 100 || len(r.fields) > 0)) {
			t.Errorf("%s: got %d bytes with %v (error: %v), want the error %v", name, len(r.body), r.fields, err, c.want)
		}
	}
}
