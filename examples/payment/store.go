package main

import (
	"errors"
	"sync"
)

var errStaleFence = errors.New("stale fence: a later holder has claimed the order")

type order struct {
	Owner   string
	Fence   int64
	Charges []payment
}

func (o order) paid() bool { return len(o.Charges) > 0 }

// store stands for the database that the instances share. Each call is atomic,
// but what claim has read may be out of date by the time it is returned.
type store struct {
	latency func()

	mu     sync.Mutex
	orders map[string]order
}

func (s *store) find(id string) (order, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, exists := s.orders[id]
	return found, exists
}

// claim shuts out earlier holders as it reads, so none can write behind the reader's back:
//
//	UPDATE orders SET fence = GREATEST(fence, $2) WHERE id = $1 RETURNING *
func (s *store) claim(id string, fence int64) order {
	defer s.latency()
	s.mu.Lock()
	defer s.mu.Unlock()
	claimed := s.orders[id]
	claimed.Fence = max(claimed.Fence, fence)
	s.orders[id] = claimed
	return claimed
}

// charge debits the wallet in a transaction that first checks the fence:
//
//	UPDATE orders SET paid_by = $3 WHERE id = $1 AND fence = $2
func (s *store) charge(p payment, fence int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	charged := s.orders[p.Order]
	if fence != charged.Fence {
		return errStaleFence
	}
	charged.Charges = append(charged.Charges, p)
	s.orders[p.Order] = charged
	return nil
}
