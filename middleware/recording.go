package middleware

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A recording collects what the handler sends, for replay.
// Its methods do nothing on nil, which is what routes without replay have.
type recording struct {
	response
	limit int64
	outer http.Header // what middleware outside has set; it will do so again on a replay

	values   []string // the fields' values, end to end
	trailers []string // the names that the handler announced
	length   string   // its Content-Length
	dropped  bool     // it is known not to be whole
}

var recordings = sync.Pool{New: func() any { return new(recording) }}

func newRecording(header http.Header, limit int64) *recording {
	r := recordings.Get().(*recording)
	r.limit = limit
	if len(header) > 0 {
		r.outer = header.Clone()
	}
	return r
}

func (r *recording) recycle() {
	if r == nil {
		return
	}
	clear(r.fields)
	clear(r.values)
	*r = recording{response: response{fields: r.fields[:0], body: r.body[:0]}, values: r.values[:0]}
	recordings.Put(r)
}

func (r *recording) intact() bool { return r != nil && !r.dropped }

func (r *recording) drop() {
	if r != nil {
		r.dropped = true
	}
}

// ignoreChanges counts what send does to the header as outer middleware's doing.
func (r *recording) ignoreChanges(header http.Header, send func()) {
	if r == nil {
		send()
		return
	}
	before := header.Clone()
	send()
	for name, values := range header {
		if !slices.Equal(values, before[name]) {
			if r.outer == nil {
				r.outer = http.Header{}
			}
			r.outer[name] = slices.Clone(values)
		}
	}
}

func (r *recording) begin(header http.Header, status int) {
	if r == nil {
		return
	}
	r.status, r.length = status, header.Get("Content-Length")
	for _, names := range header["Trailer"] {
		for name := range strings.SplitSeq(names, ",") {
			r.trailers = append(r.trailers, http.CanonicalHeaderKey(strings.TrimSpace(name)))
		}
	}
	for name, values := range header {
		if !strings.HasPrefix(name, http.TrailerPrefix) {
			r.addField(name, values)
		}
	}
}

// addField keeps what the handler added to or put in place of outer middleware's values.
func (r *recording) addField(name string, values []string) {
	outer, shared := r.outer[name]
	appended := shared && len(values) >= len(outer) && slices.Equal(values[:len(outer)], outer)
	if appended {
		values = values[len(outer):]
	}
	if replayable(name) && (!appended || len(values) > 0) {
		r.values = append(r.values, values...)
		r.fields = append(r.fields, field{name, r.values[len(r.values)-len(values):], appended})
	}
}

// A cookie is a credential, and the rest belong to the first request's connection.
var neverReplayed = []string{"Set-Cookie", "Connection", "Keep-Alive", "Transfer-Encoding", "Upgrade"}

func replayable(name string) bool {
	name = strings.TrimPrefix(name, http.TrailerPrefix)
	return !slices.ContainsFunc(neverReplayed, func(never string) bool { return strings.EqualFold(never, name) })
}

func (r *recording) add(p []byte) {
	switch {
	case !r.intact():
	case int64(len(r.body)+len(p)) > r.limit:
		r.drop()
	default:
		r.body = append(r.body, p...)
	}
}

// seal returns the stored form, valid until recycle, or nil unless the response is whole.
func (r *recording) seal(w *writer, key secret) []byte {
	if r.status == 0 {
		r.begin(w.Header(), http.StatusOK)
	}
	if !r.whole(w) {
		return nil
	}
	for name, values := range w.Header() {
		if slices.Contains(r.trailers, name) {
			r.addField(http.TrailerPrefix+name, values)
		} else if strings.HasPrefix(name, http.TrailerPrefix) {
			r.addField(name, values)
		}
	}
	sealed := r.response.seal(key)
	if sealed != nil {
		r.body = sealed // keep the larger buffer
	}
	return sealed
}

func (r *recording) whole(w *writer) bool {
	switch {
	case r.dropped || r.status < http.StatusOK:
		return false
	case !bodyAllowed(r.status):
		return true
	case r.length != "" && w.exchange.request.Method != http.MethodHead:
		return r.length == strconv.Itoa(len(r.body))
	}
	return !w.exchange.doubted.Load()
}
