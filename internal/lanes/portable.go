package lanes

// These twins define the routines, and serve where there is no vector instruction set.

func combineGo(y, x *Row, rows []Row, c []float64, stride int) {
	for l := 0; l < Width; l += 4 {
		var s0, s1, s2, s3 float64
		for i := range rows {
			factor, v := c[stride*i], (*[4]float64)(rows[i][l:])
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
