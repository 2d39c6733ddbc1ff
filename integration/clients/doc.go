// Package clients tests replay against real HTTP clients that retry, and against rs/cors.
package clients
