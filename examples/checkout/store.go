package main

import (
	"strconv"
	"sync"
)

const firstOrderNumber = 1001

type order struct {
	Guest    string
	Quantity int
}

// store stands for the database that the instances share. It takes duplicates gladly.
type store struct {
	latency func()

	mu     sync.Mutex
	orders map[string]order
}

func newStore(latency func()) *store {
	return &store{latency: latency, orders: map[string]order{}}
}

func (s *store) add(o order) (number string) {
	s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	number = strconv.Itoa(firstOrderNumber + len(s.orders))
	s.orders[number] = o
	return number
}

func (s *store) find(number string) (order, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, found := s.orders[number]
	return o, found
}

func (s *store) countOf(guest string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if o.Guest == guest {
			count++
		}
	}
	return count
}
