// Package lanes does arithmetic on rows of 32 numbers, with AVX2 or AVX-512 where the processor has them.
// In the formulas, ∘ multiplies lane by lane.
package lanes

import "math"

// Width is the number of lanes in a Row.
const Width = 32

// Row holds one quantity for each of Width particles or samples.
type Row [Width]float64

// Ones is 1 in every lane. Never write to it.
var Ones = func() *Row {
	var row Row
	for i := range row {
		row[i] = 1
	}
	return &row
}()

// Combine does y += x ∘ Σᵢ c[i]·rows[i].
func Combine(y, x *Row, rows []Row, c []float64) { combine(y, x, rows[:len(c)], c) }

// Inner does y += Σᵢ c[i]·a[i] ∘ b[i].
func Inner(y *Row, a, b []Row, c []float64) { inner(y, a[:len(c)], b[:len(c)], c) }

// Dots does out[i] += ⟨rows[i], x ∘ z⟩.
func Dots(out []float64, rows []Row, x, z *Row) { dots(out, rows[:len(out)], x, z) }

// Scale does dst[i] = src[i] ∘ x for i = 0, 1, …, so dst one row ahead of src gives powers.
func Scale(dst, src []Row, x *Row) { scale(dst, src[:len(dst)], x) }

// Spread does dst[i] += c[i]·src[stride·i], for a stride of 0 or 1.
func Spread(dst, src []Row, stride int, c []float64) {
	spread(dst[:len(c)], src[:max(1, stride*len(c))], stride, c)
}

// Recur does out[n] += gₙ, where gₙ₊₁ = up[n]·x ∘ gₙ − back[n]·q ∘ gₙ₋₁.
// It starts from g₀ = g[0] and g₋₁ = g[1], and may overwrite both.
func Recur(out []Row, g *[2]Row, x, q *Row, up, back []float64) {
	recur(out, g, x, q, up[:len(out)], back[:len(out)])
}

// Multiply does dst[i] += Σⱼ c[down·i + across·j]·src[j]. Neither dst nor src may be empty.
func Multiply(dst, src []Row, c []float64, down, across int) {
	multiply(dst, src, c[:down*(len(dst)-1)+across*(len(src)-1)+1], down, across)
}

// Ramp adds gain·max(z − knot, 0) to value, and its derivative to slope. Within the distance rounding
// of the knot, a parabola stands in for it.
func Ramp(value, slope, z []Row, knot, gain, rounding float64) {
	ramp(value[:len(z)], slope[:len(z)], z, knot-rounding, gain, rounding, min(0.5/rounding, math.MaxFloat64), 1)
}

// Spline sets value and slope to those of a curve made of cubics, each in the place within its cell.
// There are density cells to a unit of z, half of them below 0, and beyond them the curve is flat.
func Spline(value, slope, z []Row, cubics [][4]float64, density float64) {
	spline(value[:len(z)], slope[:len(z)], z, cubics, density, float64(len(cubics)/2), float64(len(cubics)-1))
}

func combineGo(y, x *Row, rows []Row, c []float64) {
	for l := 0; l < Width; l += 4 {
		var s0, s1, s2, s3 float64
		for i, factor := range c {
			v := (*[4]float64)(rows[i][l:])
			s0, s1, s2, s3 = s0+factor*v[0], s1+factor*v[1], s2+factor*v[2], s3+factor*v[3]
		}
		y[l], y[l+1], y[l+2], y[l+3] = y[l]+x[l]*s0, y[l+1]+x[l+1]*s1, y[l+2]+x[l+2]*s2, y[l+3]+x[l+3]*s3
	}
}

func innerGo(y *Row, a, b []Row, c []float64) {
	for i, factor := range c {
		left, right := &a[i], &b[i]
		for l := range y {
			y[l] += factor * left[l] * right[l]
		}
	}
}

func dotsGo(out []float64, rows []Row, x, z *Row) {
	var v Row
	for l := range v {
		v[l] = x[l] * z[l]
	}
	for i := range out {
		row := &rows[i]
		var s0, s1, s2, s3 float64
		for l := 0; l < Width; l += 4 {
			s0, s1, s2, s3 = s0+row[l]*v[l], s1+row[l+1]*v[l+1], s2+row[l+2]*v[l+2], s3+row[l+3]*v[l+3]
		}
		out[i] += s0 + s1 + s2 + s3
	}
}

func scaleGo(dst, src []Row, x *Row) {
	for i := range dst {
		to, from := &dst[i], &src[i]
		for l := range x {
			to[l] = from[l] * x[l]
		}
	}
}

func spreadGo(dst, src []Row, stride int, c []float64) {
	for i, factor := range c {
		to, from := &dst[i], &src[stride*i]
		for l := range to {
			to[l] += factor * from[l]
		}
	}
}

func recurGo(out []Row, g *[2]Row, x, q *Row, up, back []float64) {
	now, before := &g[0], &g[1]
	for n := range out {
		row, u, b := &out[n], up[n], back[n]
		for l := range row {
			row[l] += now[l]
			before[l] = u*x[l]*now[l] - b*q[l]*before[l]
		}
		now, before = before, now
	}
}

func multiplyGo(dst, src []Row, c []float64, down, across int) {
	for i := range dst {
		for l := 0; l < Width; l += 4 {
			y := (*[4]float64)(dst[i][l:])
			s0, s1, s2, s3 := y[0], y[1], y[2], y[3]
			for j := range src {
				v, factor := (*[4]float64)(src[j][l:]), c[down*i+across*j]
				s0, s1, s2, s3 = s0+factor*v[0], s1+factor*v[1], s2+factor*v[2], s3+factor*v[3]
			}
			*y = [4]float64{s0, s1, s2, s3}
		}
	}
}

func rampGo(value, slope, z []Row, start, gain, rounding, steepness, one float64) {
	for i := range z {
		for l, at := range &z[i] {
			share := min(max((at-start)*steepness, 0), one)
			value[i][l] += gain * share * (at - start - rounding*share)
			slope[i][l] += gain * share
		}
	}
}

func splineGo(value, slope, z []Row, cubics [][4]float64, density, middle, last float64) {
	for i := range z {
		for l, at := range &z[i] {
			if at = min(at*density+middle, last); !(at > 0) {
				at = 0
			}
			cell := int(at)
			p, x := &cubics[cell], at-float64(cell)
			second := p[3]*x + p[2]
			first := second*x + p[1]
			value[i][l], slope[i][l] = first*x+p[0], ((p[3]*x+second)*x+first)*density
		}
	}
}
