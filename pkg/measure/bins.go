package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Condense is NewLaw for the many nodes of a continuous law. It takes linear time, and joins close
// nodes into a thousand pieces or two, which keep their mass and mean. That moves the law by less than a
// thousandth of its deviation. Up to 4096 values it is NewLaw, and lone atoms always stay exact.
func Condense(values, weights []float64) (*Law, error) {
	if len(values) <= 4096 {
		return NewLaw(values, weights)
	}
	if err := check(values, weights); err != nil {
		return nil, err
	}
	centre, deviation, total := stat.Mean(values, weights), 0.0, 0.0
	for i, x := range values {
		w := weightAt(weights, i)
		deviation, total = deviation+w*math.Abs(x-centre), total+w
	}
	b := newBins(centre, deviation/total, 8)
	b.add(values, weights)
	return b.law(), nil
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
	for k, x := range values {
		w, offset := weightAt(weights, k), x-b.centre
		side := &b.sides[1-math.Float64bits(offset)>>63]
		i := int(min((math.Float64bits(1+math.Abs(offset)*b.zoom)-math.Float64bits(1))>>shift, lastBin))
		for i >= len(*side) {
			*side = append(*side, bin{lump: lump{lo: math.Inf(1), hi: math.Inf(-1)}})
		}
		in := &(*side)[i]
		in.lo, in.hi, in.mass, in.moment = min(in.lo, x), max(in.hi, x), in.mass+w, in.moment+w*offset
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
