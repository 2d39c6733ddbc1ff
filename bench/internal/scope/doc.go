// Package scope gives a program the cleanups and fatal errors of a test, so that
// it can use the tests' servers and relay.
package scope
