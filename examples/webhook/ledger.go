package main

import (
	"errors"
	"sync/atomic"
)

var errLedgerDown = errors.New("the ledger is down")

// ledger stands for the database that the instances share.
type ledger struct {
	latency func()

	down    atomic.Bool
	balance atomic.Int64
}

func (l *ledger) credit(cents int) error {
	l.latency()
	if l.down.Load() {
		return errLedgerDown
	}
	l.balance.Add(int64(cents))
	return nil
}
