package main

import "sync"

type coupon struct{ Redemptions int }

// store stands for the database that the instances share. Each call is atomic,
// but what was read may be out of date by the time it is returned.
type store struct {
	latency func()

	mu      sync.Mutex
	coupons map[string]coupon
	stock   map[string]int
	texts   []string
}

func (s *store) coupon(token string) (coupon, bool) {
	defer s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	found, exists := s.coupons[token]
	return found, exists
}

func (s *store) redeem(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.coupons[token] = coupon{Redemptions: s.coupons[token].Redemptions + 1}
}

func (s *store) queueText(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts = append(s.texts, text)
}

func (s *store) textCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.texts)
}

func (s *store) stockOf(item string) int {
	defer s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stock[item]
}

func (s *store) setStock(item string, left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stock[item] = left
}
