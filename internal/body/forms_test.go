package body

import (
	"errors"
	"io"
	"net/http"
	"testing"
)

const formData = "--x\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n" +
	"--x\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\ncontent\r\n--x--\r\n"

func multipartPost() *http.Request {
	r := post(formData)
	r.Header.Set("Content-Type", "multipart/form-data; boundary=x")
	return r
}

// parseToDisk leaves one temporary file.
func parseToDisk(t *testing.T, r *http.Request) {
	t.Helper()
	if err := r.ParseMultipartForm(0); err != nil {
		t.Fatal(err)
	}
}

func TestFormsParsedOnOurCopyAreUndone(t *testing.T) {
	files := ownTempDir(t)
	r := multipartPost()
	if err := r.ParseForm(); err != nil { // makes the maps, but leaves a multipart body
		t.Fatal(err)
	}
	s := attach(t, r, roomy)
	parseToDisk(t, r)
	if s.Rewind(r); files() != 0 {
		t.Error("the key function's file is still there")
	}
	if err := s.HandOver(r); err != nil {
		t.Fatal(err)
	}
	parseToDisk(t, r)
	if len(r.PostForm["a"]) != 1 || files() != 1 {
		t.Errorf("the handler parsed %v and %d files", r.PostForm, files())
	}
	if s.Close(r); files() != 0 {
		t.Error("the handler's file is still there")
	}
}

func TestFilesOfOuterMiddlewareStay(t *testing.T) {
	files := ownTempDir(t)
	r := multipartPost()
	parseToDisk(t, r)
	s := attach(t, r, roomy)
	s.Rewind(r)
	if s.Close(r); files() != 1 || s.ParsedMultipart() != r.MultipartForm {
		t.Errorf("%d files are left", files())
	}
}

func TestParsedFormExcusesTheDrainedBodyUntilItIsRead(t *testing.T) {
	for _, wantErr := range []error{nil, ErrDrained} {
		r := post("a=1")
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.PostFormValue("a")
		s := attach(t, r, roomy)
		if form := s.ParsedForm(); form.Get("a") != "1" {
			t.Errorf("ParsedForm = %v", form)
		}
		if wantErr != nil {
			_, _ = io.ReadAll(r.Body)
		}
		if err := s.HandOver(r); !errors.Is(err, wantErr) {
			t.Errorf("HandOver = %v, want %v", err, wantErr)
		}
	}
}
