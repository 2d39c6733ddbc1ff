package keyfunc

import (
	"io"
	"mime/multipart"
	"net/http"

	"github.com/dupguard/dupguard/internal/body"
)

// PostFormValue returns a field of a URL-encoded or multipart form in the body.
// Query parameters and files don't count. The form is left unparsed, so the
// handler can still read it in any way.
func PostFormValue(name string) Func {
	formField := newSubject("form field", name)
	return func(r *http.Request) (string, error) {
		switch m := mediaOf(r.Header["Content-Type"]); m.name {
		case formType:
			b := body.Of(r)
			if form := b.ParsedForm(); form != nil {
				return formField.only(form[name]...)
			}
			data, err := b.All()
			if err != nil {
				return "", err
			}
			return findField(string(data), name, formField)
		case formDataType:
			b := body.Of(r)
			if form := b.ParsedMultipart(); form != nil {
				return formField.only(form.Value[name]...)
			}
			value, err := findPart(multipart.NewReader(b.From(0), m.boundary), name, formField)
			// A body that broke off is the cause of whatever the parser made of it.
			if _, fault := b.Size(); fault != nil {
				return "", fault
			}
			return value, err
		}
		return "", formField.missing
	}
}

func findPart(parts *multipart.Reader, name string, s subject) (string, error) {
	const malformed = "the body is not a well-formed multipart form"
	var values []string
	for {
		part, err := parts.NextPart()
		if endOfParts(err) {
			return s.only(values...)
		}
		if err != nil {
			return "", s.invalid(malformed)
		}
		if part.FormName() != name || part.FileName() != "" {
			continue
		}
		value, err := io.ReadAll(io.LimitReader(part, body.MemoryLimit+1))
		if err != nil {
			return "", s.invalid(malformed)
		}
		if len(value) > body.MemoryLimit {
			return "", s.invalid("it is longer than 1 MiB")
		}
		values = noteValue(values, value)
	}
}

// endOfParts tells io.EOF itself from the wrapped one of a truncated body.
func endOfParts(err error) bool { return err == io.EOF } //nolint:errorlint // errors.Is would confuse them

// noteValue keeps the first two distinct values, which is all that subject.only needs.
func noteValue(values []string, value []byte) []string {
	if len(values) == 0 || len(values) == 1 && values[0] != string(value) {
		return append(values, string(value))
	}
	return values
}
