// Package redistest starts real Redis and Valkey servers for tests and
// benchmarks: alone, with replicas, as a Cluster or under Sentinel.
//
// Servers listen on loopback and keep nothing on disk. They are killed when the
// test ends and, on Linux, when the test binary dies. A test whose server is not
// installed is skipped, or fails if the environment variable CI is set.
//
// The Start functions use the redis-server on PATH. [Builds] gives every
// installed build, to run one suite on each.
package redistest
