package redislock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/redislock"
)

// exampleRedis stands in for your Redis.
func exampleRedis() (rdb *redis.Client, stop func()) {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	rdb = redis.NewClient(&redis.Options{Addr: server.Addr()})
	return rdb, func() {
		_ = rdb.Close()
		server.Close()
	}
}

func ExampleLocker_Do() {
	rdb, stop := exampleRedis()
	defer stop()
	locks := redislock.New(rdb, "shop")
	defer locks.Close()

	err := locks.Do(context.Background(), "order:42", redislock.LockOptions{Wait: time.Minute}, func(context.Context) error {
		_, err := locks.Acquire(context.Background(), "order:42", redislock.LockOptions{})
		fmt.Println("anybody else:", err)
		return nil
	})
	fmt.Println("the holder:", err)
	// Output:
	// anybody else: redislock: held: "order:42"
	// the holder: <nil>
}

func ExampleLocker_Once() {
	rdb, stop := exampleRedis()
	defer stop()
	locks := redislock.New(rdb, "shop")
	defer locks.Close()

	for range 2 {
		ran, err := locks.Once(context.Background(), "welcome-mail:42", 24*time.Hour, redislock.LockOptions{},
			func(context.Context) error { return nil })
		fmt.Println(ran, err)
	}
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleLock_Complete() {
	rdb, stop := exampleRedis()
	defer stop()
	locks := redislock.New(rdb, "shop")
	defer locks.Close()
	ctx := context.Background()

	lock, err := locks.Acquire(ctx, "invoice:42", redislock.LockOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(lock.Complete(ctx, []byte("INV-1001"), time.Hour))

	_, err = locks.Acquire(ctx, "invoice:42", redislock.LockOptions{})
	if taken, ok := errors.AsType[*redislock.TakenError](err); ok {
		fmt.Println(taken.Done, string(taken.Result))
	}
	// Output:
	// <nil>
	// true INV-1001
}

func ExampleLock_HandOff() {
	rdb, stop := exampleRedis()
	defer stop()
	web, worker := redislock.New(rdb, "shop"), redislock.New(rdb, "shop")
	defer web.Close()
	defer worker.Close()
	ctx := context.Background()

	var ticket string
	fmt.Println(web.Do(ctx, "order:42", redislock.LockOptions{}, func(ctx context.Context) (err error) {
		ticket, err = redislock.FromContext(ctx).HandOff(ctx, time.Minute)
		return err
	}))

	lock, err := worker.Resume(ctx, ticket, redislock.LockOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fence, err := lock.Fence(ctx)
	fmt.Println(fence > 0, err)
	fmt.Println(lock.Release(ctx))
	// Output:
	// <nil>
	// true <nil>
	// <nil>
}
