package redislock

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Risk is a kind of [Finding].
type Risk string

// What Check looks for.
const (
	RiskEviction Risk = "eviction" // a full server would drop locks and results
	RiskNoTTL    Risk = "no_ttl"   // a name is blocked for ever
)

// A Finding is something in Redis that endangers locks.
type Finding struct {
	Risk    Risk
	Message string // what was found, and what to do
}

// Check looks for an eviction policy on each primary, and for keys of the
// namespace that never expire. It needs INFO, and takes as long as [Locker.List].
// Its errors are Inspect's.
func (l *Locker) Check(ctx context.Context) ([]Finding, error) {
	primaries, err := l.primaries(ctx)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, primary := range primaries {
		// INFO, because managed services block CONFIG.
		var info *redis.InfoCmd
		if err := l.bounded(ctx, func(ctx context.Context) error {
			info = redis.NewInfoCmd(ctx, "info", "memory")
			return primary.Process(ctx, info)
		}); err != nil {
			return findings, err
		}
		if policy := info.Item("Memory", "maxmemory_policy"); policy != "noeviction" {
			findings = append(findings, Finding{RiskEviction, fmt.Sprintf(
				"%s has maxmemory-policy %q, so when full it may drop locks and remembered requests; set noeviction",
				describe(primary), policy)})
		}
	}

	const maxNamed = 5
	var count int
	var named []string
	for status, err := range l.List(ctx, Filter{}) {
		if err != nil {
			return findings, err
		}
		if status.TTL >= 0 {
			continue
		}
		if count++; count <= maxNamed {
			named = append(named, fmt.Sprintf("%q", status.Name))
		}
	}
	if count > 0 {
		findings = append(findings, Finding{RiskNoTTL, fmt.Sprintf(
			"names that never expire: %d, such as %s; clear them, and keep other programs out of the namespace",
			count, strings.Join(named, ", "))})
	}
	return findings, nil
}

func describe(primary redis.UniversalClient) string {
	if client, ok := primary.(*redis.Client); ok {
		return "Redis at " + client.Options().Addr
	}
	return "Redis"
}
