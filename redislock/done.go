package redislock

import "sync"

// A doneValue is what a completion writes. Its memory is reused, since a result
// is most of what a request would otherwise leave for the collector.
type doneValue struct{ bytes []byte }

var doneValues = sync.Pool{New: func() any { return new(doneValue) }}

func newDoneValue(held heldValue, result []byte) *doneValue {
	d, size := doneValues.Get().(*doneValue), len(held)+len(result)
	if cap(d.bytes) < size || cap(d.bytes) > 2*size { // a small value must not keep a large one's memory
		d.bytes = make([]byte, 0, size+size/8)
	}
	d.bytes = held.appendDone(d.bytes[:0], result)
	return d
}

// recycle is only for a value that no batch can still be sending.
func (d *doneValue) recycle() { doneValues.Put(d) }

func (d *doneValue) size() int {
	if d == nil {
		return 0
	}
	return len(d.bytes)
}
