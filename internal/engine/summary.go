package engine

import "math"

// Summary describes some particles in a size that does not grow with their number.
type Summary struct {
	Count int64
	Sums  []Sum // the total of each of Model.Means
	// Histogram counts ‖w‖ by bin; see BinEdge.
	Histogram map[int]int64
}

// Merge adds the particles of another summary.
func (s *Summary) Merge(other Summary) {
	s.Count += other.Count
	if s.Sums == nil {
		s.Sums = make([]Sum, len(other.Sums))
	}
	MergeSums(s.Sums, other.Sums)
	if s.Histogram == nil {
		s.Histogram = make(map[int]int64, len(other.Histogram))
	}
	for bin, count := range other.Histogram {
		s.Histogram[bin] += count
	}
}

// The bin of a norm is the leading bits of its float32, which gives 32 bins to an octave. The bins are then fixed in
// advance, so shards can add their histograms without agreeing on a range.
const (
	BinShift  = 18 // the trailing bits, which are ignored
	binOffset = (127 - 20) << (23 - BinShift)
)

// BinEdge is the lower edge of a histogram bin. Bin 0 reaches from 0 to about 10⁻⁶.
func BinEdge(bin int) float64 {
	if bin == 0 {
		return 0
	}
	return float64(math.Float32frombits(uint32(bin+binOffset) << BinShift))
}

// BinOf is the histogram bin of a norm.
func BinOf(norm float64) int {
	return max(int(math.Float32bits(float32(norm))>>BinShift)-binOffset, 0)
}

// Tally builds a Summary without a map look-up for each particle.
type Tally struct {
	Summary
	first int
	bins  []int64
}

// NewTally begins a Summary of so many means.
func NewTally(means int) *Tally { return &Tally{Summary: Summary{Sums: make([]Sum, means)}} }

// Add counts a particle with this norm.
func (t *Tally) Add(norm float64) {
	bin := BinOf(norm)
	if t.bins == nil {
		t.first = bin
	}
	if bin < t.first {
		t.bins, t.first = append(make([]int64, t.first-bin), t.bins...), bin
	}
	for len(t.bins) <= bin-t.first {
		t.bins = append(t.bins, 0)
	}
	t.bins[bin-t.first]++
	t.Count++
}

// Finish returns the Summary with its histogram.
func (t *Tally) Finish() Summary {
	t.Histogram = make(map[int]int64, len(t.bins))
	for i, count := range t.bins {
		if count > 0 {
			t.Histogram[t.first+i] = count
		}
	}
	return t.Summary
}
