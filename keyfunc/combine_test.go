package keyfunc_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/dupguard/dupguard/keyfunc"
)

func blank(*http.Request) (string, error) { return " ", nil }

func TestJoin(t *testing.T) {
	checkLookups(t, keyfunc.Join(keyfunc.Query("a"), keyfunc.Query("b")), map[string]lookup{
		"plain":           {query("a=1&b=2"), "1:2", nil},
		"colon in first":  {query("a=1:2&b=3"), "1%3A2:3", nil},
		"colon in second": {query("a=1&b=2:3"), "1:2%3A3", nil},
		"escapes":         {query("a=%253A&b=x+%C3%A9"), "%253A:x+%C3%A9", nil},
		"one missing":     {query("a=1"), "", keyfunc.ErrMissing},
	})
	checkLookups(t, keyfunc.Join(keyfunc.Anyone, blank), map[string]lookup{
		"a user's blank": {message{}, "", keyfunc.ErrMissing},
	})
}

func TestFirstOf(t *testing.T) {
	checkLookups(t, keyfunc.FirstOf(keyfunc.JSONField("id"), blank, keyfunc.PostFormValue("id")), map[string]lookup{
		"first":         {jsonBody(`{"id":"a:b"}`), "0:a:b", nil},
		"last":          {formBody("id=a:b"), "2:a:b", nil},
		"none":          {jsonBody(`{}`), "", keyfunc.ErrMissing},
		"invalid stops": {formBody(`{&id=1`), "", keyfunc.ErrInvalid},
	})
}

func TestFuncsDoNotDisturbOneAnother(t *testing.T) {
	steal := func(r *http.Request) (string, error) {
		data, err := io.ReadAll(io.LimitReader(r.Body, 3))
		r.Body.Close()
		r.Body = http.NoBody
		return string(data), err
	}
	parse := func(r *http.Request) (string, error) { return r.PostFormValue("a"), nil }
	giveUp := func(r *http.Request) (string, error) {
		_, err := steal(r)
		return "", err
	}
	f := keyfunc.Join(steal, parse, keyfunc.FirstOf(giveUp, steal), keyfunc.PostFormValue("b"), steal)
	const want = "a%3D1:1:1%3Aa%3D1:2:a%3D1"
	m := formBody("a=1&b=2")
	if got := key(t, f, m); got != want {
		t.Errorf("under a guard: %q", got)
	}

	r := m.request()
	if got, err := f(r); got != want || err != nil {
		t.Errorf("with no guard: %q, %v", got, err)
	}
	if got := r.PostFormValue("b"); got != "2" {
		t.Errorf("with no guard, the handler parsed %q", got)
	}
}
