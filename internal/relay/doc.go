// Package relay puts a faulty network between a test's client and its server.
//
// A [Relay] forwards TCP from a loopback port to one address. It knows no
// protocol: a request is bytes from the client and a reply is bytes from the
// server, so it serves Redis and HTTP alike.
package relay
