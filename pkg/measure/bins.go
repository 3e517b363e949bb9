package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// condensedFrom is the most values that are sorted: about as many as there would be bins.
	condensedFrom = 4096
	// condensedBits gives bins of 1/256 of the spread, in which a continuous law is all but flat.
	condensedBits = 8
)

// Condense is NewLaw for the many nodes of a continuous law. It takes linear time, and joins close
// nodes into a thousand pieces or two, which keep their mass and mean. That moves the law by less than a
// thousandth of its deviation. Up to 4096 values it is NewLaw, and lone atoms always stay exact.
func Condense(values, weights []float64) (*Law, error) {
	if len(values) <= condensedFrom {
		return NewLaw(values, weights)
	}
	if err := check(values, weights); err != nil {
		return nil, err
	}
	b := binsForNodes(values, weights)
	b.add(values, normalised(weights, len(values)))
	return b.law(), nil
}

// binsForNodes centres empty bins on the mean, and scales them to the mean deviation from it.
func binsForNodes(values, weights []float64) *bins {
	shares := normalised(weights, len(values))
	centre, spread := floats.Dot(values, shares), 0.0
	for i, x := range values {
		spread += shares[i] * math.Abs(x-centre)
	}
	return newBins(centre, spread, condensedBits)
}

// normalised returns n weights that sum to 1. Nil weights are equal.
func normalised(weights []float64, n int) []float64 {
	if weights == nil {
		return slices.Repeat([]float64{1 / float64(n)}, n)
	}
	total, shares := floats.Sum(weights), make([]float64, n)
	for i, w := range weights {
		shares[i] = w / total
	}
	return shares
}

func weightAt(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

// bins widen with the distance from a centre, as floating-point numbers do, so they need no range.
type bins struct {
	centre, zoom float64
	octaveBits   uint     // there are 2^octaveBits bins for each doubling of 1 + zoom·distance
	sides        [2][]bin // below and above the centre, outwards
}

type bin struct {
	lump
	moment float64 // Σ mass·(x − centre)
}

func newBins(centre, scale float64, octaveBits uint) *bins {
	return &bins{centre: centre, zoom: 1 / max(scale, 1e-300), octaveBits: octaveBits}
}

func (b *bins) add(values, weights []float64) {
	const octaves = 32
	shift, lastBin := (52-b.octaveBits)&63, uint64(octaves)<<b.octaveBits-1
	centre, zoom := b.centre, b.zoom
	for k, x := range values {
		w, offset := weightAt(weights, k), x-centre
		side := &b.sides[1-math.Float64bits(offset)>>63]
		i := int(min((math.Float64bits(1+math.Abs(offset)*zoom)-math.Float64bits(1))>>shift, lastBin))
		for i >= len(*side) {
			*side = append(*side, bin{lump: lump{lo: math.Inf(1), hi: math.Inf(-1)}})
		}
		in := &(*side)[i]
		in.mass += w
		in.moment += w * offset
		// A new extreme is rare, so these branches cost less than min and max, which look out for NaN.
		if x < in.lo {
			in.lo = x
		}
		if x > in.hi {
			in.hi = x
		}
	}
}

// law spreads each bin evenly about its mean, as far as the nearer of its extreme values.
func (b *bins) law() *Law {
	lumps := make([]lump, 0, len(b.sides[0])+len(b.sides[1]))
	add := func(in bin) {
		if in.mass > 0 {
			mean := min(max(b.centre+in.moment/in.mass, in.lo), in.hi)
			reach := min(mean-in.lo, in.hi-mean)
			lumps = append(lumps, lump{max(mean-reach, in.lo), min(mean+reach, in.hi), in.mass})
		}
	}
	for _, in := range slices.Backward(b.sides[0]) {
		add(in)
	}
	for _, in := range b.sides[1] {
		add(in)
	}
	return fromLumps(lumps)
}
