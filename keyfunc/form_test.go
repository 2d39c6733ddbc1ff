package keyfunc_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/dupguard/dupguard/internal/body"
	"github.com/dupguard/dupguard/keyfunc"
)

var (
	title = textPart("title", "Holiday")
	photo = filePart("photo", "a.png", "image/png", "pixels")
)

func (m message) edited(from, to string) message {
	m.body = strings.Replace(m.body, from, to, 1)
	return m
}

func mixed(boundary string, parts ...string) message {
	return multipartBody(boundary, parts...).as("multipart/mixed; boundary=" + boundary)
}

func TestMultipartIsTheSameForOneMeaning(t *testing.T) {
	m, large := multipartBody("x", title, photo), randomBytes(3*body.MemoryLimit)
	checkPairs(t, keyfunc.Content(), true, map[string][2]message{
		"boundary":        {m, multipartBody("other", title, photo)},
		"quoted boundary": {m, m.as(`Multipart/Form-Data; charset=UTF-8; boundary="x"`)},
		"field order":     {m, multipartBody("x", photo, title)},
		"outer breaks":    {m, m.edited("--x--\r\n", "--x--").edited("--x", "\r\n--x")},
		"large upload":    {upload(t, large), upload(t, large)},
		"mixed":           {mixed("x", "\r\none", "\r\ntwo"), mixed("y", "\r\none", "\r\ntwo")},
	})
}

func TestMultipartDiffers(t *testing.T) {
	m := multipartBody("x", title, photo)
	many := strings.Split(strings.Repeat(title+"|", 10_000)+title, "|")
	checkPairs(t, keyfunc.Content(), false, map[string][2]message{
		"name":            {m, m.edited(`"title"`, `"Title"`)},
		"file name":       {m, m.edited("a.png", "b.png")},
		"file's folder":   {m, m.edited("a.png", "dir/a.png")},
		"type":            {m, m.edited("image/png", "image/gif")},
		"byte":            {m, m.edited("pixels", "pixelz")},
		"part header":     {m, m.edited("\r\n\r\nHoliday", "\r\nContent-Language: en\r\n\r\nHoliday")},
		"empty file name": {m, m.edited(`"title"`, `"title"; filename=""`)},
		"order of values": {multipartBody("x", title, textPart("title", "2")), multipartBody("x", textPart("title", "2"), title)},
		"order in mixed":  {mixed("x", title, photo), mixed("x", photo, title)},
		"preamble":        {m, m.edited("--x", "hello\r\n--x")},
		"epilogue":        {m, m.edited("--x--\r\n", "--x--\r\nbye")},
		"cut in content":  {m.edited("ls\r\n--x--\r\n", ""), m.edited("s\r\n--x--\r\n", "")},
		"cut in a header": {m, m.edited("--x--\r\n", "--x\r\nA: b\r\n")},
		"wrong boundary":  {m.as("multipart/form-data; boundary=y"), m.as("multipart/form-data; boundary=z")},
		"no boundary":     {m.as("multipart/form-data"), m.edited("Holiday", "Work").as("multipart/form-data")},
		"too many parts":  {multipartBody("x", many...), multipartBody("y", many...)},
	})
}

func TestPostFormValue(t *testing.T) {
	large := strings.Repeat("x", 2*body.MemoryLimit)
	checkLookups(t, keyfunc.PostFormValue("title"), map[string]lookup{
		"URL-encoded":        {formBody("a=1&title=My+day"), "My day", nil},
		"over 1 MiB":         {formBody("a=" + large + "&title=1"), "1", nil},
		"multipart":          {multipartBody("x", photo, title, title), "Holiday", nil},
		"after a large file": {multipartBody("b", filePart("f", "f", "text/plain", large), title), "Holiday", nil},
		"in the query only":  {query("title=1").as(formType), "", keyfunc.ErrMissing},
		"not a form":         {formBody("title=1").as("text/plain"), "", keyfunc.ErrMissing},
		"a file":             {multipartBody("x", filePart("title", "f", "text/plain", "1")), "", keyfunc.ErrMissing},
		"two values":         {formBody("title=1&title=2"), "", keyfunc.ErrInvalid},
		"two parts":          {multipartBody("x", title, textPart("title", "2")), "", keyfunc.ErrInvalid},
		"huge value":         {multipartBody("b", textPart("title", large)), "", keyfunc.ErrInvalid},
		"truncated":          {multipartBody("x", title, photo).edited("--x--", ""), "", keyfunc.ErrInvalid},
	})
}

func TestParsedFormGivesTheSameKey(t *testing.T) {
	f := keyfunc.Join(keyfunc.ContentExcept("csrf"), keyfunc.PostFormValue("title"))
	for name, m := range map[string]message{
		"URL-encoded": {query: "q=1", mediaType: formType, body: "z=1&title=a+b&csrf=1&z=0&empty="},
		"multipart": multipartBody("x", photo, title, textPart("csrf", "1"), textPart("z", "1"), textPart("z", ""),
			filePart("photo", "dir/b.png", "image/png", "more"), filePart("csrf", "c", "text/plain", "2")),
	} {
		t.Run(name, func(t *testing.T) {
			want := key(t, f, m)
			for _, length := range []int64{int64(len(m.body)), -1} {
				r := m.request()
				r.ContentLength = length
				r.PostFormValue("csrf")
				if got, _, err := guarded(f, r); got != want || err != nil {
					t.Errorf("with length %d: %q, %v; want %q", length, got, err, want)
				}
			}
		})
	}
}

func TestRestoredBodyWinsOverTheParsedForm(t *testing.T) {
	m := formBody("a=1&b=2;3")
	r := m.request()
	r.PostFormValue("a")
	r.Body = m.request().Body
	if got, _, err := guarded(keyfunc.Content(), r); got != key(t, keyfunc.Content(), m) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBodyFaultsPassThrough(t *testing.T) {
	form := multipartBody("x", title, photo)
	for fault, spoil := range map[error]func(*http.Request){
		body.ErrTooLarge: func(r *http.Request) { r.Body = http.MaxBytesReader(nil, r.Body, 5) },
		body.ErrBroken: func(r *http.Request) {
			r.Body = io.NopCloser(io.MultiReader(r.Body, iotest.ErrReader(io.ErrUnexpectedEOF)))
		},
		body.ErrDrained: func(r *http.Request) {
			_, _ = r.MultipartReader()
			_, _ = io.Copy(io.Discard, r.Body)
			_ = r.ParseForm()
		},
	} {
		for _, c := range []struct {
			f       keyfunc.Func
			message message
		}{
			{keyfunc.Content(), jsonBody(order)},
			{keyfunc.Content(), formBody("title=1")},
			{keyfunc.Content(), form},
			{keyfunc.Content(), form.with("Content-Encoding", "gzip")},
			{keyfunc.PostFormValue("title"), formBody("title=1")},
			{keyfunc.PostFormValue("title"), form},
			{keyfunc.FirstOf(keyfunc.JSONField("id"), keyfunc.Anyone), jsonBody(order)},
		} {
			r := c.message.request()
			spoil(r)
			if _, err := c.f(r); !errors.Is(err, fault) || errors.Is(err, keyfunc.ErrInvalid) {
				t.Errorf("%s: got %v, want %v", c.message.mediaType, err, fault)
			}
		}
	}
}
