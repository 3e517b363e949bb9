package main

import (
	"math/bits"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Registers of the steps kernels.
const (
	sSample scalar = 1 + iota
	sCount
	sTiles
	sZTile
	sSlopesTile
	sATile
	sSums
	sStrip
	sCoef
	sTerms
	sPointer
	sUnit
	sAhead
)

// stepper writes the code for a few consecutive samples on one strip of a tile. Their z, and their
// a if it moves, stay in registers while each sample's slope is passed on to the later ones.
type stepper struct {
	machine
	mode     kernel.Mode
	activate func(strip)
	samples  int
	toStrip  func(scalar)
}

// stepSums is how many rows of a strip fit the registers.
const stepSums = 4

// busySums is how many independent sums keep a CPU busy, while each multiply-add waits for the one before it.
const busySums = 8

func stripVectors(m machine) int {
	if m.vectors() < 4*(stepSums+2)+3 {
		return 2
	}
	return 4
}

// parts is how many sums each sample has in registers: z, and perhaps a.
func parts(mode kernel.Mode) int {
	if mode == kernel.MovingA {
		return 2
	}
	return 1
}

func (s stepper) row(index int) []vector {
	row := make([]vector, stripVectors(s))
	for v := range row {
		row[v] = vector(index*len(row) + v)
	}
	return row
}

// sum is the registers of a sample's z (part 0) or a (part 1).
func (s stepper) sum(sample, part int) []vector { return s.row(sample*parts(s.mode) + part) }
func (s stepper) slope() []vector               { return s.row(stepSums) }
func (s stepper) value() []vector               { return s.row(stepSums + 1) }
func (s stepper) spare(i int) vector            { return s.row(stepSums + 2)[0] + vector(i) }

func (s stepper) cell(rows, v int) address { return cellAt(s, sPointer, rows, v) }

// cellAt is vector v of the strip that lies so many rows after a pointer.
func cellAt(m machine, base scalar, rows, v int) address {
	return at(base, rows*rowBytes+v*m.vectorBytes())
}

func steps(m machine, mode kernel.Mode, activate func(strip)) {
	s := stepper{machine: m, mode: mode, activate: activate}
	eachPanel(s, []int{stepSums / parts(mode), 1}, stepper.write, func() {})
}

func eachPanel(s stepper, sizes []int, body func(stepper), after func()) {
	s.get(sUnit, field("Steps_Unit"))
	s.get(sCount, field("Steps_Count"))
	s.get(sSample, field("Steps_First"))
	s.get(sSums, field("Steps_Sums"))
	s.get(sAhead, field("Steps_Fetch+Fetch_Ahead"))
	inPanels(s, sCount, sizes, func(samples int) {
		s.samples = samples
		eachStrip(s, body)
		s.increase(sSample, samples)
		s.increase(sSums, samples*constantBytes)
		after()
	})
}

// eachStrip loops over tiles inside the loop over samples: a sample waits for the one before it,
// and the CPU overlaps the tiles meanwhile.
func eachStrip(s stepper, body func(stepper)) {
	s.get(sTiles, field("Steps_Tiles"))
	s.get(sZTile, field("Steps_Z"))
	s.get(sSlopesTile, field("Steps_Slopes"))
	s.get(sATile, field("Steps_A"))
	repeat(s, "tile", sTiles, func() {
		strips(s, sStrip, rowBytes, stripVectors(s)*s.vectorBytes(), func(toStrip func(scalar)) {
			s.toStrip = toStrip
			body(s)
		})
		s.fetch()
		s.increase(sZTile, field("Steps_ZTile"))
		s.increase(sSlopesTile, field("Steps_SlopesTile"))
		s.increase(sATile, field("Steps_ATile"))
	})
}

// fetch prefetches for all its samples at once.
func (s stepper) fetch() {
	s.get(sTerms, field("Steps_Fetch+Fetch_Stride"))
	end := s.text().newLabel("fetched")
	for line := range kernel.StepsFetch / constantBytes {
		s.jumpIfBelow(sTerms, line*constantBytes+1, end)
		for sample := range s.samples {
			s.prefetch(at(sAhead, (line*s.samples+sample)*constantBytes))
		}
	}
	s.text().mark(end)
	for range s.samples {
		s.increase(sAhead, sTerms)
	}
}

func (s stepper) startZ() {
	s.get(sTerms, field("Steps_Terms"))
	either(s, sTerms, s.loadZ, s.findZ)
}

func (s stepper) write() {
	switch {
	case s.mode != kernel.MovingA:
		s.startZ()
	case stepSums/parts(s.mode)*stripVectors(s) >= busySums:
		s.startZ()
		s.scaleA(s.addOutputs)
	default:
		s.scaleA(s.addOutputsInPairs)
		s.startZ()
	}
	if s.mode.Recurs() {
		s.addHistory()
	}
	for sample := range s.samples {
		if s.mode == kernel.OnSphere {
			s.sphereStep(sample)
		}
		s.activateAndWeigh(sample)
		if s.mode.Recurs() {
			s.passOn(sample)
		}
	}
}

// point aims sPointer at this strip of a tile's first row.
func (s stepper) point(tile scalar) {
	s.move(sPointer, tile)
	s.toStrip(sPointer)
}

// sampleIndex sets dst = base + sSample·2^doublings.
func sampleIndex(m machine, dst scalar, base any, doublings int) {
	m.move(dst, sSample)
	m.double(dst, doublings)
	m.increase(dst, base)
}

func (s stepper) loadZ() {
	sampleIndex(s, sPointer, sZTile, 8)
	s.toStrip(sPointer)
	for sample := range s.samples {
		for v, z := range s.sum(sample, 0) {
			s.copy(z, s.cell(sample, v))
		}
	}
}

func (s stepper) zeroZ() {
	for sample := range s.samples {
		for _, z := range s.sum(sample, 0) {
			s.zero(z)
		}
	}
}

func (s stepper) findZ() {
	s.zeroZ()
	s.point(sATile)
	s.increase(sPointer, field("Steps_W"))
	sampleIndex(s, sCoef, field("Steps_X"), 2)
	s.addTerms(1, "Steps_XStride")
}

func (s stepper) scaleA(addFurtherOutputs func()) {
	s.point(sATile)
	sampleIndex(s, sCoef, field("Steps_Scales"), 2)
	for sample := range s.samples {
		s.broadcast(s.spare(0), at(sCoef, 4*sample))
		for v, a := range s.sum(sample, 1) {
			s.binary(mul, a, s.spare(0), s.cell(0, v))
		}
	}
	s.get(sTerms, field("Steps_FurtherOutputs"))
	unlessBelow(s, sTerms, 1, addFurtherOutputs)
}

func (s stepper) addOutputs() { repeat(s, "output", sTerms, func() { s.addOutput(1) }) }

// addOutputsInPairs has twice as many independent sums, since it borrows the registers of z.
func (s stepper) addOutputsInPairs() {
	s.zeroZ()
	inPanels(s, sTerms, []int{2, 1}, func(outputs int) {
		for part := range outputs {
			s.addOutput(part)
		}
	})
	for sample := range s.samples {
		for v, a := range s.sum(sample, 1) {
			s.binary(add, a, a, s.sum(sample, 0)[v])
		}
	}
}

// addOutput adds the next row of a, times its scales, to one part of each sample's sums.
func (s stepper) addOutput(part int) {
	s.increase(sPointer, rowBytes)
	s.increase(sCoef, field("Steps_ScalesStride"))
	for v, a := range s.slope() {
		s.copy(a, s.cell(0, v))
	}
	s.addToSamples(0, part, s.slope())
}

// addHistory leaves sCoef at the coefficients of the first of these samples.
func (s stepper) addHistory() {
	sampleIndex(s, sCoef, field("Steps_Coef"), 2)
	s.get(sTerms, field("Steps_CoefStride"))
	unlessBelow(s, sTerms, 1, func() {
		unlessBelow(s, sSample, 1, func() {
			s.move(sTerms, sSample)
			s.point(sSlopesTile)
			s.addTerms(s.mode.HistoryRows(), "Steps_CoefStride")
		})
	})
}

// addTerms adds multiples of sTerms terms at sPointer to each sample's sums. A term has so many rows.
func (s stepper) addTerms(rows int, stride string) {
	repeat(s, "term", sTerms, func() {
		for part := range min(rows, parts(s.mode)) {
			for v, term := range s.slope() {
				s.copy(term, s.cell(part, v))
			}
			s.addToSamples(0, part, s.slope())
			s.increase(sCoef, field(stride))
		}
		s.increase(sPointer, rowBytes*rows)
	})
}

func (s stepper) addToSamples(from, part int, term []vector) {
	for sample := from; sample < s.samples; sample++ {
		s.broadcast(s.spare(0), at(sCoef, 4*sample))
		for v, sum := range s.sum(sample, part) {
			s.addProduct(sum, s.spare(0), term[v])
		}
	}
}

func (s stepper) activateAndWeigh(sample int) {
	s.activate(strip{
		s.machine, s.sum(sample, 0), s.value(), s.slope(), s.spare, s.mode.Recurs(),
		func(scale func(int, vector)) { s.weigh(sample, scale) },
	})
}

// weigh multiplies by a: it adds the values to the sample's sum, and scales the slopes. Mode OnlyValues has
// no a, and records the values as they are.
func (s stepper) weigh(sample int, scale func(v int, a vector)) {
	if s.mode == kernel.OnlyValues {
		s.pointAtHistory()
		for v, value := range s.value() {
			s.store(s.cell(sample, v), value)
		}
		return
	}
	tile, row := sATile, 0
	if s.mode == kernel.OnSphere {
		tile, row = sSlopesTile, kernel.RunningRowA
	}
	s.point(tile)
	total := s.spare(0)
	for v, value := range s.value() {
		a := s.sum(sample, parts(s.mode)-1)[v]
		if s.mode != kernel.MovingA {
			a = s.spare(1)
			s.copy(a, s.cell(row, v))
		}
		if s.mode != kernel.Frozen {
			scale(v, a)
		}
		s.addToTotal(total, v, value, a)
	}
	s.addToSum(sample, total)
}

func (s stepper) addToTotal(total vector, v int, value, a vector) {
	if v == 0 {
		s.binary(mul, total, value, a)
	} else {
		s.addProduct(total, value, a)
	}
}

func (s stepper) addToSum(sample int, total vector) {
	s.binary(add, total, total, at(sSums, sample*constantBytes))
	s.store(at(sSums, sample*constantBytes), total)
}

// pointAtHistory aims sPointer at this strip of the first row of the panel's first sample.
func (s stepper) pointAtHistory() {
	s.move(sPointer, sSample)
	for range s.mode.HistoryRows() - 1 {
		s.increase(sPointer, sSample)
	}
	s.double(sPointer, bits.TrailingZeros(rowBytes))
	s.increase(sPointer, sSlopesTile)
	s.toStrip(sPointer)
}

// passOn records a sample, and adds its step to the later ones of the panel.
func (s stepper) passOn(sample int) {
	terms := [][]vector{kernel.SlopeRow: s.slope()}
	if s.mode != kernel.FixedA {
		terms = append(terms, s.value())
		s.point(sATile)
		for v, value := range s.value() {
			s.binary(mul, value, value, s.cell(-1, v)) // or the padding would come to life
		}
	}
	if s.mode == kernel.OnSphere {
		s.stretchSlopes(sample)
	}
	s.pointAtHistory()
	for part, term := range terms {
		if part < parts(s.mode) {
			s.addToSamples(sample+1, part, term)
			s.increase(sCoef, field("Steps_CoefStride"))
		}
		for v := range term {
			s.store(s.cell(sample*s.mode.HistoryRows()+part, v), term[v])
		}
	}
	s.fetchHistory(sample*s.mode.HistoryRows(), s.mode.HistoryRows())
}

// fetchHistory prefetches the strip in some rows from sPointer on, but for later tiles. It overwrites sPointer
// and sTerms.
func (s stepper) fetchHistory(first, rows int) {
	s.get(sTerms, field("Steps_SlopesAhead"))
	unlessBelow(s, sTerms, 1, func() {
		s.increase(sPointer, sTerms)
		for row := first; row < first+rows; row++ {
			for line := 0; line < stripVectors(s)*s.vectorBytes(); line += constantBytes {
				s.prefetch(at(sPointer, row*rowBytes+line))
			}
		}
	})
}
