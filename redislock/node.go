package redislock

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// bulkSize is the size from which a value travels apart from other ops.
const bulkSize = 32 << 10

// A node is one primary. Its lanes use different connections, so that neither
// a large write, a large reply nor a wait for replicas holds up a renewal.
type node struct {
	pipe               *pipe
	client             redis.UniversalClient
	main, upkeep, bulk lane
	replicas           replicas
}

func newNode(p *pipe, client redis.UniversalClient) *node {
	n := &node{pipe: p, client: client}
	for _, ln := range []*lane{&n.main, &n.upkeep, &n.bulk} {
		ln.pipe, ln.carrier = p, n
	}
	return n
}

func (n *node) enqueue(o *op) {
	switch {
	case o.kind == opRenew:
		n.upkeep.enqueue(o)
	case o.done.size() >= bulkSize:
		n.bulk.enqueue(o)
	default:
		n.main.enqueue(o)
	}
}

func (n *node) carry(b *batch) {
	ctx, cancel := b.context(n.pipe.locker)
	defer cancel()
	wait, err := n.waitCommand(ctx, b)
	if err != nil {
		b.fail(err)
		return
	}
	c := &b.commands
	c.build(ctx, n.pipe, b.ops)
	if wait != nil {
		c.list = append(c.list, wait)
	}
	if err := n.send(ctx, c.list...); err != nil {
		*c = commands{}
		b.fail(err)
		return
	}
	c.read(b.ops, b.replies)
	if wait != nil {
		n.checkAcknowledged(b, wait)
	}
}

func (n *node) land(b *batch) { n.pipe.deliver(b) }

// send leaves a result or an error in each command, or else returns an error.
// The commands must then be neither read nor reused: a hook such as a circuit
// breaker may have left them untouched, or have given up on a call that goes on.
func (n *node) send(ctx context.Context, cmds ...redis.Cmder) error {
	last := len(cmds) - 1
	pipeline := n.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, cmds[:last]...) // these only queue
	_ = pipeline.Process(ctx, sendOnce{cmds[last]})
	_, err := pipeline.Exec(ctx)
	if err != nil && fromServer(err) && slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return cmd.Err() != nil }) {
		return nil
	}
	return err
}
