package body

// Buffered reports whether the body has been taken from its source, as HandOver
// does once a key function has read any of it.
func (s *Scope) Buffered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf != nil
}
