package redislock

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// commands turns a batch's ops into Redis commands.
// A take is a plain SET, which costs Redis far less than a script. Ops of a
// shared kind are one command for all their keys.
type commands struct {
	list   []redis.Cmder
	asked  []asked
	byKind [kinds][]int // positions in the batch

	// Reused from batch to batch. When one grows, the commands made so far keep the old array.
	args     []any
	sets     []redis.StringCmd
	values   []byte
	ttl      time.Duration
	boxedTTL any
}

// asked ties a command to the positions of its ops.
type asked struct {
	cmd       redis.Cmder
	positions []int
}

func (c *commands) reset() {
	clear(c.list)
	clear(c.asked)
	clear(c.args)
	clear(c.sets)
	c.list, c.asked, c.args, c.sets = c.list[:0], c.asked[:0], c.args[:0], c.sets[:0]
	c.values = c.values[:0]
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
			cmd := c.command(ctx, p, ops, positions[:n])
			c.list, c.asked = append(c.list, cmd), append(c.asked, asked{cmd, positions[:n]})
			positions = positions[n:]
		}
	}
}

// command passes pointers to the ops' strings, since a string in an interface would be allocated.
func (c *commands) command(ctx context.Context, p *pipe, ops []*op, positions []int) redis.Cmder {
	first, start := ops[positions[0]], len(c.args)
	args := func() []any { return slices.Clip(c.args[start:]) }
	switch {
	case first.kind == opTake && !first.scripted && !p.noSetGet.Load():
		c.args = append(c.args, "set", &first.key, &first.value, "nx", "px", c.millis(first.ttl), "get")
		c.sets = append(c.sets, redis.StringCmd{})
		set := &c.sets[len(c.sets)-1]
		*set = *redis.NewStringCmd(ctx, args()...)
		return set
	case first.kind == opPeek:
		c.args = append(c.args, "mget")
		c.addKeys(ops, positions)
		return redis.NewSliceCmd(ctx, args()...)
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
		c.addValues(ops, positions)
	case opRenew:
		c.addValues(ops, positions)
	default:
		c.args = append(c.args, &first.value, c.millis(first.ttl), &first.extra)
	}
	return redis.NewStringCmd(ctx, args()...)
}

func (c *commands) addKeys(ops []*op, positions []int) {
	for _, i := range positions {
		c.args = append(c.args, &ops[i].key)
	}
}

func (c *commands) addValues(ops []*op, positions []int) {
	for _, i := range positions {
		c.args = append(c.args, &ops[i].value, c.millis(ops[i].ttl))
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
