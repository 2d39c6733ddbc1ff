package keyfunc

import (
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A rank places a member in its object: a hash of its case-folded name, above
// its position. Names that encoding/json takes for one field therefore keep
// their order. So do names whose hashes collide, which can only make two
// requests differ.
type rank uint64

// positionBits is enough for the members that fit in 1 MiB.
const positionBits = 20

func newRank(name []byte, position int) rank {
	const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211
	hash := uint64(fnvOffset)
	for i := 0; i < len(name); {
		r, size := rune(name[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(name[i:])
			if folds := foldTable(); int(r) < len(folds) {
				r -= rune(folds[r])
			}
		} else if 'a' <= r && r <= 'z' {
			r -= 'a' - 'A'
		}
		hash = (hash ^ uint64(r)) * fnvPrime
		i += size
	}
	return rank(hash<<positionBits | uint64(position))
}

func (r rank) position() int { return int(r & (1<<positionBits - 1)) }

// foldTable says how far each rune is from the lowest that equals it when case is
// ignored. Asking package unicode every time would cost more than all the rest.
var foldTable = sync.OnceValue(func() []uint16 {
	last := unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi
	distances := make([]uint16, last+1)
	for r := range rune(len(distances)) {
		lowest := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			lowest = min(lowest, other)
		}
		distances[r] = uint16(r - lowest)
	}
	return distances
})

// sortRanks sorts ranks. It borrows the capacity of spare, and returns it.
// Hashes are spread evenly, so dealing them into about as many buckets as there
// are ranks sorts a wide object in linear time.
func sortRanks(ranks, spare []rank) []rank {
	const fewRanks = 48
	if len(ranks) <= fewRanks {
		slices.Sort(ranks)
		return spare
	}
	bucketBits := bits.Len(uint(len(ranks))) - 1
	shift, buckets := 64-bucketBits, 1<<bucketBits
	spare = slices.Grow(spare[:0], len(ranks)+buckets)
	unsorted, next := spare[:len(ranks)], spare[len(ranks):len(ranks)+buckets]
	copy(unsorted, ranks)
	clear(next)
	for _, r := range unsorted {
		next[r>>shift]++
	}
	var start rank
	for i, size := range next {
		next[i], start = start, start+size
	}
	for _, r := range unsorted {
		ranks[next[r>>shift]] = r
		next[r>>shift]++
	}
	start = 0
	for _, end := range next {
		if end-start > 1 {
			slices.Sort(ranks[start:end])
		}
		start = end
	}
	return spare
}
