package keyfunc

import (
	"net/http"

	"github.com/dupguard/dupguard/internal/body"
)

// The first byte of what Content digests, and the bytes that say how a query
// or a body was understood. docs/keys.md describes the format.
const (
	formatVersion = 1

	asBytes     = 'B'
	asFields    = 'F'
	asJSON      = 'J'
	asMultipart = 'M'
)

// Content returns a digest of the query and the body, by meaning: the order of
// JSON members and form fields, white space and escapes in JSON, and multipart
// boundaries don't count. The media type and the Content-Encoding,
// Content-Range and If-Match headers do.
//
// A body that doesn't parse, is compressed, or is JSON or a form over 1 MiB is
// compared byte for byte. Content fails only if the body can't be read.
func Content() Func { return ContentExcept() }

// ContentExcept is [Content] without the named query parameters, form fields,
// multipart parts and JSON members, such as a nonce or the time of the click.
// In JSON a name is a path through objects: "meta.sent_at".
//
// Names match exactly, case included. Nothing is left out of a query or a body
// that is compared byte for byte.
func ContentExcept(names ...string) Func {
	except := newExclusions(names)
	return func(r *http.Request) (string, error) {
		d := newDigester(except)
		defer d.release()

		types, encodings := r.Header["Content-Type"], r.Header["Content-Encoding"]
		m := mediaOf(types)
		d.record = appendString(append(d.record, formatVersion), m.canonical)
		d.record = appendList(d.record, types[min(1, len(types)):])
		d.record = appendList(d.record, encodings)
		d.record = appendList(d.record, r.Header["Content-Range"])
		d.record = appendList(d.record, r.Header["If-Match"])
		if !d.addFields(r.URL.RawQuery) {
			d.record = appendString(append(d.record, asBytes), r.URL.RawQuery)
		}

		b := body.Of(r)
		understood, err := d.addBody(b, m, len(encodings) > 0)
		if err != nil {
			return "", err
		}
		if understood {
			return d.sum(), nil
		}
		d.record = appendString(append(d.record, asBytes), m.boundary)
		return d.sumWith(b)
	}
}

// addBody adds the body's meaning to the record, or adds nothing and reports false.
func (d *digester) addBody(b *body.Scope, m media, compressed bool) (bool, error) {
	switch m.name {
	case formType:
		if form := b.ParsedForm(); form != nil {
			d.addParsedFields(form)
			return true, nil
		}
	case formDataType:
		if form := b.ParsedMultipart(); form != nil {
			return true, d.addParsedParts(form)
		}
	}
	if compressed {
		return false, nil
	}
	if m.boundary != "" {
		return d.addParts(b, m)
	}
	data, small, err := b.Small()
	switch {
	case small && m.isJSON():
		return d.addJSON(data), nil
	case small && m.name == formType:
		return d.addFields(string(data)), nil
	}
	return false, err
}
