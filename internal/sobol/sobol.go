// Package sobol spreads points over the unit cube more evenly than chance would.
package sobol

import (
	"math/bits"
	"math/rand/v2"
)

// seeds has, for each dimension after the first, a primitive polynomial as its bits and then the first
// direction numbers. They are those of Joe and Kuo (2008). In further dimensions random points do about as well.
var seeds = [][]uint32{
	{3, 1}, {7, 1, 3}, {11, 1, 3, 1}, {13, 1, 1, 1}, {19, 1, 1, 3, 3}, {25, 1, 3, 5, 13},
	{37, 1, 1, 5, 5, 17}, {41, 1, 1, 5, 5, 5}, {47, 1, 1, 7, 11, 19}, {55, 1, 1, 5, 1, 1},
	{59, 1, 1, 1, 3, 11}, {61, 1, 3, 5, 5, 31}, {67, 1, 3, 3, 9, 7, 49}, {91, 1, 1, 1, 15, 21, 21},
	{97, 1, 3, 1, 13, 27, 49}, {103, 1, 1, 1, 15, 7, 5}, {109, 1, 3, 1, 15, 13, 25}, {115, 1, 1, 5, 5, 19, 61},
	{131, 1, 3, 7, 11, 23, 15, 103}, {137, 1, 3, 7, 13, 13, 15, 69}, {143, 1, 1, 3, 13, 7, 35, 63},
	{145, 1, 3, 5, 9, 1, 25, 53}, {157, 1, 3, 1, 13, 9, 35, 107}, {167, 1, 3, 1, 5, 27, 61, 31},
	{171, 1, 1, 5, 11, 19, 41, 61}, {185, 1, 3, 5, 3, 3, 13, 69}, {191, 1, 1, 7, 13, 1, 19, 1},
	{193, 1, 3, 7, 5, 13, 19, 59}, {203, 1, 1, 3, 9, 25, 29, 41}, {211, 1, 3, 5, 13, 23, 1, 55},
	{213, 1, 3, 7, 3, 13, 59, 17}, {229, 1, 3, 1, 3, 5, 53, 69}, {239, 1, 1, 5, 5, 23, 33, 13},
	{241, 1, 1, 7, 7, 1, 61, 123}, {247, 1, 1, 7, 9, 13, 61, 49}, {253, 1, 3, 3, 5, 3, 55, 33},
}

const digits = 32

// directions returns the direction numbers of a dimension, as binary fractions.
func directions(dim int) (v [digits]uint32) {
	for i := range v {
		v[i] = 1 << (digits - 1 - i)
	}
	if dim == 0 {
		return v
	}
	polynomial, first := seeds[dim-1][0], seeds[dim-1][1:]
	degree := len(first)
	for i, m := range first {
		v[i] *= m
	}
	for i := degree; i < digits; i++ {
		v[i] = v[i-degree] >> degree
		for back := 1; back <= degree; back++ {
			v[i] ^= (polynomial >> (degree - back) & 1) * v[i-back]
		}
	}
	return v
}

// scramble flips each digit by a hash of the digits before it, as in Owen's scrambling. After the reversal, sums and
// products with even numbers carry only in that direction (Laine and Karras, 2011).
func scramble(x uint32, keys *[4]uint32) uint32 {
	x = bits.Reverse32(x)
	for _, key := range keys {
		x += bits.Reverse32(key)
		x ^= x * (key &^ 1)
	}
	return bits.Reverse32(x)
}

// Points returns points first … first+n−1 of a scrambled Sobol sequence inside the unit cube, as rows. The first 2ᵏ
// points spread best. Different seeds give independent sequences, each with the right expectation.
func Points(first, n, dim int, seed uint64) []float64 {
	points, random := make([]float64, n*dim), rand.New(rand.NewPCG(seed, uint64(dim)))
	inside := func(x uint32) float64 { return (float64(x) + 0.5) / (1 << digits) }
	for j := range min(dim, len(seeds)+1) {
		v, x := directions(j), uint32(0)
		for digit := range v { // the points come in the order of the Gray code
			x ^= v[digit] * uint32((first^first>>1)>>digit&1)
		}
		keys := [...]uint32{random.Uint32(), random.Uint32(), random.Uint32(), random.Uint32()}
		for i := range n {
			points[i*dim+j] = inside(scramble(x, &keys))
			x ^= v[bits.TrailingZeros(uint(first+i+1))]
		}
	}
	random = rand.New(rand.NewPCG(random.Uint64(), uint64(first)))
	for j := len(seeds) + 1; j < dim; j++ {
		for i := range n {
			points[i*dim+j] = inside(random.Uint32())
		}
	}
	return points
}
