package keyfunc

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
)

// PathValue returns a wildcard of the matched route, decoded exactly once under
// chi and [http.ServeMux] alike. The guard must come after routing: in chi's
// With or Group, or around the handler that a ServeMux is given.
func PathValue(name string) Func {
	parameter := newSubject("path parameter", name)
	return func(r *http.Request) (string, error) {
		value := r.PathValue(name)
		if value == "" {
			value = chi.URLParam(r, name) // a test may fill in only chi's context
		}
		if strings.Contains(value, "%") && setByChi(r, name, value) && cutFromRawPath(r.URL, value) {
			var err error
			if value, err = url.PathUnescape(value); err != nil {
				return "", parameter.invalid("it has a malformed percent escape")
			}
		}
		return parameter.only(value)
	}
}

// setByChi tells chi's values from those of a ServeMux, which always decodes.
func setByChi(r *http.Request, name, value string) bool {
	route := chi.RouteContext(r.Context())
	if route == nil || route.URLParam(name) != value {
		return false
	}
	// The innermost router sets r.Pattern, and its wildcards hide outer ones.
	inPattern := strings.Contains(r.Pattern, "{"+name+"}") || strings.Contains(r.Pattern, "{"+name+"...}")
	return !inPattern || r.Pattern == route.RoutePattern()
}

// cutFromRawPath reports whether chi left value escaped. It routes on RawPath
// when there is one, unless middleware such as StripSlashes gives it Path.
func cutFromRawPath(u *url.URL, value string) bool {
	if u.RawPath == "" {
		return false
	}
	return strings.Contains(u.RawPath+"/", "/"+value+"/") || !strings.Contains(u.Path, value)
}
