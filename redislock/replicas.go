package redislock

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	briefWait     = 50 * time.Millisecond
	replicasFresh = time.Second // how long an answer on replicas is used before it is checked again
)

// replicas is what is known of a primary's replicas. Batches use it without Locker.mu.
type replicas struct {
	known   atomic.Bool
	exist   atomic.Bool
	noInfo  atomic.Bool  // the ACL or the service refuses INFO
	staleAt atomic.Int64 // an instant
}

// waitCommand returns the WAIT that ends the batch, or nil if it needs none.
// WAIT covers the writes of its own connection, so it must be in their pipeline.
func (n *node) waitCommand(ctx context.Context, b *batch) (*redis.IntCmd, error) {
	l := n.pipe.locker
	if l.minReplicas == 0 || !slices.ContainsFunc(b.ops, func(o *op) bool { return o.kind.durable(l.strict()) }) {
		return nil, nil
	}
	if n.pipe.cluster != nil && n == n.pipe.home {
		// The cluster client would send WAIT to any node.
		if l.strict() {
			return nil, errUnacknowledged
		}
		return nil, nil
	}
	if l.strict() {
		return redis.NewIntCmd(ctx, "wait", l.minReplicas, millis(l.timeout/2)), nil
	}
	if exist, err := n.hasReplicas(ctx, b.taken); !exist {
		return nil, err
	}
	return n.briefWait(ctx), nil
}

func (n *node) briefWait(ctx context.Context) *redis.IntCmd {
	return redis.NewIntCmd(ctx, "wait", 1, millis(min(briefWait, n.pipe.locker.timeout/4)))
}

func (n *node) checkAcknowledged(b *batch, wait *redis.IntCmd) {
	l := n.pipe.locker
	if wait.Err() == nil && wait.Val() >= int64(max(l.minReplicas, 1)) {
		return
	}
	for i, o := range b.ops {
		r := &b.replies[i]
		if r.err != nil || !o.kind.durable(l.strict()) || (!r.yes && o.kind != opFence) {
			continue // it wrote nothing
		}
		switch {
		case wait.Err() != nil && passing(wait.Err()):
			*r = reply{err: wait.Err()} // the primary may be dying: ask again
		case l.strict():
			*r = reply{err: errUnacknowledged}
		default:
			l.log(note{slog.LevelWarn, "redislock: no replica acknowledged a write in time; a failover could lose it", o.key, wait.Err()})
		}
	}
}

// hasReplicas holds up only a node's first batch. Later checks run beside the batches.
func (n *node) hasReplicas(ctx context.Context, now instant) (bool, error) {
	r, l := &n.replicas, n.pipe.locker
	staleAt := r.staleAt.Load()
	stale := int64(now) >= staleAt && r.staleAt.CompareAndSwap(staleAt, int64(now+replicasFresh))
	if !r.known.Load() {
		if err := n.findReplicas(ctx); err != nil {
			return false, err
		}
	} else if stale {
		l.mu.Lock()
		l.spawn(func() {
			ctx, cancel := context.WithTimeout(l.background, l.timeout)
			defer cancel()
			_ = n.findReplicas(ctx) // the last answer stands, and the batches report the fault
		})
		l.unlock()
	}
	return r.exist.Load(), nil
}

func (n *node) findReplicas(ctx context.Context) error {
	exist, err := n.askForReplicas(ctx)
	if err != nil && passing(err) {
		return err
	}
	if existed := n.replicas.exist.Swap(exist); existed && !exist {
		n.pipe.locker.log(note{level: slog.LevelWarn, message: "redislock: the primary has no working replica any more", err: err})
	}
	n.replicas.known.Store(true)
	return nil
}

func (n *node) askForReplicas(ctx context.Context) (bool, error) {
	if !n.replicas.noInfo.Load() {
		info := redis.NewStringCmd(ctx, "info", "replication")
		if err := n.send(ctx, info); err != nil {
			return false, err
		}
		if err := info.Err(); err == nil || passing(err) || redis.IsAuthError(err) {
			return strings.Contains(info.Val(), "state=online"), err
		}
		n.replicas.noInfo.Store(true)
	}
	// INFO and ROLE count as dangerous in ACLs. WAIT does not, but it takes its full time to say no.
	wait := n.briefWait(ctx)
	if err := n.send(ctx, wait); err != nil {
		return false, err
	}
	return wait.Val() > 0, wait.Err()
}
