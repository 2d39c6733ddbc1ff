package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// commands turns a batch's ops into Redis commands, and their results into replies.
// A take is a plain SET, which costs Redis far less than a script. Ops of a
// shared kind are one command for all their keys.
type commands struct {
	list   []redis.Cmder
	asked  []asked
	byKind [kinds][]int // positions in the batch
}

// asked ties a command to the positions of its ops.
type asked struct {
	cmd       redis.Cmder
	positions []int
}

func (c *commands) reset() {
	clear(c.list)
	clear(c.asked)
	c.list, c.asked = c.list[:0], c.asked[:0]
	for k := range c.byKind {
		c.byKind[k] = c.byKind[k][:0]
	}
}

func (c *commands) build(ctx context.Context, p *pipe, ops []*op) {
	for i, o := range ops {
		c.byKind[o.kind] = append(c.byKind[o.kind], i)
	}
	oneKeyEach := p.oneKeyEach.Load()
	for k, positions := range c.byKind {
		for len(positions) > 0 {
			n := 1
			if kind(k).shared() && !oneKeyEach {
				n = len(positions)
			}
			if ops[positions[0]].asking {
				c.list = append(c.list, redis.NewStatusCmd(ctx, "asking"))
			}
			cmd := command(ctx, p, ops, positions[:n])
			c.list, c.asked = append(c.list, cmd), append(c.asked, asked{cmd, positions[:n]})
			positions = positions[n:]
		}
	}
}

// command passes pointers to the ops' strings, since a string in an interface would be allocated.
func command(ctx context.Context, p *pipe, ops []*op, positions []int) redis.Cmder {
	first := ops[positions[0]]
	switch {
	case first.kind == opTake && !first.scripted && !p.noSetGet.Load():
		return redis.NewStringCmd(ctx, "set", &first.key, &first.value, "nx", "px", millis(first.ttl), "get")
	case first.kind == opPeek:
		args := append(make([]any, 0, 1+len(positions)), "mget")
		for _, i := range positions {
			args = append(args, &ops[i].key)
		}
		return redis.NewSliceCmd(ctx, args...)
	}

	s := &scripts[first.kind]
	args := append(make([]any, 0, 4+3*len(positions)), "evalsha", &s.hash, len(positions))
	for _, i := range positions {
		args = append(args, &ops[i].key)
		if ops[i].withText {
			args[0], args[1] = "eval", &s.text
		}
	}
	if !first.kind.shared() {
		return redis.NewStringCmd(ctx, append(args, &first.value, millis(first.ttl), &first.extra)...)
	}
	if first.kind != opRenew {
		args = append(args, &p.locker.waker.channels)
	}
	for _, i := range positions {
		args = append(args, &ops[i].value)
		if first.kind != opRelease {
			args = append(args, millis(ops[i].ttl))
		}
	}
	return redis.NewIntSliceCmd(ctx, args...)
}

// millis rounds up, so that a key never expires sooner than its holder reckons.
func millis(d time.Duration) int64 {
	ms := int64(d / time.Millisecond)
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}

func (c *commands) read(replies []reply) {
	for _, a := range c.asked {
		err := a.cmd.Err()
		all := reply{yes: err == nil, err: err}
		if errors.Is(err, redis.Nil) {
			all = reply{yes: true}
		}
		for _, i := range a.positions {
			replies[i] = all
		}
		if err == nil {
			a.readValues(replies)
		}
	}
}

func (a asked) readValues(replies []reply) {
	switch cmd := a.cmd.(type) {
	case *redis.StringCmd:
		replies[a.positions[0]] = reply{value: cmd.Val()}
	case *redis.IntSliceCmd:
		for _, n := range cmd.Val() {
			replies[a.positions[n-1]] = reply{}
		}
	case *redis.SliceCmd:
		for n, v := range cmd.Val() {
			if value, exists := v.(string); exists {
				replies[a.positions[n]] = reply{value: value}
			}
		}
	}
}
