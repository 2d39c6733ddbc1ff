// Package redislock holds named leases in Redis: one holder a name, across all
// the processes that share a server and a namespace. It knows nothing of HTTP.
//
// Start with [New], then [Locker.Do], [Locker.Once] or [Locker.Acquire].
package redislock

// How the files fit together:
//
//	Acquire -> claim -> entry -> hold -> settlement     what this process knows of a name
//	                      |        |         |
//	                      +------- op -------+          one question for Redis
//	                               |
//	                 pipe -> lane -> batch -> lua/      how questions travel together
//
// The upper half is a state machine under Locker.mu. It moves when a caller
// arrives, an op is answered or an alarm rings, and never blocks. Only the
// lanes' goroutines and the subscriber call Redis, and never with the mutex held.
