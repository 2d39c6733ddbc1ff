package keyfunc

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dupguard/dupguard/internal/body"
)

// JSONField returns the string, number or boolean at a path through the objects
// of a JSON body, such as "order.id", whatever the Content-Type.
//
// It finds what encoding/json would give the handler: names match in any case,
// escapes are decoded, and 42 and "42" are alike. Null is missing, and so is any
// field of a body that doesn't start as a JSON object. A body over 1 MiB is
// copied into memory for the time of the search.
func JSONField(path string) Func {
	jsonField := newSubject("JSON field", path)
	if slices.Contains(strings.Split(path, "."), "") {
		panic(fmt.Sprintf("keyfunc: the JSON path %q has an empty name", path))
	}
	names := bytes.Split([]byte(path), []byte("."))
	notAnObject := fmt.Errorf("%w: the body is not a JSON object", jsonField.missing)

	return func(r *http.Request) (string, error) {
		text, err := body.Of(r).All()
		if err != nil {
			return "", err
		}
		f := finder{scanner: scanner{text: text}}
		if f.peek() != '{' {
			return "", notAnObject
		}
		f.find(names, make([]byte, 0, 256))
		switch {
		case !f.done():
			return "", jsonField.invalid("the body is not valid JSON")
		case f.container:
			return "", jsonField.invalid("it must be a string, a number or a boolean")
		case len(f.values) > 0 && !utf8.ValidString(f.values[0]):
			return "", jsonField.invalid("it is not valid Unicode")
		}
		return jsonField.only(f.values...)
	}
}

// A finder collects the values at one path. Names can repeat, so it reads on
// after the first.
type finder struct {
	scanner
	values    []string
	container bool // one of the values is an object or an array
}

// find searches the next value for path. Like skip, it borrows scratch.
func (f *finder) find(path [][]byte, scratch []byte) []byte {
	if len(path) == 0 {
		return f.take(scratch)
	}
	if f.peek() != '{' {
		return f.skip(scratch)
	}
	for more := f.enter('}'); more; more = f.more('}') {
		name := f.appendName(scratch)
		if bytes.EqualFold(name, path[0]) {
			scratch = f.find(path[1:], name[:0])
		} else {
			scratch = f.skip(name[:0])
		}
	}
	return scratch
}

func (f *finder) take(scratch []byte) []byte {
	switch f.peek() {
	case '{', '[':
		f.container = true
		return f.skip(scratch)
	case '"':
		scratch = f.appendString(scratch)
	case 'n':
		f.literal() // null counts as blank
	default:
		scratch = append(scratch, f.literal()...)
	}
	f.values = noteValue(f.values, scratch)
	return scratch[:0]
}
