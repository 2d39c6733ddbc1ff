package scope

import (
	"fmt"
	"runtime"
	"slices"
)

// A Scope belongs to the goroutine on which Run calls its function.
type Scope struct {
	cleanups []func()
	err      error
}

// Run calls f and then its cleanups, last first. It returns what made f stop early.
func Run(f func(*Scope)) error {
	s := new(Scope)
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(s)
	}()
	<-done
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return s.err
}

// Cleanup registers a function to call when the scope ends.
func (s *Scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

// Check ends the scope if err is not nil.
func (s *Scope) Check(err error) {
	if err != nil {
		s.err = err
		runtime.Goexit()
	}
}

// Fatalf ends the scope with an error.
func (s *Scope) Fatalf(format string, args ...any) { s.Check(fmt.Errorf(format, args...)) }

// Skipf is Fatalf: a program has nothing to skip to.
func (s *Scope) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

// Helper does nothing, since errors carry no line numbers.
func (*Scope) Helper() {}
