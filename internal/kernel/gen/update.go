package main

import (
	"math/bits"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Registers of an update, beside sTerms, sPointer, sUnit and sAhead.
const (
	uTiles scalar = 1 + iota
	uStrip
	uA
	uSample
	uLeft    // samples after the present panel
	uCoefRow // of the panel's first sample
	uColumn
	uCoef
	uLow
)

// updater writes kernel.Update. It holds the slopes of a panel of samples in registers while the rows of w stream past.
type updater struct {
	walker
	slope func(strip) // leaves a·σ′ in the strip's slope, from its value, which may be the same registers
}

func (u updater) a() []vector      { return u.row(kernel.WalkPanels[0]) }
func (u updater) change() []vector { return u.row(kernel.WalkPanels[0] + 1) }
func (u updater) sum() []vector    { return u.row(kernel.WalkPanels[0] + 2) }
func (u updater) spare() vector    { return u.row(kernel.WalkPanels[0] + 3)[0] }

func update(m machine, slope func(strip)) {
	u := updater{walker{m}, slope}
	u.get(sAhead, field("Update_Fetch+Fetch_Ahead"))
	u.duplicate("Update_TileA", "Update_A")
	u.duplicate("Update_TileValues", "Update_Values")
	u.get(uTiles, field("Update_Tiles"))
	repeat(u, "tile", uTiles, func() {
		strips(u, uStrip, rowBytes, stripVectors(u)*u.vectorBytes(), u.strip)
		u.advance("Update_TileA", field("Update_ATile"))
		u.advance("Update_TileValues", field("Update_ValuesTile"))
	})
}

func (u updater) strip(toStrip func(scalar)) {
	u.get(uA, field("Update_TileA"))
	toStrip(uA)
	u.move(uLow, uA)
	u.increase(uLow, field("Update_Low"))
	u.load(u.a(), uA, 0)
	u.load(u.change(), uLow, 0)
	u.set(uSample, 0)
	u.get(uLeft, field("Update_Count"))
	u.get(uCoefRow, field("Update_Coef"))
	inPanels(u, uLeft, kernel.WalkPanels, func(samples int) {
		u.findSlopes(samples, toStrip)
		u.get(sTerms, field("Update_Rows"))
		unlessBelow(u, sTerms, 1, func() {
			u.move(uLow, uLeft)
			u.increase(uLow, -samples)
			either(u, uLow, func() { u.addToRows(samples, true) }, func() { u.addToRows(samples, false) })
		})
		u.increase(uSample, samples)
		for range samples {
			u.increase(uCoefRow, field("Update_CoefStride"))
		}
	})
	u.move(uLow, uA)
	u.increase(uLow, field("Update_Low"))
	u.settle(uA, u.change(), u.a()[0], u.a()[1])
}

// findSlopes also adds the panel's steps to a and to its change.
func (u updater) findSlopes(samples int, toStrip func(scalar)) {
	const values, pushes, weights = sPointer, uCoef, uColumn
	for _, array := range []struct {
		pointer scalar
		name    string
		bytes   uint
	}{{values, "TileValues", rowBytes}, {pushes, "Pushes", 4}, {weights, "Weights", 4}} {
		u.move(array.pointer, uSample)
		u.double(array.pointer, bits.TrailingZeros(array.bytes))
		u.increase(array.pointer, field("Update_"+array.name))
	}
	toStrip(values)
	u.get(sUnit, field("Update_Unit"))
	for sample := range samples {
		slope := u.row(sample)
		u.load(slope, values, sample)
		u.broadcast(u.spare(), at(weights, 4*sample))
		for v, value := range slope {
			u.addProduct(u.change()[v], u.spare(), value)
		}
		u.slope(strip{
			u.machine, u.sum(), slope, slope, func(int) vector { return u.spare() }, true, u.activation(u.a()).weigh,
		})
		u.broadcast(u.spare(), at(pushes, 4*sample))
		for v, a := range u.a() {
			u.addProduct(a, u.spare(), u.cell(values, sample, v))
		}
	}
}

// addToRows adds the panel's steps to the low halves of sTerms rows. The last panel carries them into the high halves.
func (u updater) addToRows(samples int, last bool) {
	const high, stride = sPointer, sUnit
	u.get(stride, field("Update_CoefStride"))
	u.move(high, uA)
	u.increase(high, field("Update_Out"))
	u.move(uLow, high)
	u.increase(uLow, field("Update_Low"))
	u.move(uColumn, uCoefRow)
	repeat(u, "row", sTerms, func() {
		u.load(u.sum(), uLow, 0)
		u.move(uCoef, uColumn)
		for sample := range samples {
			if sample > 0 {
				u.increase(uCoef, stride)
			}
			u.broadcast(u.spare(), at(uCoef, 0))
			for v, sum := range u.sum() {
				u.addProduct(sum, u.spare(), u.row(sample)[v])
			}
		}
		if last {
			u.settle(high, u.sum(), u.a()[0], u.a()[1])
			u.increase(high, rowBytes)
		} else {
			u.save(uLow, 0, u.sum())
		}
		u.fetch("Update")
		u.increase(uLow, rowBytes)
		u.increase(uColumn, 4)
	})
}

// settle adds a change to a row's high half, and stores what rounding drops at uLow.
func (u updater) settle(high scalar, change []vector, old, moved vector) {
	for v := range change {
		u.copy(old, u.cell(high, 0, v))
		addToPair(u, u.cell(high, 0, v), u.cell(uLow, 0, v), old, change[v], moved)
	}
}

func rectifierSlope(s strip) {
	s.zero(s.spare(0))
	s.weigh(func(v int, a vector) {
		s.whereAbove(s.value[v], s.spare(0))
		s.keepChosen(s.slope[v], a)
	})
}
