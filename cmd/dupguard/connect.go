package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
)

// errBadURL replaces the parsers' errors, which quote the URL, password and all.
var errBadURL = errors.New(`the Redis URL is not valid: see the forms in "dupguard help", ` +
	"check its options, and write special characters in a password as %XX")

func connect(ctx context.Context, rawURL string, timeout time.Duration) (redis.UniversalClient, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Fragment != "" { // a "#" in a password turns its start into the address
		return nil, errBadURL
	}
	switch query := parsed.Query(); {
	case query.Has("master_name"):
		return connectSentinel(ctx, rawURL)
	case query.Has("addr"):
		return connectCluster(ctx, rawURL)
	}
	return connectServer(ctx, rawURL)
}

func connectSentinel(ctx context.Context, rawURL string) (redis.UniversalClient, error) {
	options, err := redis.ParseFailoverURL(rawURL)
	if err != nil || options.MasterName == "" {
		return nil, errBadURL
	}
	// These spread a service's reads. We need the primary, and NewFailoverClient panics on two of them.
	options.ReplicaOnly, options.RouteByLatency, options.RouteRandomly = false, false, false
	options.ContextTimeoutEnabled = true
	return reach(ctx, redis.NewFailoverClient(options), options.SentinelAddrs[0])
}

func connectCluster(ctx context.Context, rawURL string) (redis.UniversalClient, error) {
	options, err := redis.ParseClusterURL(rawURL)
	if err != nil {
		return nil, errBadURL
	}
	options.ContextTimeoutEnabled = true
	return reach(ctx, redis.NewClusterClient(options), options.Addrs[0])
}

// connectServer asks the server what it is: a Cluster's node, taken for a lone
// server, would list only its own share of the names.
func connectServer(ctx context.Context, rawURL string) (redis.UniversalClient, error) {
	options, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, errBadURL
	}
	options.ContextTimeoutEnabled = true
	client, err := reach(ctx, redis.NewClient(options), options.Addr)
	if err != nil {
		return nil, err
	}

	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	err = client.Process(ctx, hello)
	_, refused := errors.AsType[redis.Error](err) // as a proxy may, which then acts as one server
	switch mode := hello.Val()["mode"]; {
	case mode == "cluster":
		_ = client.Close()
		return connectCluster(ctx, rawURL)
	case mode == "sentinel":
		err = errors.New("it is a sentinel, so add ?master_name=NAME to the URL")
	case err == nil || refused:
		return client, nil
	}
	return nil, giveUp(client, options.Addr, err)
}

func reach(ctx context.Context, client redis.UniversalClient, addr string) (redis.UniversalClient, error) {
	if err := client.Ping(ctx).Err(); err != nil {
		return nil, giveUp(client, addr, err)
	}
	return client, nil
}

func giveUp(client redis.UniversalClient, addr string, cause error) error {
	_ = client.Close()
	return fmt.Errorf("cannot use Redis at %s: %w", addr, cause)
}
