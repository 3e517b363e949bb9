package kernel

import "unsafe"

var portable = Set{
	Name:       "go",
	Strips:     1,
	Multiply:   multiplyGo,
	Accumulate: accumulateGo,
	Sparse:     Sparse{multiplySparseGo, accumulateSparseGo},
	Steps:      stepsGo(),
	WalkStrips: 1,
	Walk:       walksGo(),
	Update:     [forms + 1]func(*Update){Rectifier: Rectifier.update, Hyperbolic: Hyperbolic.update},
	Reduce:     reduceGo,
	Dots:       dotsGo,
	Retract:    retractGo,
	Packed:     packing(MostPackedBits).kernels(),
	normals:    normalsGo,
	scale:      scaleGo,
	transpose:  transposeGo,
	gram:       gramGo,
}

type row = [Tile]float32

func shifted(p *float32, bytes int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), bytes)) }
func rowAt(p *float32, bytes int) *row       { return (*row)(unsafe.Add(unsafe.Pointer(p), bytes)) }

// addMultiple is sum += c·x, unrolled because the compiler does not.
func addMultiple(sum *row, c float32, x *row) {
	for i := 0; i < Tile; i += 4 {
		s, v := (*[4]float32)(sum[i:]), (*[4]float32)(x[i:])
		s[0], s[1] = s[0]+float32(c*v[0]), s[1]+float32(c*v[1])
		s[2], s[3] = s[2]+float32(c*v[2]), s[3]+float32(c*v[3])
	}
}

// each adds the terms to a row of Out: to its low half if it accumulates, and otherwise to zeros.
func (p *Product) each(accumulates, sparse bool) {
	for tile := range p.Tiles {
		for r := range p.Rows {
			out := shifted(p.Out, tile*p.OutTile+r*RowBytes)
			if accumulates {
				p.addTerms(rowAt(out, p.Low), tile, r, sparse)
				p.accumulate(out, row{})
			} else {
				*rowAt(out, 0) = row{}
				p.addTerms(rowAt(out, 0), tile, r, sparse)
			}
		}
	}
}

func (p *Product) addTerms(sum *row, tile, r int, sparse bool) {
	at := tile * p.InTile
	for t := range p.Terms {
		coef, next := shifted(p.Coef, t*p.CoefStride), p.InStride
		addMultiple(sum, *shifted(coef, 4*r), rowAt(p.In, at))
		if sparse {
			next = int((*Term)(unsafe.Pointer(coef)).Next)
		}
		at += next
	}
}

func multiplyGo(p *Product)         { p.each(false, false) }
func accumulateGo(p *Product)       { p.each(true, false) }
func multiplySparseGo(p *Product)   { p.each(false, true) }
func accumulateSparseGo(p *Product) { p.each(true, true) }

func (p *Product) accumulate(out *float32, product row) {
	high, low := rowAt(out, 0), rowAt(out, p.Low)
	for i := range product {
		change := product[i] + float32(p.Shrink*high[i]) + low[i]
		moved := high[i] + change
		high[i], low[i] = moved, change-(moved-high[i])
	}
}

func stepsGo() (all [forms][modes]func(*Steps)) {
	for form := range forms {
		for mode := range modes {
			all[form][mode] = func(s *Steps) {
				for tile := range s.Tiles {
					s.runTile(tile, unitAt(form, s.Unit), mode)
				}
			}
		}
	}
	return all
}

func (s *Steps) runTile(tile int, unit Unit, mode Mode) {
	if mode == OnSphere {
		s.sphereTile(tile, unit)
		return
	}
	parts, moving := mode.HistoryRows(), mode == MovingA
	slopes := func(k int) *row { return rowAt(s.Slopes, tile*s.SlopesTile+k*parts*RowBytes) }
	values := func(k int) *row { return rowAt(&slopes(k)[0], RowBytes) }

	for k := s.First; k < s.First+s.Count; k++ {
		z, a := s.initialZ(tile, k), row{}
		switch mode {
		case OnlyValues:
			for i := range z {
				slopes(k)[i], _ = unit.At(z[i])
			}
			continue
		case MovingA:
			for o := range 1 + s.FurtherOutputs {
				addMultiple(&a, *shifted(s.Scales, o*s.ScalesStride+4*k), rowAt(s.A, tile*s.ATile+o*RowBytes))
			}
		default:
			a = *rowAt(s.A, tile*s.ATile)
		}
		for l := 0; l < k && mode != Frozen && s.CoefStride != 0; l++ {
			c := shifted(s.Coef, l*mode.EffectParts()*s.CoefStride+4*k)
			addMultiple(&z, *c, slopes(l))
			if moving {
				addMultiple(&a, *shifted(c, s.CoefStride), values(l))
			}
		}
		value, slope := s.activate(unit, k-s.First, &z, &a)
		if mode != Frozen {
			*slopes(k) = slope
		}
		if moving {
			for i, live := range rowAt(s.A, tile*s.ATile-RowBytes) {
				values(k)[i] = live * value[i]
			}
		}
	}
}

// initialZ is a sample's z before any step of the block.
func (s *Steps) initialZ(tile, k int) (z row) {
	if s.Terms == 0 {
		z = *rowAt(s.Z, tile*s.ZTile+k*RowBytes)
	}
	for t := range s.Terms {
		addMultiple(&z, *shifted(s.X, t*s.XStride+4*k), rowAt(s.A, tile*s.ATile+s.W+t*RowBytes))
	}
	return z
}

// activate adds a·σ(z) to a sample's sums, and returns σ(z) and a·σ′(z).
func (s *Steps) activate(unit Unit, sample int, z, a *row) (value, slope row) {
	sums := unsafe.Slice(shifted(s.Sums, sample*4*Lanes), Lanes)
	for i := range z {
		value[i], slope[i] = unit.At(z[i])
		slope[i] *= a[i]
		sums[i%Lanes] += float32(a[i] * value[i])
	}
	return value, slope
}

func reduceGo(r *Reduction) {
	sums, out := unsafe.Slice(r.Sums, r.Count*Lanes), unsafe.Slice(r.Out, r.Count)
	for k := range out {
		total := 0.0
		for _, part := range sums[k*Lanes:][:Lanes] {
			total += float64(part)
		}
		out[k] = float32(total)
	}
	clear(sums)
}

func (r *Rows) at(tile, index int) *row { return rowAt(r.First, tile*r.TileStride+index*r.Stride) }

func dotsGo(d *Dots) {
	for i := range d.Left.Count {
		for j := range d.Right.Count {
			var sums row
			for tile := range d.Tiles {
				right := d.Right.at(tile, j)
				for lane, left := range d.Left.at(tile, i) {
					sums[lane] += float32(left * right[lane])
				}
			}
			var total float32
			for _, sum := range sums {
				total += sum
			}
			*shifted(d.Out, i*d.OutStride+4*j) = total
		}
	}
}

func scaleGo(s scaling) {
	for r, factor := range unsafe.Slice(s.Factors, s.Rows) {
		out := unsafe.Slice(shifted(s.Out, r*s.OutStride), s.Width)
		for j, value := range unsafe.Slice(shifted(s.In, r*s.InStride), s.Width) {
			out[j] = factor * value
		}
	}
}
