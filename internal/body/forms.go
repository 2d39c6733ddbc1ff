package body

import (
	"errors"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
)

// forms is what the ParseForm family stores in a request.
type forms struct {
	all, post url.Values
	multipart *multipart.Form
}

func formsOf(r *http.Request) forms { return forms{r.Form, r.PostForm, r.MultipartForm} }

// lend gives r copies, because ParseMultipartForm adds to the maps it finds.
func (f forms) lend(r *http.Request) {
	r.Form, r.PostForm = maps.Clone(f.all), maps.Clone(f.post)
}

func (f forms) restore(r *http.Request) {
	f.removeNewFiles(r)
	r.Form, r.PostForm, r.MultipartForm = f.all, f.post, f.multipart
}

// removeNewFiles does for a copy what net/http does only for its own request.
func (f forms) removeNewFiles(r *http.Request) {
	if r.MultipartForm != nil && r.MultipartForm != f.multipart {
		_ = r.MultipartForm.RemoveAll() // as in net/http, nobody is left to tell
	}
}

// ParsedMultipart returns the multipart form that earlier middleware parsed,
// or nil. An empty one doesn't count: MultipartReader leaves that behind.
func (s *Scope) ParsedMultipart() *multipart.Form {
	if form := s.earlier.multipart; form != nil && len(form.Value)+len(form.File) > 0 {
		return form
	}
	return nil
}

// ParsedForm returns the fields that earlier middleware parsed, if that used up
// the body, or else nil. Bytes that were put back say more than the fields do.
func (s *Scope) ParsedForm() url.Values {
	if len(s.earlier.post) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.fill(fullWindow)
	if errors.Is(err, ErrDrained) || err == nil && s.buf.size() == 0 {
		return s.earlier.post
	}
	return nil
}
