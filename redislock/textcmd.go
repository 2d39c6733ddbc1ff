package redislock

import (
	"errors"

	"github.com/redis/go-redis/v9"
)

// A textCmd keeps Redis's own answer. No error, or redis.Nil, can mean yes, and a
// client's hook may leave either on a command that it skipped, or copy a pipeline's
// first error to all its commands.
type textCmd struct {
	redis.StringCmd
	answered bool
}

// noAnswerYet is a command's value until the client has read Redis's answer.
const noAnswerYet = "dg1 unanswered"

var errUnanswered = errors.New("a hook returned without Redis's answer")

// SetErr accepts a failure at any time, and anything else only once after each read.
func (c *textCmd) SetErr(err error) {
	switch {
	case err != nil && !errors.Is(err, redis.Nil):
		c.SetVal(noAnswerYet) // the cluster client may follow a redirect, and read again
		c.answered = false
	case c.answered || c.Val() == noAnswerYet:
		return
	default:
		c.answered = true
	}
	c.StringCmd.SetErr(err)
}

// errOf is the command's error, or errUnanswered if it has neither that nor an answer.
func errOf(cmd redis.Cmder) error {
	if text, isText := cmd.(*textCmd); isText && text.Err() == nil && text.Val() == noAnswerYet {
		return errUnanswered
	}
	return cmd.Err()
}
