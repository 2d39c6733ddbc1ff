package keyfunc

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"

	"github.com/dupguard/dupguard/internal/body"
)

// A partDigest stands for one part, whatever the size of its name or content.
type partDigest struct{ name, content [sha256.Size]byte }

// addParts adds a multipart body to the record, or adds nothing and reports
// false if it is malformed.
func (d *digester) addParts(b *body.Scope, m media) (bool, error) {
	// The start is checked first, while it is still in memory.
	opens := opensWith(b, "--"+m.boundary)
	parts, parsed := d.digestParts(multipart.NewReader(b.From(0), m.boundary), m.name == formDataType)
	size, err := b.Size()
	if err != nil || !opens || !parsed || !closesWith(b, size, "--"+m.boundary+"--") {
		return false, err
	}
	d.addPartDigests(parts)
	return true, nil
}

func (d *digester) digestParts(reader *multipart.Reader, isForm bool) ([]partDigest, bool) {
	var parts []partDigest
	for range maxFields + 1 {
		part, err := reader.NextRawPart()
		if err != nil {
			return parts, endOfParts(err)
		}
		name := part.FormName()
		if d.except.names[name] {
			continue
		}
		if !isForm {
			name = "" // one name for all keeps them in order
		} else if name != "" && onlyNames(part.Header) {
			part.Header.Del("Content-Disposition") // as a parsed form has it
		}
		digest, err := d.digestPart(name, part.Header, part)
		if err != nil {
			return nil, false
		}
		parts = append(parts, digest)
	}
	return nil, false
}

// onlyNames reports whether a named part's disposition says nothing but its name.
func onlyNames(header textproto.MIMEHeader) bool {
	dispositions := header["Content-Disposition"]
	_, parameters, _ := mime.ParseMediaType(dispositions[0]) // it parsed to give the name
	return len(dispositions) == 1 && len(parameters) == 1
}

func (d *digester) addParsedParts(form *multipart.Form) error {
	var parts []partDigest
	for name, values := range form.Value {
		for _, value := range values {
			if !d.except.names[name] {
				// A part with no headers starts with a count of zero.
				content := append(appendCount(nil, 0), value...)
				parts = append(parts, partDigest{sha256.Sum256([]byte(name)), sha256.Sum256(content)})
			}
		}
	}
	for name, files := range form.File {
		if d.except.names[name] {
			continue
		}
		for _, file := range files {
			digest, err := d.digestFile(name, file)
			if err != nil {
				return fmt.Errorf("reading a file of the parsed form: %w", err)
			}
			parts = append(parts, digest)
		}
	}
	d.addPartDigests(parts)
	return nil
}

func (d *digester) digestFile(name string, file *multipart.FileHeader) (partDigest, error) {
	content, err := file.Open()
	if err != nil {
		return partDigest{}, err
	}
	defer content.Close()
	return d.digestPart(name, file.Header, content)
}

func (d *digester) digestPart(name string, header textproto.MIMEHeader, content io.Reader) (partDigest, error) {
	prefix := appendCount(make([]byte, 0, 160), len(header))
	for _, key := range slices.Sorted(maps.Keys(header)) {
		prefix = appendList(appendString(prefix, key), header[key])
	}
	d.begin(prefix)
	err := d.stream(content)
	return partDigest{sha256.Sum256([]byte(name)), [sha256.Size]byte(d.hash.Sum(prefix[:0]))}, err
}

func (d *digester) addPartDigests(parts []partDigest) {
	slices.SortStableFunc(parts, func(a, b partDigest) int { return bytes.Compare(a.name[:], b.name[:]) })
	d.record = append(d.record, asMultipart)
	for _, part := range parts {
		d.record = append(append(d.record, part.name[:]...), part.content[:]...)
	}
}

// The parser skips text around the outer delimiters, and takes some truncated
// bodies for whole ones. Only a few line breaks may be there.
const (
	lineBreaks    = "\r\n"
	maxLineBreaks = 4
)

func opensWith(b *body.Scope, delimiter string) bool {
	start := peek(b, 0, len(delimiter)+maxLineBreaks)
	return bytes.HasPrefix(bytes.TrimLeft(start, lineBreaks), []byte(delimiter))
}

func closesWith(b *body.Scope, size int64, delimiter string) bool {
	n := len(delimiter) + maxLineBreaks
	end := peek(b, max(0, size-int64(n)), n)
	return bytes.HasSuffix(bytes.TrimRight(end, lineBreaks), []byte(delimiter))
}

// peek returns up to n bytes from offset. A fault stays in b for the next reader.
func peek(b *body.Scope, offset int64, n int) []byte {
	data := make([]byte, n)
	n, _ = io.ReadFull(b.From(offset), data)
	return data[:n]
}
