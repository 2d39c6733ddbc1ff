// Package load calls something from many goroutines and counts the calls.
//
// Its callers reuse their request, body and writer, so they allocate nothing,
// and they check every response: one wrong answer fails the whole run.
package load
