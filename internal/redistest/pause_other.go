//go:build !unix

package redistest

// Pause skips the test: only Unix can freeze a process.
func (s *Server) Pause(t TB) {
	t.Helper()
	t.Skipf("needs SIGSTOP to pause a server")
}

// Resume skips the test, as Pause does.
func (s *Server) Resume(t TB) {
	t.Helper()
	t.Skipf("needs SIGCONT to resume a server")
}
