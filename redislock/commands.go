package redislock

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// commands turns a batch's ops into Redis commands.
// A take or completion is a plain SET where that will do, since it costs Redis far
// less than a script. Other ops of a shared kind are one command for all their keys.
type commands struct {
	list   []redis.Cmder
	asked  []asked
	byKind [kinds][]int // positions in the batch
	plain  []int        // those that SET will do for

	// Reused from batch to batch. When one grows, the commands made so far keep the old array.
	args     []any
	texts    []textCmd
	values   []byte
	ttl      time.Duration
	boxedTTL any
}

// asked ties a command to the positions of its ops.
type asked struct {
	cmd       redis.Cmder
	positions []int
	ifEqual   bool // a completion by SET
}

func (c *commands) reset() {
	clear(c.list)
	clear(c.asked)
	clear(c.args)
	clear(c.texts)
	c.list, c.asked, c.args, c.texts = c.list[:0], c.asked[:0], c.args[:0], c.texts[:0]
	c.values, c.plain = c.values[:0], c.plain[:0]
	for k := range c.byKind {
		c.byKind[k] = c.byKind[k][:0]
	}
}

func (c *commands) build(ctx context.Context, p *pipe, ops []*op) {
	for i, o := range ops {
		if p.setWillDo(o) {
			c.plain = append(c.plain, i)
		} else {
			c.byKind[o.kind] = append(c.byKind[o.kind], i)
		}
	}
	add := func(a asked) {
		if ops[a.positions[0]].asking {
			c.list = append(c.list, redis.NewStatusCmd(ctx, "asking"))
		}
		c.list, c.asked = append(c.list, a.cmd), append(c.asked, a)
	}
	oneKeyEach := p.oneKeyEach.Load()
	for k, positions := range c.byKind {
		for len(positions) > 0 {
			n := 1
			if kind(k).shared() && !oneKeyEach {
				n = len(positions)
			}
			add(asked{cmd: c.command(ctx, p, ops, positions[:n]), positions: positions[:n]})
			positions = positions[n:]
		}
	}
	for n, i := range c.plain {
		add(asked{cmd: c.set(ctx, ops[i]), positions: c.plain[n : n+1], ifEqual: ops[i].kind == opComplete})
	}
}

func (p *pipe) setWillDo(o *op) bool {
	return !o.scripted && (o.kind == opTake && !p.noSetGet.Load() || o.kind == opComplete && !p.noSetIfEq.Load())
}

// set, like command, passes pointers to the op's strings, since a string in an interface would be allocated.
func (c *commands) set(ctx context.Context, o *op) redis.Cmder {
	start := len(c.args)
	if o.kind == opTake {
		c.args = append(c.args, "set", &o.key, &o.value, "nx", "px", c.millis(o.ttl), "get")
	} else {
		c.args = append(c.args, "set", &o.key, o.done.bytes, "ifeq", &o.extra, "px", c.millis(o.ttl))
	}
	return c.text(ctx, start)
}

// text makes a command of the arguments from start on.
func (c *commands) text(ctx context.Context, start int) redis.Cmder {
	c.texts = append(c.texts, textCmd{})
	cmd := &c.texts[len(c.texts)-1]
	cmd.StringCmd = *redis.NewStringCmd(ctx, slices.Clip(c.args[start:])...)
	cmd.SetVal(noAnswerYet)
	return cmd
}

func (c *commands) command(ctx context.Context, p *pipe, ops []*op, positions []int) redis.Cmder {
	first, start := ops[positions[0]], len(c.args)
	if first.kind == opPeek {
		c.args = append(c.args, "mget")
		c.addKeys(ops, positions)
		return redis.NewSliceCmd(ctx, slices.Clip(c.args[start:])...)
	}

	if s := &scripts[first.kind]; slices.ContainsFunc(positions, func(i int) bool { return ops[i].withText }) {
		c.args = append(c.args, "eval", &s.text, len(positions))
	} else {
		c.args = append(c.args, "evalsha", &s.hash, len(positions))
	}
	c.addKeys(ops, positions)
	switch first.kind {
	case opRelease:
		c.args = append(c.args, &p.locker.waker.channels, c.endToEnd(ops, positions))
	case opComplete:
		c.args = append(c.args, &p.locker.waker.channels, c.endToEnd(ops, positions))
		for _, i := range positions {
			c.args = append(c.args, ops[i].done.bytes, c.millis(ops[i].ttl))
		}
	case opRenew:
		for _, i := range positions {
			c.args = append(c.args, &ops[i].value, c.millis(ops[i].ttl))
		}
	default:
		c.args = append(c.args, &first.value, c.millis(first.ttl), &first.extra)
	}
	return c.text(ctx, start)
}

func (c *commands) addKeys(ops []*op, positions []int) {
	for _, i := range positions {
		c.args = append(c.args, &ops[i].key)
	}
}

// endToEnd joins the held values that settlements expect to find.
func (c *commands) endToEnd(ops []*op, positions []int) []byte {
	from := len(c.values)
	for _, i := range positions {
		c.values = append(c.values, ops[i].extra...)
	}
	return c.values[from:]
}

// millis formats a TTL once for all the ops in a row that have it.
func (c *commands) millis(ttl time.Duration) any {
	if c.boxedTTL == nil || ttl != c.ttl {
		c.ttl, c.boxedTTL = ttl, strconv.FormatInt(millis(ttl), 10)
	}
	return c.boxedTTL
}

// millis rounds up, so that a key never expires sooner than its holder reckons.
func millis(d time.Duration) int64 {
	ms := int64(d / time.Millisecond)
	if d%time.Millisecond > 0 {
		ms++
	}
	return ms
}
