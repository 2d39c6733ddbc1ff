package middleware

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/dupguard/dupguard/keyfunc"
)

const (
	clientKeyHeader  = "Idempotency-Key"
	maxClientKeySize = 255
)

// clientKey returns the Idempotency-Key, or "" if there is none that the route honours.
func (c *config) clientKey(header http.Header) (key string, err error) {
	if c.keyKeep == 0 {
		return "", nil
	}
	for _, field := range header[clientKeyHeader] {
		next, err := parseClientKey(field)
		if err != nil {
			return "", err
		}
		if key != "" && next != key {
			return "", badClientKey("has two different values")
		}
		key = next
	}
	if key == "" && c.keyRequired {
		return "", fmt.Errorf("header %q is %w", clientKeyHeader, keyfunc.ErrMissing)
	}
	return key, nil
}

// parseClientKey takes the IETF draft's quoted string, and the bare key that most clients send.
func parseClientKey(field string) (string, error) {
	key := strings.Trim(field, " \t")
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", badClientKey("must be printable ASCII")
	}
	if quoted, isQuoted := strings.CutPrefix(key, `"`); isQuoted {
		var wellFormed bool
		if key, wellFormed = unquote(quoted); !wellFormed {
			return "", badClientKey("is not a well-formed quoted string")
		}
	}
	if strings.TrimSpace(key) == "" || len(key) > maxClientKeySize {
		return "", badClientKey(fmt.Sprintf("must have 1 to %d characters", maxClientKeySize))
	}
	return key, nil
}

// unquote reads an RFC 8941 string after its opening quote. Only \" and \\ are escapes.
func unquote(s string) (text string, wellFormed bool) {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			return b.String(), i == len(s)-1
		case '\\':
			if i++; i == len(s) || (s[i] != '"' && s[i] != '\\') {
				return "", false
			}
		}
		b.WriteByte(s[i])
	}
	return "", false
}

func badClientKey(why string) error {
	return fmt.Errorf("header %q is %w: it %s", clientKeyHeader, keyfunc.ErrInvalid, why)
}
