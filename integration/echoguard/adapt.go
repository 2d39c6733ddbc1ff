// Package echoguard runs a dupguard middleware in echo.
package echoguard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/dupguard/dupguard/keyfunc"
)

// A call is one request's way through Adapt.
type call struct {
	echo echo.Context
	next echo.HandlerFunc
	err  error
}

type callKey struct{}

// Adapt turns guard.Handler or guard.Exclusive(...) into echo middleware.
func Adapt(guard func(http.Handler) http.Handler) echo.MiddlewareFunc {
	guarded := guard(http.HandlerFunc(runNext))
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, w := c.Request(), c.Response()
			defer func() { c.SetRequest(r); c.SetResponse(w) }() // also for Recover, after a panic
			if err := setPathValues(c, r); err != nil {
				return echo.ErrBadRequest.WithInternal(err)
			}
			current := &call{echo: c, next: next}
			guarded.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, current)))
			return current.err
		}
	}
}

// setPathValues decodes once: echo routes on RawPath if there is one, and then leaves values escaped.
func setPathValues(c echo.Context, r *http.Request) (err error) {
	for _, name := range c.ParamNames() {
		value := c.Param(name)
		if r.URL.RawPath != "" {
			if value, err = url.PathUnescape(value); err != nil {
				return err
			}
		}
		r.SetPathValue(name, value)
	}
	return nil
}

func runNext(guarded http.ResponseWriter, r *http.Request) {
	current := r.Context().Value(callKey{}).(*call)
	c := current.echo
	w := echo.NewResponse(guarded, c.Echo())
	w.Status = c.Response().Status
	c.SetRequest(r)
	c.SetResponse(w)

	current.err = current.next(c)
	switch {
	case current.err == nil:
	case !w.Committed:
		c.Error(current.err) // now, while the guard can see the response
	case w.Status < http.StatusBadRequest:
		// Too late for the client, but it tells the guard that the body is not whole.
		guarded.WriteHeader(http.StatusInternalServerError)
	}
}

// Key makes a user or key Func from what earlier echo middleware has set.
func Key(value func(echo.Context) string) keyfunc.Func {
	return func(r *http.Request) (string, error) {
		current, adapted := r.Context().Value(callKey{}).(*call)
		if !adapted {
			return "", errors.New("echoguard: Key is used outside Adapt")
		}
		if v := value(current.echo); v != "" {
			return v, nil
		}
		return "", fmt.Errorf("the user or key is %w", keyfunc.ErrMissing)
	}
}
