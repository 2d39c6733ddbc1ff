package redistest

import (
	"strconv"
	"strings"

	"github.com/dupguard/dupguard/internal/redistest/port"
)

// A Move is a slot on its way between two primaries. Until Finish, From serves
// the keys that it still has and answers ASK for all others.
type Move struct {
	From, To *Server

	cluster *Cluster
	slot    string
}

// MoveSlot moves a slot and its keys to another primary, as redis-cli does.
func (c *Cluster) MoveSlot(t TB, slot int, to *Server) {
	t.Helper()
	c.BeginMove(t, slot, to).Finish(t)
}

// BeginMove marks a slot as importing and migrating, and moves no key yet.
func (c *Cluster) BeginMove(t TB, slot int, to *Server) *Move {
	t.Helper()
	m := &Move{From: c.owner(t, slot), To: to, cluster: c, slot: strconv.Itoa(slot)}
	m.To.mustDo(t, "CLUSTER", "SETSLOT", m.slot, "IMPORTING", m.From.nodeID(t))
	m.From.mustDo(t, "CLUSTER", "SETSLOT", m.slot, "MIGRATING", m.To.nodeID(t))
	return m
}

// MigrateKeys moves the given keys of the slot, and leaves the rest.
func (m *Move) MigrateKeys(t TB, keys ...string) {
	t.Helper()
	const database, timeoutMillis = "0", "10000"
	m.From.mustDo(t, append([]string{"MIGRATE", port.Host, m.To.port, "", database, timeoutMillis, "KEYS"}, keys...)...)
}

// Finish moves the remaining keys, and tells every primary of the new owner.
func (m *Move) Finish(t TB) {
	t.Helper()
	for {
		keys, err := m.From.mustDo(t, "CLUSTER", "GETKEYSINSLOT", m.slot, "100").StringSlice()
		must(t, "list the slot's keys", err)
		if len(keys) == 0 {
			break
		}
		m.MigrateKeys(t, keys...)
	}
	// The target hears first, or the two would send clients to each other.
	assign := []string{"CLUSTER", "SETSLOT", m.slot, "NODE", m.To.nodeID(t)}
	m.To.mustDo(t, assign...)
	for _, node := range m.cluster.runningNodes() {
		if node != m.To && strings.Contains(node.text(t, "INFO", "replication"), "role:master") {
			node.mustDo(t, assign...)
		}
	}
}
