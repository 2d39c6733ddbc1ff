//go:build linux

package proof

import (
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest"
)

// cutReplication returns once the primary has writes that its replica lacks.
// The replica runs on, but can't log in again.
func (s *servers) cutReplication(primary *redistest.Server) {
	s.setReplicationLogin("nobody")
	s.check(s.clients[primary].ClientKillByFilter(s.t.Context(), "type", "replica"))
	const someWrites = 2000 // bytes
	written := func() int64 { return s.figure(primary, "replication", "master_repl_offset:") }
	before := written()
	time.Sleep(redisTimeout)
	await(s.t, "the replica to fall behind", func() bool { return written() > before+someWrites })
}

func (s *servers) setReplicationLogin(user string) {
	for _, setting := range []string{"masteruser", "masterauth"} {
		s.onEveryNode(func(c *redis.Client) redis.Cmder { return c.ConfigSet(s.t.Context(), setting, user) })
	}
}

// failOver kills the key's primary, and brings it back as its successor's replica.
func (s *servers) failOver(key string) {
	old := s.primary(key)
	old.Kill()
	successor := s.primary(key)
	old.Restart(s.t)
	s.setReplicationLogin("")
	if s.sentinel != nil { // the sentinels would take many seconds over this; a Cluster does it at once
		host, port, err := net.SplitHostPort(successor.Addr)
		must(err)
		s.check(s.clients[old].Do(s.t.Context(), "replicaof", host, port))
	}
	await(s.t, "the old primary to follow the new one", func() bool {
		return strings.Contains(s.info(successor, "replication"), "state=online")
	})
}
