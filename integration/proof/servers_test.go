//go:build linux

package proof

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest"
)

type topology uint8

const (
	standalone topology = iota
	sentinel
	cluster
)

// servers is one Redis deployment. Its clients go round the relays.
type servers struct {
	t        *testing.T
	addrs    []string // what an application is given
	nodes    []*redistest.Server
	clients  map[*redistest.Server]*redis.Client
	sentinel *redistest.Sentinel
	cluster  *redistest.Cluster
}

func startServers(t *testing.T, kind topology) *servers {
	s := &servers{t: t, clients: map[*redistest.Server]*redis.Client{}}
	switch kind {
	case standalone:
		node := redistest.Start(t)
		s.addrs, s.nodes = []string{node.Addr}, []*redistest.Server{node}
	case sentinel:
		s.sentinel = redistest.StartSentinel(t)
		s.addrs, s.nodes = s.sentinel.Addrs, s.sentinel.Nodes
	case cluster:
		s.cluster = redistest.StartCluster(t, 1)
		s.addrs, s.nodes = s.cluster.Addrs, s.cluster.Nodes
	}
	for _, node := range s.nodes {
		s.clients[node] = node.Client(t)
	}
	return s
}

// primary waits for a failover if one is due.
func (s *servers) primary(key string) *redistest.Server {
	switch {
	case s.sentinel != nil:
		return s.sentinel.Primary(s.t)
	case s.cluster != nil:
		return s.cluster.Primary(s.t, key)
	}
	return s.nodes[0]
}

func (s *servers) primaries() (found []*redistest.Server) {
	for _, node := range s.nodes {
		if strings.Contains(s.info(node, "replication"), "role:master") {
			found = append(found, node)
		}
	}
	return found
}

func (s *servers) check(cmd redis.Cmder) {
	s.t.Helper()
	if err := cmd.Err(); err != nil {
		s.t.Fatalf("%v: %v", cmd.Args(), err)
	}
}

func (s *servers) onEveryNode(do func(*redis.Client) redis.Cmder) {
	s.t.Helper()
	for _, client := range s.clients {
		s.check(do(client))
	}
}

func (s *servers) info(node *redistest.Server, section string) string {
	cmd := s.clients[node].Info(s.t.Context(), section)
	s.check(cmd)
	return cmd.Val()
}

// figure returns the number after the label in INFO, or 0 if there is none yet.
func (s *servers) figure(node *redistest.Server, section, label string) int64 {
	match := regexp.MustCompile(label + `(\d+)`).FindStringSubmatch(s.info(node, section))
	if match == nil {
		return 0
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	must(err)
	return n
}

// counter returns a function that sums a figure over the nodes.
func (s *servers) counter(section, label string) func() int64 {
	return func() (sum int64) {
		for _, node := range s.nodes {
			sum += s.figure(node, section, label)
		}
		return sum
	}
}

func (s *servers) errorReplies(code string) func() int64 {
	return s.counter("errorstats", "errorstat_"+code+":count=")
}
