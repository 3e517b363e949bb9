package formula

import "math"

// maxDegree bounds the polynomials that are expanded, and the k of hermite(k, z).
const maxDegree = 64

// polynomial is coefficients, constant term first. Nil stands for a term that is no polynomial, and what is computed
// from nil is nil.
type polynomial []float64

// plus returns p + factor·q.
func (p polynomial) plus(factor float64, q polynomial) polynomial {
	if p == nil || q == nil {
		return nil
	}
	sum := make(polynomial, max(len(p), len(q)))
	copy(sum, p)
	for i, c := range q {
		sum[i] += factor * c
	}
	return sum
}

func (p polynomial) times(q polynomial) polynomial {
	degree := len(p) + len(q) - 2
	if p == nil || q == nil || degree > maxDegree {
		return nil
	}
	product := make(polynomial, degree+1)
	for i, a := range p {
		for j, b := range q {
			product[i+j] += a * b
		}
	}
	return product
}

func (p polynomial) over(q polynomial) polynomial {
	if len(q) != 1 {
		return nil
	}
	return p.times(polynomial{1 / q[0]})
}

func (p polynomial) power(exponent polynomial) polynomial {
	if len(exponent) != 1 || !isDegree(exponent[0]) {
		return nil
	}
	result := polynomial{1}
	for range int(exponent[0]) {
		result = result.times(p)
	}
	return result
}

// hermite returns Heₖ(p).
func (p polynomial) hermite(k int) polynomial {
	previous, current := polynomial{0}, polynomial{1}
	for n := range k {
		previous, current = current, p.times(current).plus(-float64(n), previous)
	}
	return current
}

func isDegree(x float64) bool { return x >= 0 && x <= maxDegree && x == math.Trunc(x) }
