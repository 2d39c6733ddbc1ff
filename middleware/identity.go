package middleware

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/dupguard/dupguard/keyfunc"
)

// identity is what a request is locked and remembered as.
// Names and digests are a stored format: see docs/redis-format.md.
type identity struct {
	name    string
	tag     string        // the fingerprint, where the name is by Idempotency-Key and so lacks it
	secret  secret        // seals the stored response
	keep    time.Duration // how long it is remembered
	replays bool
}

func (id *identity) byClientKey() bool { return id.tag != "" }

// The first half of a digest goes to Redis. The second half of a fingerprint never
// does, so it is a secret that only the same request can give again.
type (
	digest [sha256.Size]byte
	secret [sha256.Size / 2]byte
)

func digestOf(purpose string, parts ...string) digest {
	framed := append(make([]byte, 0, 256), purpose...)
	for _, part := range parts {
		framed = append(binary.AppendUvarint(framed, uint64(len(part))), part...)
	}
	return sha256.Sum256(framed)
}

func (d digest) appendPublic(to []byte) []byte {
	return base64.RawURLEncoding.AppendEncode(to, d[:len(d)/2])
}

// UserDigest returns what stands for a user in lock names, which are
// prefix:digest:request. user is the value of the Guard's user Func.
// With it, [redislock.Locker.List] finds that user's requests.
func UserDigest(user string) string { return string(appendUser(nil, user)) }

func appendUser(to []byte, user string) []byte { return digestOf("dg1u", user).appendPublic(to) }

func (x *exchange) identify() error {
	if x.resource != nil {
		return x.identifyResource()
	}
	r := &x.request
	user, err := x.value(x.user, "user")
	if err != nil {
		return err
	}
	clientKey, err := x.clientKey(r.Header)
	if err != nil {
		return err
	}
	key, err := x.value(x.key, "key")
	if err != nil {
		return err
	}

	routed := normalPath(r.URL.EscapedPath())
	fingerprint := digestOf("dg1f", user, r.Method, cmp.Or(receivedPath(r), routed), routed, key)
	id := identity{secret: secret(fingerprint[len(secret{}):])}
	request := fingerprint
	if clientKey == "" {
		id.keep, id.replays = cmp.Or(x.replayKeep, x.cooldown), x.replayKeep > 0
	} else {
		id.keep, id.replays, id.tag = x.keyKeep, true, string(fingerprint.appendPublic(nil))
		request = digestOf("dg1k", clientKey)
	}
	name := append(append(make([]byte, 0, 96), x.prefix...), ':')
	name = append(appendUser(name, user), ':')
	id.name = string(request.appendPublic(name))

	// Stacked guards on one name store one response, which the outermost will find.
	for outer := x.outer; outer != nil; outer = outer.outer {
		if outer.id.name == id.name && outer.dryRun == x.dryRun {
			id.secret = outer.id.secret
		}
	}
	x.id = id
	return nil
}

func (x *exchange) identifyResource() error {
	id, err := x.value(x.resource, "resource id")
	if err != nil {
		return err
	}
	if len(id) > maxResourceIDSize {
		return fmt.Errorf("the resource id is %w: it is longer than %d bytes", keyfunc.ErrInvalid, maxResourceIDSize)
	}
	x.id.name = x.prefix + ":" + id
	return nil
}

// value refuses a blank, which would make all the requests that lack the value one.
func (x *exchange) value(f keyfunc.Func, what string) (string, error) {
	value, err := f(&x.request)
	x.body.Rewind(&x.request)
	if err == nil && strings.TrimSpace(value) == "" {
		err = fmt.Errorf("the %s is %w", what, keyfunc.ErrMissing)
	}
	return value, err
}

// receivedPath is the path before any middleware has stripped or rewritten it.
func receivedPath(r *http.Request) string {
	target, _, _ := strings.Cut(r.RequestURI, "?")
	if !strings.HasPrefix(target, "/") { // a whole URL, as sent to a proxy
		u, err := url.ParseRequestURI(target)
		if err != nil {
			return ""
		}
		target = u.EscapedPath()
	}
	return normalPath(target)
}

// normalPath makes one of the spellings that RFC 3986 calls equivalent. A reserved
// character keeps its escape, since a,b and a%2Cb may mean different things.
func normalPath(escaped string) string {
	if !strings.Contains(escaped, "%") {
		return escaped
	}
	return pathEscape.ReplaceAllStringFunc(escaped, func(escape string) string {
		if plain, _ := url.PathUnescape(escape); url.QueryEscape(plain) == plain {
			return plain
		}
		return strings.ToUpper(escape)
	})
}

var pathEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)
