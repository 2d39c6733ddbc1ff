package redistest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest/port"
)

const (
	initialPrimaries = 3
	slotCount        = 16384
)

// clusterConfig fails over within seconds, keeps serving the other slots when a
// node dies, and leaves each node in the role that the test gave it.
const clusterConfig = dataConfig + `cluster-enabled yes
cluster-node-timeout 1500
cluster-require-full-coverage no
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
`

// A Cluster is a Redis Cluster. Its methods ask its nodes, so they must not be
// called while one is paused.
type Cluster struct {
	Addrs []string  // of every node
	Nodes []*Server // in the order of Addrs: the three first primaries, their replicas, then added nodes

	build Build
}

// StartCluster starts three primaries that share the slots evenly, and returns
// once every node serves and knows the role of every other. That takes some
// seconds, since Redis holds a new primary back for two.
func StartCluster(t TB, replicasPerPrimary int) *Cluster {
	t.Helper()
	return Find(t, defaultBinary).StartCluster(t, replicasPerPrimary)
}

// StartCluster is like the function [StartCluster], with this build.
func (b Build) StartCluster(t TB, replicasPerPrimary int) *Cluster {
	t.Helper()
	c := &Cluster{build: b}
	for i := range initialPrimaries {
		addSlots := []string{"CLUSTER", "ADDSLOTS"}
		for slot := i * slotCount / initialPrimaries; slot < (i+1)*slotCount/initialPrimaries; slot++ {
			addSlots = append(addSlots, strconv.Itoa(slot))
		}
		c.addNode(t).mustDo(t, addSlots...)
	}
	for range initialPrimaries * replicasPerPrimary {
		c.addNode(t)
	}
	c.awaitMembership(t)
	for i, replica := range c.Nodes[initialPrimaries:] {
		replica.mustDo(t, "CLUSTER", "REPLICATE", c.Nodes[i%initialPrimaries].nodeID(t))
	}
	for i, replica := range c.Nodes[initialPrimaries:] {
		primary := c.Nodes[i%initialPrimaries]
		// A write that needs no slot; there is nothing to lose yet.
		primary.awaitReplica(t, replica, "FLUSHALL")
		// A primary votes only for a node that it knows to be a replica.
		c.awaitOnEveryNode(t, "SLOTS", replica.nodeID(t))
	}
	c.awaitOnEveryNode(t, "INFO", "cluster_slots_ok:"+strconv.Itoa(slotCount))
	c.awaitOnEveryNode(t, "INFO", "cluster_state:ok")
	return c
}

// Client returns a new client with go-redis's default options, closed when the test ends.
func (c *Cluster) Client(t TB) *redis.ClusterClient {
	return closeOnCleanup(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: slices.Clone(c.Addrs)}))
}

// AddPrimary adds a primary that has no slots.
func (c *Cluster) AddPrimary(t TB) *Server {
	t.Helper()
	node := c.addNode(t)
	c.awaitMembership(t)
	c.awaitOnEveryNode(t, "INFO", "cluster_slots_assigned:"+strconv.Itoa(slotCount))
	c.awaitOnEveryNode(t, "INFO", "cluster_state:ok")
	return node
}

// Slot returns the key's hash slot.
func (c *Cluster) Slot(t TB, key string) int {
	t.Helper()
	slot, err := c.runningNodes()[0].mustDo(t, "CLUSTER", "KEYSLOT", key).Int()
	must(t, "read the slot", err)
	return slot
}

// Primary returns the running node that serves the key. If that node was
// killed, it waits for a replica to take over.
func (c *Cluster) Primary(t TB, key string) *Server {
	t.Helper()
	return c.owner(t, c.Slot(t, key))
}

// owner goes by each node's word on itself, which does not lag as gossip does.
func (c *Cluster) owner(t TB, slot int) *Server {
	t.Helper()
	var owners []*Server
	await(t, "one running node to own slot "+strconv.Itoa(slot), func() bool {
		owners = slices.DeleteFunc(c.runningNodes(), func(node *Server) bool { return !node.claims(t, slot) })
		return len(owners) == 1
	})
	return owners[0]
}

func (s *Server) claims(t TB, slot int) bool {
	t.Helper()
	client := s.connect()
	defer client.Close()
	ranges, err := client.ClusterSlots(context.Background()).Result() //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS.
	must(t, "read the slots of "+s.Addr, err)
	return slices.ContainsFunc(ranges, func(r redis.ClusterSlot) bool {
		return r.Start <= slot && slot <= r.End && strings.HasSuffix(r.Nodes[0].Addr, ":"+s.port)
	})
}

// addNode introduces the node to all the others, which is quicker than gossip.
func (c *Cluster) addNode(t TB) *Server {
	t.Helper()
	node := c.build.start(t, clusterConfig, nil)
	// Distinct epochs spare the nodes a round of settling collisions.
	node.mustDo(t, "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(len(c.Nodes)+1))
	for _, other := range c.runningNodes() {
		node.mustDo(t, "CLUSTER", "MEET", port.Host, other.port)
	}
	c.Nodes = append(c.Nodes, node)
	c.Addrs = append(c.Addrs, node.Addr)
	return node
}

func (c *Cluster) awaitMembership(t TB) {
	t.Helper()
	for _, node := range c.runningNodes() {
		c.awaitOnEveryNode(t, "NODES", node.nodeID(t)+" "+port.Host)
	}
}

func (c *Cluster) awaitOnEveryNode(t TB, subcommand, want string) {
	t.Helper()
	for _, node := range c.runningNodes() {
		await(t, "CLUSTER "+subcommand+" on "+node.Addr+" to show "+want, func() bool {
			return strings.Contains(node.text(t, "CLUSTER", subcommand), want)
		})
	}
}

func (c *Cluster) runningNodes() []*Server {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *Server) bool { return !node.running() })
}

func (s *Server) nodeID(t TB) string {
	t.Helper()
	return s.text(t, "CLUSTER", "MYID")
}
