package main

import "sync"

type order struct {
	Payments  int `json:"payments"`
	PaidCents int `json:"paid_cents"`
}

// store stands for the database that the instances share. Each call is atomic,
// but what was read may be out of date by the time it is returned.
type store struct {
	latency func()

	mu     sync.Mutex
	orders map[string]order
}

func newStore(latency func()) *store {
	return &store{latency: latency, orders: map[string]order{}}
}

func (s *store) createIfAbsent(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.orders[id]; !exists {
		s.orders[id] = order{}
	}
}

func (s *store) find(id string) (order, bool) {
	defer s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	found, exists := s.orders[id]
	return found, exists
}

func (s *store) addPayment(id string, cents int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.orders[id]
	s.orders[id] = order{Payments: before.Payments + 1, PaidCents: before.PaidCents + cents}
}
