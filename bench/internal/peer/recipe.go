package peer

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/dupguard/dupguard/bench/internal/scope"
)

const compareAndDelete = `if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`

func newToken() string { return strconv.FormatUint(rand.Uint64(), 32) }

// Both recipes ignore the caller's context, which spares the client from watching it.

func rueidisRecipe(flushDelay time.Duration) opener {
	const oneConnection = -1 // More connections mean shallower batches.
	return func(s *scope.Scope, addr string) LockFunc {
		client, err := rueidis.NewClient(rueidis.ClientOption{
			InitAddress: []string{addr}, DisableCache: true, PipelineMultiplex: oneConnection, MaxFlushDelay: flushDelay,
		})
		s.Check(err)
		s.Cleanup(client.Close)
		ctx := context.Background()
		digest, err := client.Do(ctx, client.B().ScriptLoad().Script(compareAndDelete).Build()).ToString()
		s.Check(err)

		return func(_ context.Context, name string) (func() error, error) {
			token := newToken()
			err := client.Do(ctx, client.B().Set().Key(name).Value(token).Nx().Px(Lease).Build()).Error()
			if rueidis.IsRedisNil(err) {
				return nil, ErrHeld
			}
			return func() error {
				return client.Do(ctx, client.B().Evalsha().Sha1(digest).Numkeys(1).Key(name).Arg(token).Build()).Error()
			}, err
		}
	}
}

func goRedisRecipe(dial dialer) opener {
	return func(s *scope.Scope, addr string) LockFunc {
		client := dial(s, addr)
		ctx := context.Background()
		release := redis.NewScript(compareAndDelete)
		s.Check(release.Load(ctx, client).Err())

		return func(_ context.Context, name string) (func() error, error) {
			token := newToken()
			acquired, err := client.SetNX(ctx, name, token, Lease).Result()
			if err == nil && !acquired {
				return nil, ErrHeld
			}
			return func() error { return release.EvalSha(ctx, client, []string{name}, token).Err() }, err
		}
	}
}
