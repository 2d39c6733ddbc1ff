// Package dupguard holds no code. The library is its three packages:
//
//   - [github.com/dupguard/dupguard/middleware] guards HTTP routes;
//   - [github.com/dupguard/dupguard/keyfunc] says who sent a request and what it means;
//   - [github.com/dupguard/dupguard/redislock] holds leases in Redis, for HTTP or any other work.
package dupguard
