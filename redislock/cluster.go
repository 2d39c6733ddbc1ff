package redislock

import (
	"context"
	"errors"
	"sync"

	"github.com/redis/go-redis/v9"
)

// cluster gives each primary its own lanes. A pipeline on the cluster client
// would wait for its slowest node and send WAIT to any of them, so we use the
// nodes' clients, and follow redirects ourselves.
type cluster struct {
	pipe   *pipe
	client clusterClient
	// Looking up a node can block on the network, so ops pass through a lane for it.
	// Redirected ops have their own, since their look-up is the likelier to block.
	byKey, byAddr lane

	mu    sync.Mutex
	nodes map[string]*node // by address
}

// clusterClient is a *redis.ClusterClient, or a user's type that embeds one.
type clusterClient interface {
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	ForEachMaster(ctx context.Context, fn func(context.Context, *redis.Client) error) error
	ReloadState(ctx context.Context)
}

func newCluster(p *pipe, client clusterClient) *cluster {
	c := &cluster{pipe: p, client: client, nodes: map[string]*node{}}
	c.byKey = lane{pipe: p, carrier: c}
	c.byAddr = lane{pipe: p, carrier: c}
	return c
}

func (c *cluster) enqueue(o *op) {
	if o.redirect == "" {
		c.byKey.enqueue(o)
	} else {
		c.byAddr.enqueue(o)
	}
}

// carry finds each op's node.
func (c *cluster) carry(b *batch) {
	ctx, cancel := b.context(c.pipe.locker)
	defer cancel()
	listed := false
	for _, o := range b.ops {
		if o.redirect == "" {
			client, err := c.client.MasterForKey(ctx, o.key)
			if err != nil {
				b.fail(err)
				return
			}
			o.node = c.nodeOf(client)
			continue
		}
		if c.nodeAt(o.redirect) == nil && !listed {
			listed = true
			_ = c.client.ForEachMaster(ctx, func(_ context.Context, client *redis.Client) error {
				c.nodeOf(client)
				return nil
			})
		}
		if o.node = c.nodeAt(o.redirect); o.node == nil {
			// A primary is not listed until it owns a slot, but the cluster client can reach it.
			o.node, o.asking = c.pipe.home, false
		}
	}
}

func (c *cluster) land(b *batch) {
	if len(b.ops) > 0 && b.replies[0].err != nil {
		c.pipe.deliver(b)
		return
	}
	for _, o := range b.ops {
		if o.pending.listed() {
			o.node.enqueue(o)
		}
	}
}

func (c *cluster) nodeOf(client *redis.Client) *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	addr := client.Options().Addr
	n := c.nodes[addr]
	if n == nil || n.client != client {
		n = newNode(c.pipe, client)
		c.nodes[addr] = n
	}
	return n
}

func (c *cluster) nodeAt(addr string) *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[addr]
}

// The methods below do nothing on a nil cluster.

// redirect reports whether err is a redirect to follow, and if so aims the op.
func (c *cluster) redirect(o *op, err error) bool {
	if c == nil || o.redirects >= maxRedirects {
		return false
	}
	addr, asking := redis.IsAskError(err)
	if !asking {
		var moved bool
		if addr, moved = redis.IsMovedError(err); !moved {
			return false
		}
		c.suspectLayout()
	}
	o.redirects++
	o.redirect, o.asking, o.node = addr, asking, c.nodeAt(addr)
	return true
}

// reroute has an op that met a fault look for its node afresh.
func (c *cluster) reroute(o *op, err error) {
	if c == nil {
		return
	}
	if errors.Is(err, redis.ErrClosed) { // the cluster client has dropped that node
		c.mu.Lock()
		delete(c.nodes, o.redirect)
		c.mu.Unlock()
	}
	o.redirect, o.asking, o.node = "", false, nil
	c.suspectLayout()
}

// suspectLayout has the client reload its map of slots, in the background.
func (c *cluster) suspectLayout() {
	if c != nil {
		c.client.ReloadState(c.pipe.locker.background)
	}
}
