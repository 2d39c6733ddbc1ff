// Package port reserves loopback ports for test servers that stop and start
// again, while other test binaries do the same.
package port
