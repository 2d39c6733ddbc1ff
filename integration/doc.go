// Package integration holds the tests and recipes whose imports are too heavy for the
// library's own module: real clients, a browser, frameworks, telemetry and a history checker.
package integration
