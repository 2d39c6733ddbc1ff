package main

import "sync"

type order struct {
	Number   int    `json:"number"`
	User     string `json:"user"`
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

// store stands for the database that the instances share. It takes duplicates gladly.
type store struct {
	latency func()

	mu     sync.Mutex
	orders []order
}

func (s *store) add(o order) order {
	s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	o.Number = len(s.orders) + 1
	s.orders = append(s.orders, o)
	return o
}

func (s *store) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.orders)
}
