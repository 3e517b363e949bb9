package kernel

import (
	"math"
	"math/bits"
	"unsafe"
)

// Purpose separates the uses of one seed.
type Purpose uint32

// The purposes.
const (
	TrainingSamples Purpose = iota
	HeldOutSamples
	Starts
	Noise
	DrawnRows
)

// Source is an addressable sequence of random numbers, in groups of one Tile. It is Threefry-4×32
// with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011), and every instruction set gives the same bits.
type Source struct {
	Seed    uint64
	Purpose Purpose
	Stream  uint64
}

// draw describes Groups groups of normals. Lane l of group g uses the counter (l, g, 0, 0), which
// Keys[0] shifts to its place in the sequence.
type draw struct {
	Out       *float32
	Groups    int
	Keys      [6][4]uint32
	Constants *Constant
}

func keySchedule(key, counter [4]uint32) (keys [6][4]uint32) {
	words := [5]uint32{key[0], key[1], key[2], key[3], 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]}
	for s := range keys {
		keys[s] = [4]uint32{words[s%5], words[(s+1)%5], words[(s+2)%5], words[(s+3)%5] + uint32(s)}
	}
	for i, c := range counter {
		keys[0][i] += c
	}
	return keys
}

func (s Source) keysAt(group uint64) [6][4]uint32 {
	return keySchedule(
		[4]uint32{uint32(s.Seed), uint32(s.Seed >> 32), uint32(s.Purpose), uint32(s.Stream >> 32)},
		[4]uint32{0, uint32(group), uint32(group >> 32), uint32(s.Stream)})
}

// Rotations are Threefry's, by round.
var Rotations = [8][2]int{{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}}

func threefry(keys *[6][4]uint32, lane, group uint32) [4]uint32 {
	a, b, c, d := lane+keys[0][0], group+keys[0][1], keys[0][2], keys[0][3]
	for round := range 20 {
		a, c = a+b, c+d
		// Swapping b and d is the cipher's permutation.
		b, d = bits.RotateLeft32(d, Rotations[round%8][1])^c, bits.RotateLeft32(b, Rotations[round%8][0])^a
		if round%4 == 3 {
			key := &keys[round/4+1]
			a, b, c, d = a+key[0], b+key[1], c+key[2], d+key[3]
		}
	}
	return [4]uint32{a, b, c, d}
}

// Below returns draw number index, uniform on 0 … n−1.
func (s Source) Below(n int, index uint64) int {
	keys := s.keysAt(index)
	words := threefry(&keys, 0, 0)
	scaled, _ := bits.Mul64(uint64(words[0])<<32|uint64(words[1]), uint64(n))
	return int(scaled)
}

// Normals fills whole groups of out with standard normals, from the given group on.
func (s Source) Normals(out []float32, group uint64) { s.normalsBy(Sets[0], out, group) }

func (s Source) normalsBy(set *Set, out []float32, group uint64) {
	for len(out) >= Tile {
		// The kernel counts groups in 32 bits.
		groups := min(uint64(len(out)/Tile), 1<<32-uint64(uint32(group)))
		set.normals(draw{Out: &out[0], Groups: int(groups), Keys: s.keysAt(group), Constants: &normalTable[0]})
		out, group = out[groups*Tile:], group+groups
	}
}

// SeriesTerms is the length of the series for ln, sin and cos.
const SeriesTerms = 5

// Places in normalTable; series have their highest power first.
const (
	normalLane = iota
	normalNext
	normalCarry
	normalMantissa
	normalRoot
	normalHalf
	normalOne
	normalTop
	normalLn2
	normalArc
	normalStart
	normalLog
	normalSin = normalLog + SeriesTerms
	normalCos = normalSin + SeriesTerms

	rootHalfBits = 0x3f3504f3
	arc          = math.Pi / 2 / (1 << 24)
)

var normalTable = func() []Constant {
	var lanes Constant
	for lane := range lanes {
		lanes[lane] = math.Float32frombits(uint32(lane))
	}
	return append(
		[]Constant{lanes, integer(1), integer(0x3f800000 - rootHalfBits), integer(1<<23 - 1), integer(rootHalfBits)},
		table(0.5, 1, 127+31, math.Ln2, arc, arc/2-math.Pi/4,
			2.0/9, 2.0/7, 2.0/5, 2.0/3, 2,
			1.0/362880, -1.0/5040, 1.0/120, -1.0/6, 1,
			1.0/40320, -1.0/720, 1.0/24, -1.0/2, 1)...)
}()

// boxMuller turns two words into two normals, of size up to 6.7. The conversions forbid fused
// multiply-adds, which would make the bits depend on the CPU.
func boxMuller(p, q uint32) (float32, float32) {
	series := func(at int, z float32) float32 { return horner(normalTable[at:at+SeriesTerms], float32(z*z)) }

	// p gives u = m·2ᵉ in (0, 1] with m near 1, and ln m = 2·artanh((m−1)/(m+1)).
	split := math.Float32bits(float32(p>>1)+0.5) + (0x3f800000 - rootHalfBits)
	m := math.Float32frombits(split&(1<<23-1) + rootHalfBits)
	s := (m - 1) / (m + 1)
	minusLog := float32((127+31-float32(split>>23))*math.Ln2) - float32(series(normalLog, s)*s)
	radius := float32(math.Sqrt(float64(minusLog)))

	// q gives two signs and an angle within ±π/4 of the diagonal, which brings the factor √2.
	angle := float32(float32(q>>8)*normalTable[normalArc][0]) + normalTable[normalStart][0]
	sin, cos := float32(series(normalSin, angle)*angle), series(normalCos, angle)
	return math.Float32frombits(math.Float32bits((cos-sin)*radius) ^ q<<31),
		math.Float32frombits(math.Float32bits((cos+sin)*radius) ^ q>>1<<31)
}

func normalsGo(d draw) {
	for group := range d.Groups {
		out := unsafe.Slice(shifted(d.Out, group*RowBytes), Tile)
		for lane := range Lanes {
			words := threefry(&d.Keys, uint32(lane), uint32(group))
			out[lane], out[Lanes+lane] = boxMuller(words[0], words[1])
			out[2*Lanes+lane], out[3*Lanes+lane] = boxMuller(words[2], words[3])
		}
	}
}
