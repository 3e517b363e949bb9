package measure

import "math"

// W1 is the Wasserstein distance ∫₀¹ |Qₐ(u) − Q_b(u)| du between two laws with quantile functions Q.
func W1(a, b *Law) float64 {
	return transport(a, b, func(d0, d1 float64) float64 {
		if d0*d1 >= 0 {
			return math.Abs(d0+d1) / 2
		}
		return (d0*d0 + d1*d1) / (2 * math.Abs(d1-d0))
	})
}

// W2 is the Wasserstein distance (∫₀¹ (Qₐ(u) − Q_b(u))² du)^½.
func W2(a, b *Law) float64 {
	return math.Sqrt(transport(a, b, func(d0, d1 float64) float64 { return (d0*d0 + d0*d1 + d1*d1) / 3 }))
}

// transport integrates a cost of Qₐ − Q_b. The difference is linear, from d0 to d1, between the
// levels at which either law starts a piece, and meanCost averages the cost over such a stretch.
func transport(a, b *Law, meanCost func(d0, d1 float64) float64) float64 {
	total, from := 0.0, 0.0
	for i, j := 0, 0; i < len(a.pieces) && j < len(b.pieces); {
		p, q := &a.pieces[i], &b.pieces[j]
		to := min(p.to, q.to)
		total += (to - from) * meanCost(p.at(from)-q.at(from), p.at(to)-q.at(to))
		if p.to == to {
			i++
		}
		if q.to == to {
			j++
		}
		from = to
	}
	return total
}
