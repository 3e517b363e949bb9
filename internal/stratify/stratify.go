// Package stratify draws stratified samples of indices, which represent a set better than independent draws do.
package stratify

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// ByKey returns n of the indices below all. It sorts them by a key and draws one from each of n equal parts, so the
// sample has nearly the same law of keys as the set. Of very many indices it sorts only a larger sample.
func ByKey(n, all int, seed uint64, key func(i int) float64) []int {
	const mostSorted, sortedForEach = 1 << 19, 64
	if n >= all {
		return byIndex(n, all, seed)
	}
	sample := byIndex(min(all, sortedForEach*n, max(n, mostSorted)), all, seed)
	keys, order := make([]float64, len(sample)), make([]int, len(sample))
	for i, index := range sample {
		keys[i] = key(index)
	}
	floats.Argsort(keys, order)
	picked := byIndex(n, len(sample), seed+1)
	for i, rank := range picked {
		picked[i] = sample[order[rank]]
	}
	return picked
}

// byIndex cuts the indices below all into n equal ranges, and draws one index from each.
func byIndex(n, all int, seed uint64) []int {
	random, picked := rand.New(rand.NewPCG(seed, uint64(all))), make([]int, n)
	for i := range picked {
		from, to := i*all/n, (i+1)*all/n
		picked[i] = from + random.IntN(max(to-from, 1))
	}
	return picked
}
