package redislock

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Stored values, format 1. lua/format.lua is this file's twin; docs/redis-format.md describes both.
//
//	held: "dg1h" token tagLength tag (token lockerID)*
//	done: "dg1d" token tagLength tag result
const (
	heldMark = "dg1h"
	doneMark = "dg1d"

	tokenSize  = 22
	tokenEnd   = len(heldMark) + tokenSize
	tagStart   = tokenEnd + 4
	waiterSize = 2 * tokenSize
)

// A token names one holder, or one Locker.
type token [tokenSize]byte

func newToken() (t token) {
	id := uuid.New()
	base64.RawURLEncoding.Encode(t[:], id[:])
	return t
}

func (t *token) String() string { return string(t[:]) }

// A heldValue is what a holder writes: its token and tag, with nobody in line.
type heldValue string

func newHeldValue(t token, tag string) heldValue {
	var length [4]byte
	hex.Encode(length[:], []byte{byte(len(tag) >> 8), byte(len(tag))})
	return heldValue(heldMark + string(t[:]) + string(length[:]) + tag)
}

func (v heldValue) token() (t token) {
	copy(t[:], v[len(heldMark):])
	return t
}

func (v heldValue) tag() string { return string(v[tagStart:]) }

func (v heldValue) appendDone(b, result []byte) []byte {
	return append(append(append(b, doneMark...), v[len(heldMark):]...), result...)
}

// stored is a value read from Redis.
type stored struct {
	state State
	token token
	tag   string
	rest  string // the line of waiters if held, the result if done
}

func decodeValue(value string) stored {
	unknown := stored{state: Unknown}
	if len(value) < tagStart {
		return unknown
	}
	tagSize, err := strconv.ParseUint(value[tokenEnd:tagStart], 16, 16)
	tagEnd := tagStart + int(tagSize)
	if err != nil || tagEnd > len(value) {
		return unknown
	}
	s := stored{token: heldValue(value).token(), tag: value[tagStart:tagEnd], rest: value[tagEnd:]}
	switch {
	case strings.HasPrefix(value, doneMark):
		s.state = Done
	case strings.HasPrefix(value, heldMark) && len(s.rest)%waiterSize == 0:
		s.state = Held
	default:
		return unknown
	}
	return s
}

func (s stored) heldBy(t token) bool { return s.state == Held && s.token == t }

// taken describes the value to a caller whom it keeps out.
func (s stored) taken(name string) TakenError {
	taken := TakenError{Name: name, Tag: s.tag, Done: s.state == Done}
	if taken.Done && s.rest != "" {
		taken.Result = []byte(s.rest)
	}
	return taken
}
