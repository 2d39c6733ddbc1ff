package redislock

import (
	"context"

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
	case len(o.value) >= bulkSize:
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
	n.send(ctx, c.list)
	c.read(b.replies)
	if wait != nil {
		n.checkAcknowledged(b, wait)
	}
}

func (n *node) land(b *batch) { n.pipe.deliver(b) }

// send leaves a result or an error in each command.
func (n *node) send(ctx context.Context, cmds []redis.Cmder) {
	last := len(cmds) - 1
	pipeline := n.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, cmds[:last]...) // these only queue
	_ = pipeline.Process(ctx, sendOnce{cmds[last]})
	_, err := pipeline.Exec(ctx)
	if err == nil {
		return
	}
	// A hook such as a circuit breaker can fail a pipeline and leave its commands
	// untouched, where they would read as answers.
	for _, cmd := range cmds {
		if cmd.Err() != nil {
			return
		}
	}
	for _, cmd := range cmds {
		cmd.SetErr(err)
	}
}
