// Package ginguard runs a dupguard middleware in gin.
package ginguard

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/dupguard/dupguard/keyfunc"
)

// A call is one request's way through Adapt.
type call struct {
	gin *gin.Context
	ran bool
}

type callKey struct{}

// Adapt turns guard.Handler or guard.Exclusive(...) into gin middleware.
func Adapt(guard func(http.Handler) http.Handler) gin.HandlerFunc {
	guarded := guard(http.HandlerFunc(runChain))
	return func(c *gin.Context) {
		r, w := c.Request, c.Writer
		defer func() { c.Request, c.Writer = r, w }() // also for Recovery, after a panic
		for _, param := range c.Params {
			r.SetPathValue(param.Key, param.Value)
		}
		current := &call{gin: c}
		guarded.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, current)))
		if !current.ran {
			c.Abort()
		}
	}
}

func runChain(guarded http.ResponseWriter, r *http.Request) {
	current := r.Context().Value(callKey{}).(*call)
	current.ran = true
	c := current.gin
	w := &writer{ResponseWriter: c.Writer, guarded: guarded, ctx: r.Context(), size: unwritten}
	c.Request, c.Writer = r, w
	earlierErrors := len(c.Errors)
	c.Next()

	// An error left for outer middleware to render, or one that broke the body off, is no success.
	if len(c.Errors) > earlierErrors && w.Status() == http.StatusOK && (!w.Written() || c.IsAborted()) {
		w.WriteHeader(http.StatusInternalServerError)
	}
	// Silence stays silence, which the guard doesn't remember once the context has ended.
	if w.Status() != http.StatusOK {
		w.begin()
	}
}

// Key makes a user or key Func from what earlier gin middleware has set.
func Key(value func(*gin.Context) string) keyfunc.Func {
	return func(r *http.Request) (string, error) {
		current, adapted := r.Context().Value(callKey{}).(*call)
		if !adapted {
			return "", errors.New("ginguard: Key is used outside Adapt")
		}
		if v := value(current.gin); v != "" {
			return v, nil
		}
		return "", fmt.Errorf("the user or key is %w", keyfunc.ErrMissing)
	}
}
