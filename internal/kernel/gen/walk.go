package main

import (
	"math/bits"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Registers of a walk, beside sTerms, sPointer, sUnit and sAhead.
const (
	wTiles scalar = 1 + iota
	wStrips
	wCoef
	wSteps // how many samples of the panel have been taken
	// These point into the present strip: see walkArrays.
	wA
	wHistory
	wSlopes
	wValues
	wZ
)

// walkArrays names the field of a Walk that each pointer follows, and whether it is aimed at the present sample's row.
var walkArrays = map[scalar]struct {
	name     string
	atSample bool
}{wA: {"A", false}, wHistory: {"Slopes", false}, wSlopes: {"Slopes", true}, wValues: {"Values", true}, wZ: {"Z", true}}

// walker writes kernel.Walk. It takes the samples in panels. First it finds a panel's z, all but the effect of the
// panel's own steps, as a matrix product. Then it takes those steps, each for all the tiles in turn: a step waits for
// the one before it, and the CPU works on the other tiles meanwhile.
type walker struct{ machine }

func (w walker) row(index int) []vector {
	row := make([]vector, stripVectors(w))
	for v := range row {
		row[v] = vector(index*len(row) + v)
	}
	return row
}

// activation is the registers of an activation. It leaves the first two rows free.
func (w walker) activation(a []vector) strip {
	weigh := func(scale func(int, vector)) {
		for v := range a {
			scale(v, a[v])
		}
	}
	spare := func(i int) vector { return w.row(5)[0] + vector(i) }
	return strip{w.machine, w.row(2), w.row(3), w.row(4), spare, true, weigh}
}

func (w walker) cell(base scalar, row, v int) address { return cellAt(w, base, row, v) }

func (w walker) load(dst []vector, base scalar, row int) {
	for v := range dst {
		w.copy(dst[v], w.cell(base, row, v))
	}
}

func (w walker) save(base scalar, row int, src []vector) {
	for v := range src {
		w.store(w.cell(base, row, v), src[v])
	}
}

// duplicate copies one field of the argument to another. It overwrites sTerms.
func (w walker) duplicate(to, from string) {
	w.get(sTerms, field(from))
	w.put(field(to), sTerms)
}

// advance adds to a field of the argument. It overwrites sTerms.
func (w walker) advance(name string, by any) {
	w.get(sTerms, field(name))
	w.increase(sTerms, by)
	w.put(field(name), sTerms)
}

// pointAtSample aims a register at the present sample's item of an array, whose items have so many bytes.
func (w walker) pointAtSample(dst scalar, array string, bytes int) {
	w.get(dst, field("Walk_First"))
	w.double(dst, bits.TrailingZeros(uint(bytes)))
	w.increase(dst, field("Walk_"+array))
}

// eachStrip runs the body for every strip of every tile, with some of the walkArrays' pointers following it.
func (w walker) eachStrip(pointers []scalar, body func()) {
	for _, pointer := range pointers {
		if array := walkArrays[pointer]; array.atSample {
			w.pointAtSample(pointer, array.name, rowBytes)
		} else {
			w.get(pointer, field("Walk_"+array.name))
		}
	}
	advance := func(bytes int) {
		for _, pointer := range pointers {
			w.increase(pointer, bytes)
		}
	}
	w.get(wTiles, field("Walk_Tiles"))
	repeat(w, "tile", wTiles, func() {
		if bytes := stripVectors(w) * w.vectorBytes(); bytes == rowBytes {
			body()
		} else {
			w.set(wStrips, rowBytes/bytes)
			repeat(w, "strip", wStrips, func() {
				body()
				advance(bytes)
			})
			advance(-rowBytes)
		}
		for _, pointer := range pointers {
			w.increase(pointer, field("Walk_"+walkArrays[pointer].name+"Tile"))
		}
	})
}

// panels runs a kernel's two stages for each panel. The first is written once for each size. It leaves the number of
// samples in sTerms for the second.
func (w walker) panels(first func(samples int), second func()) {
	w.get(sUnit, field("Walk_Unit"))
	w.get(sAhead, field("Walk_Fetch+Fetch_Ahead"))
	w.duplicate("Walk_Sum", "Walk_Sums")
	w.startA()
	again, found := w.text().newLabel("panel"), w.text().newLabel("found")
	w.text().mark(again)
	w.get(wSteps, field("Walk_Count"))
	for _, samples := range kernel.WalkPanels {
		unlessBelow(w, wSteps, samples, func() {
			first(samples)
			w.advance("Walk_Count", -samples)
			w.set(sTerms, samples)
			w.jump(found)
		})
	}
	w.leave()
	w.text().mark(found)
	second()
	w.jump(again)
}

func walk(m machine, activate func(strip)) {
	w := walker{m}
	w.panels(func(samples int) {
		w.eachStrip([]scalar{wA, wHistory, wSlopes, wZ}, func() {
			w.findZ(samples)
			for sample := range samples {
				w.save(wSlopes, sample, w.row(sample))
			}
		})
	}, func() { w.steps(activate) })
}

// walkRectifier takes a panel's steps while its z is still in registers, since they are too short to be worth sharing
// among tiles.
func walkRectifier(m machine) {
	w := walker{m}
	w.panels(func(samples int) {
		w.eachStrip([]scalar{wA, wHistory, wSlopes, wValues, wZ}, func() {
			w.findZ(samples)
			w.rectify(samples)
		})
		w.advance("Walk_First", samples)
		w.advance("Walk_Sum", samples*constantBytes)
	}, func() {})
}

// startA puts a in the row before the slopes, with the steps before First.
func (w walker) startA() {
	a, push := w.row(0), w.row(1)[0]
	const back = wZ
	w.set(back, -rowBytes)
	w.multiply(back, field("Walk_First"))
	w.eachStrip([]scalar{wA, wHistory, wValues}, func() {
		w.load(a, wA, kernel.RowA)
		w.get(sTerms, field("Walk_First"))
		unlessBelow(w, sTerms, 1, func() {
			w.move(sPointer, wValues)
			w.increase(sPointer, back)
			w.get(wCoef, field("Walk_Pushes"))
			w.addRows(a, push, 4)
		})
		w.save(wHistory, -1, a)
	})
}

// addRows adds sTerms rows at sPointer to a sum, times the floats at wCoef.
func (w walker) addRows(sum []vector, factor vector, stride any) {
	repeat(w, "term", sTerms, func() {
		w.broadcast(factor, at(wCoef, 0))
		for v := range sum {
			w.addProduct(sum[v], factor, w.cell(sPointer, 0, v))
		}
		w.increase(wCoef, stride)
		w.increase(sPointer, rowBytes)
	})
}

// findZ leaves a panel's z in the first registers, and wCoef at the coefficients of its first sample's step.
func (w walker) findZ(samples int) {
	w.get(sTerms, field("Walk_Terms"))
	either(w, sTerms, func() {
		for sample := range samples {
			w.load(w.row(sample), wZ, sample)
		}
	}, func() {
		for sample := range samples {
			w.load(w.row(sample), wA, kernel.RowB)
		}
		w.move(sPointer, wA)
		w.increase(sPointer, kernel.RowW*rowBytes)
		w.pointAtSample(wCoef, "X", 4)
		w.addTerms(samples, "Walk_XStride")
	})
	w.pointAtSample(wCoef, "Coef", 4)
	w.get(sTerms, field("Walk_First"))
	unlessBelow(w, sTerms, 1, func() {
		w.move(sPointer, wHistory)
		w.addTerms(samples, "Walk_CoefStride")
	})
}

// addTerms adds multiples of sTerms rows at sPointer to each z of a panel.
func (w walker) addTerms(samples int, stride string) {
	term, factor := w.row(samples), w.row(samples + 1)[0]
	repeat(w, "term", sTerms, func() {
		w.load(term, sPointer, 0)
		w.addToSamples(0, samples, term, factor)
		w.fetch("Walk")
		w.increase(wCoef, field(stride))
		w.increase(sPointer, rowBytes)
	})
}

// addToSamples adds a term to the z of samples from … to−1, times the floats at wCoef.
func (w walker) addToSamples(from, to int, term []vector, factor vector) {
	for sample := from; sample < to; sample++ {
		w.broadcast(factor, at(wCoef, 4*sample))
		for v, z := range w.row(sample) {
			w.addProduct(z, factor, term[v])
		}
	}
}

// fetch prefetches a strip's share of kernel.ProductFetch.
func (w walker) fetch(argument string) {
	for line := 0; line < kernel.ProductFetch*stripVectors(w)*w.vectorBytes()/rowBytes; line += constantBytes {
		w.prefetch(at(sAhead, line))
	}
	w.increase(sAhead, field(argument+"_Fetch+Fetch_Stride"))
}

// steps takes a panel's sTerms samples.
func (w walker) steps(activate func(strip)) {
	const left, back = wZ, wZ
	a, push, sum := w.row(0), w.row(1)[0], w.row(1)[1]
	w.put(field("Walk_Left"), sTerms)
	w.get(wCoef, field("Walk_First"))
	w.multiply(wCoef, field("Walk_CoefStride"))
	w.pointAtSample(sTerms, "Coef", 4)
	w.increase(wCoef, sTerms)
	w.put(field("Walk_Column"), wCoef)
	w.set(wSteps, 0)
	w.get(left, field("Walk_Left"))
	repeat(w, "sample", left, func() {
		w.put(field("Walk_Left"), left)
		w.set(back, -rowBytes)
		w.multiply(back, wSteps)
		w.pointAtSample(sPointer, "Pushes", 4)
		w.broadcast(push, at(sPointer, 0))
		w.get(sPointer, field("Walk_Sum"))
		w.copy(sum, at(sPointer, 0))
		w.eachStrip([]scalar{wA, wHistory, wSlopes, wValues}, func() {
			s := w.activation(a)
			w.load(s.z, wSlopes, 0)
			unlessBelow(w, wSteps, 1, func() {
				w.move(sTerms, wSteps)
				w.move(sPointer, wSlopes)
				w.increase(sPointer, back)
				w.get(wCoef, field("Walk_Column"))
				w.addRows(s.z, s.spare(0), field("Walk_CoefStride"))
			})
			w.load(a, wHistory, -1)
			activate(s)
			w.save(wSlopes, 0, s.slope)
			w.passValues(s, a, push, sum)
		})
		w.get(sPointer, field("Walk_Sum"))
		w.store(at(sPointer, 0), sum)
		w.advance("Walk_Sum", constantBytes)
		w.advance("Walk_First", 1)
		w.advance("Walk_Column", 4)
		w.increase(wSteps, 1)
		w.get(left, field("Walk_Left"))
	})
}

// passValues adds a strip's values to the sample's sum and to a, and records them.
func (w walker) passValues(s strip, a []vector, push, sum vector) {
	total := s.spare(0)
	for v, value := range s.value {
		w.addToTotal(total, v, value, a[v])
		w.binary(mul, value, value, w.cell(wA, -1, v)) // or the padding would come to life
		w.addProduct(a[v], push, value)
	}
	w.binary(add, sum, total, sum)
	w.save(wHistory, -1, a)
	w.save(wValues, 0, s.value)
	w.fetchValues(1)
}

func (w walker) addToTotal(total vector, v int, value, a vector) {
	if v == 0 {
		w.binary(mul, total, value, a)
	} else {
		w.addProduct(total, value, a)
	}
}

func (w walker) fetchValues(samples int) {
	w.move(sPointer, wValues)
	w.increase(sPointer, field("Walk_ValuesAhead"))
	for sample := range samples {
		for line := 0; line < stripVectors(w)*w.vectorBytes(); line += constantBytes {
			w.prefetch(at(sPointer, sample*rowBytes+line))
		}
	}
}

// rectify takes the steps of a panel in one strip. Its value is that of ramp, and each slope takes the place of its z.
func (w walker) rectify(samples int) {
	const pushes, sums = sTerms, sPointer
	a, gap := w.row(samples), w.row(samples + 1)[0]
	value, push, total := gap+1, gap+2, gap+3
	w.fetchValues(samples)
	w.load(a, wHistory, -1)
	w.copy(gap, at(sUnit, 0))
	w.pointAtSample(pushes, "Pushes", 4)
	w.get(sums, field("Walk_Sum"))
	for sample := range samples {
		w.broadcast(push, at(pushes, 4*sample))
		for v, z := range w.row(sample) {
			w.whereAbove(z, gap)
			w.binary(greatest, value, gap, z)
			w.keepChosen(z, a[v])
			w.binary(sub, value, value, gap)
			w.addToTotal(total, v, value, a[v])
			w.addProduct(a[v], push, value)
			w.store(w.cell(wValues, sample, v), value)
		}
		w.addToSamples(sample+1, samples, w.row(sample), push)
		w.increase(wCoef, field("Walk_CoefStride"))
		w.save(wSlopes, sample, w.row(sample))
		w.binary(add, total, total, at(sums, sample*constantBytes))
		w.store(at(sums, sample*constantBytes), total)
	}
	w.save(wHistory, -1, a)
}
