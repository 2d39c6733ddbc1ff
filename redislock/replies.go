package redislock

import (
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// errNotAsWritten leaves it to the script to find out whether the key has a line, is gone or is another's.
var errNotAsWritten = errors.New("the key is not as its holder wrote it")

// read turns the commands' results into their ops' replies.
func (c *commands) read(ops []*op, replies []reply) {
	for _, a := range c.asked {
		err := errOf(a.cmd)
		all := reply{yes: err == nil, err: err}
		switch {
		case !errors.Is(err, redis.Nil):
		case a.ifEqual:
			all = reply{err: errNotAsWritten}
		default:
			all = reply{yes: true}
		}
		for _, i := range a.positions {
			replies[i] = all
		}
		if err == nil && !a.ifEqual {
			a.readValues(ops[a.positions[0]], replies)
		}
	}
}

func (a asked) readValues(first *op, replies []reply) {
	switch cmd := a.cmd.(type) {
	case *redis.SliceCmd:
		for n, v := range cmd.Val() {
			if value, exists := v.(string); exists {
				replies[a.positions[n]] = reply{value: value}
			}
		}
	case *textCmd:
		if !first.kind.shared() {
			replies[a.positions[0]] = reply{yes: first.wrote(cmd.Val()), value: cmd.Val()}
			return
		}
		for missed := range strings.FieldsSeq(cmd.Val()) {
			n, _ := strconv.Atoi(missed) // our own script wrote it
			replies[a.positions[n-1]] = reply{}
		}
	}
}

// wrote reports whether the op's own token is in the value. Even SET can find
// it there, if something between us and Redis has sent the SET twice.
func (o *op) wrote(value string) bool {
	return (o.kind == opTake || o.kind == opSwap) && decodeValue(value).heldBy(heldValue(o.value).token())
}
