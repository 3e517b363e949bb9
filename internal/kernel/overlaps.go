package kernel

import (
	"math/bits"
	"unsafe"
)

// Overlaps counts, for each pair of a block's samples, the particles whose gates are open for both.
//
// A page has a vector for each sample, with a bit for each particle of a few tiles. Only the low
// half of each byte is used, so that one lookup counts it.
type Overlaps struct {
	gates   *Gates
	marks   [][Tile]uint32 // for each tile of a page, each particle's bit in its lane
	samples int
	tiles   int // in the pages
	pages   []Constant
	totals  []float32
	counts  []uint32
}

// So many pages keep the count of a lane within one byte.
const pageCount = 15

// pairing describes Out = for each pair of samples, the bits that they share over some pages.
type pairing struct {
	Pages, Samples, PageStride int // at least one page and two samples
	In, Constants              *Constant
	Out                        *float32
}

// NewOverlaps makes room for blocks of up to so many samples.
func (g *Gates) NewOverlaps(samples int) *Overlaps {
	const bitsInLane = 16
	o := &Overlaps{
		gates: g, marks: make([][Tile]uint32, bitsInLane*g.lanes/Tile), pages: make([]Constant, pageCount*samples),
		totals: make([]float32, Pairs(samples)), counts: make([]uint32, Pairs(samples)),
	}
	for i := range len(o.marks) * Tile {
		bit := i / g.lanes
		o.marks[i/Tile][i%Tile] = 1 << (bit/4*8 + bit%4)
	}
	return o
}

// Pairs is the number of pairs l < k among some samples. Lists of pairs go by l, and then by k.
func Pairs(samples int) int { return samples * (samples - 1) / 2 }

// Begin starts the count for a block of at least two samples.
func (o *Overlaps) Begin(samples int) {
	o.samples = samples
	clear(o.counts)
}

// Steps is Set.Steps[Ramp][Frozen] for the whole block, which also counts. It overwrites s.
func (o *Overlaps) Steps(s *Steps) {
	for left := s.Tiles; ; {
		page, place := o.tiles/len(o.marks), o.tiles%len(o.marks)
		s.Tiles, s.Coef = min(left, len(o.marks)-place), &o.pages[page*o.samples][0]
		s.Slopes, s.SlopesTile = (*float32)(unsafe.Pointer(&o.marks[place])), RowBytes
		o.gates.mark(s)
		if o.tiles += s.Tiles; o.tiles == pageCount*len(o.marks) {
			o.count()
		}
		if left -= s.Tiles; left == 0 {
			return
		}
		s.Z, s.A, s.Ahead = shifted(s.Z, s.Tiles*s.ZTile), shifted(s.A, s.Tiles*s.ATile), s.Ahead+uintptr(s.Stride*s.Count*s.Tiles)
	}
}

// Counts returns the count of each pair since Begin.
func (o *Overlaps) Counts() []uint32 {
	if o.tiles > 0 {
		o.count()
	}
	return o.counts[:Pairs(o.samples)]
}

func (o *Overlaps) count() {
	pages := (o.tiles + len(o.marks) - 1) / len(o.marks)
	o.gates.pair(pairing{pages, o.samples, 4 * Lanes * o.samples, &o.pages[0], &pairConstants[0], &o.totals[0]})
	for i, total := range o.totals[:Pairs(o.samples)] {
		o.counts[i] += uint32(int32(total))
	}
	clear(o.pages[:pages*o.samples])
	o.tiles = 0
}

// pairConstants is the bits in each number below 16, a byte each, and the mask of a lane's low byte.
var pairConstants = func() (constants [2]Constant) {
	counts := (*[4 * Lanes]uint8)(unsafe.Pointer(&constants[0]))
	for i := range counts {
		counts[i] = uint8(bits.OnesCount(uint(i % 16)))
	}
	constants[1] = integer(0xff)
	return constants
}()

func wordsAt(p *float32, bytes int) *[Lanes]uint32 {
	return (*[Lanes]uint32)(unsafe.Add(unsafe.Pointer(p), bytes))
}

func markGo(s *Steps) {
	ramp := unitAt(Ramp, s.Unit)
	for tile := range s.Tiles {
		for k := s.First; k < s.First+s.Count; k++ {
			z, marked := s.openZ(tile, k), wordsAt(s.Coef, 4*Lanes*k)
			s.activate(ramp, k-s.First, &z, rowAt(s.A, tile*s.ATile))
			for i, mark := range gatesAt(s.Slopes, tile*s.SlopesTile) {
				if _, slope := ramp.At(z[i]); slope != 0 {
					marked[i%Lanes] |= mark
				}
			}
		}
	}
}

func pairGo(p pairing) {
	out := unsafe.Slice(p.Out, Pairs(p.Samples))[:0]
	for l := range p.Samples {
		for k := l + 1; k < p.Samples; k++ {
			total := 0
			for page := range p.Pages {
				earlier := wordsAt(&p.In[0], page*p.PageStride+4*Lanes*l)
				for lane, word := range wordsAt(&p.In[0], page*p.PageStride+4*Lanes*k) {
					total += bits.OnesCount32(word & earlier[lane])
				}
			}
			out = append(out, float32(total))
		}
	}
}
