package peer

import (
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/bench/internal/scope"
)

type (
	opener = func(s *scope.Scope, addr string) LockFunc
	dialer = func(s *scope.Scope, addr string) redis.UniversalClient
)

func pooled(size int) dialer {
	return func(s *scope.Scope, addr string) redis.UniversalClient {
		client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: size})
		s.Cleanup(func() { client.Close() })
		return client
	}
}

func autoPipelined(options redis.AutoPipelineOptions) dialer {
	const defaultSize = 0
	return func(s *scope.Scope, addr string) redis.UniversalClient {
		pipeliner, err := pooled(defaultSize)(s, addr).AutoPipelineWithOptions(&options)
		s.Check(err)
		return pipeliner
	}
}
