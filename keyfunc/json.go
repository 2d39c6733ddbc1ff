package keyfunc

import (
	"crypto/sha256"
	"slices"
	"unicode/utf8"
)

// maxInlineObject is the longest encoding of an object that isn't replaced by
// its digest. Without that, sorting at every level of a deep document would
// move the same bytes again and again.
const maxInlineObject = 512

// A jsonEncoder writes JSON in a form that is the same for the same meaning.
type jsonEncoder struct {
	scanner
	// Stacks, with an entry for each member of every open object.
	starts []int
	ranks  []rank

	sorted     []byte
	spareRanks []rank
}

// addJSON adds text to the record, or adds nothing and reports false if it
// isn't JSON or has strings that decoders would merge.
func (d *digester) addJSON(text []byte) bool {
	if !utf8.Valid(text) {
		return false
	}
	e := &d.json
	e.scanner = scanner{text: text}
	record := e.appendValue(append(d.record, asJSON), d.except.paths)
	ok := e.done() && !e.loneSurrogate
	e.text = nil
	if !ok {
		record = record[:len(d.record)]
	}
	d.record = record
	return ok
}

func (e *jsonEncoder) appendValue(out []byte, except pathTree) []byte {
	switch e.peek() {
	case '{':
		return e.appendObject(out, except)
	case '[':
		out = append(out, '[')
		for more := e.enter(']'); more; more = e.more(']') {
			out = e.appendValue(out, nil)
		}
		return append(out, ']')
	case '"':
		return append(e.appendString(append(out, '"')), notUTF8)
	}
	return append(append(out, e.literal()...), ',')
}

func (e *jsonEncoder) appendObject(out []byte, except pathTree) []byte {
	begin, base := len(out), len(e.starts)
	out = append(out, '{')
	for more := e.enter('}'); more; more = e.more('}') {
		start := len(out)
		out = e.appendName(append(out, '"'))
		name := out[start+1:]
		var below pathTree
		if except != nil {
			var listed bool
			if below, listed = except[string(name)]; listed && below == nil {
				out = e.skip(out[:start])
				continue
			}
		}
		e.ranks = append(e.ranks, newRank(name, len(e.starts)-base))
		e.starts = append(e.starts, start)
		out = e.appendValue(append(out, notUTF8), below)
	}
	e.sortMembers(out, base)
	e.starts, e.ranks = e.starts[:base], e.ranks[:base]

	out = append(out, '}')
	if len(out)-begin > maxInlineObject {
		sum := sha256.Sum256(out[begin:])
		out = append(append(out[:begin], '#'), sum[:]...)
	}
	return out
}

// sortMembers reorders the members that end out, which are on the stacks from base.
func (e *jsonEncoder) sortMembers(out []byte, base int) {
	ranks := e.ranks[base:]
	if slices.IsSorted(ranks) {
		return
	}
	e.spareRanks = sortRanks(ranks, e.spareRanks)
	e.starts = append(e.starts, len(out))
	starts, sorted := e.starts[base:], e.sorted[:0]
	for _, r := range ranks {
		i := r.position()
		sorted = append(sorted, out[starts[i]:starts[i+1]]...)
	}
	copy(out[starts[0]:], sorted)
	e.sorted = sorted
}
