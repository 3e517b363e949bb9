package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

// Floor is how far the empirical measure of n independent draws from the law lies from the law itself:
// the mean of W1, and the root mean square of W2. Its cost does not grow with n.
//
// With F the law's distribution function and G that of the draws,
//
//	W1 = ∫ |G(x) − F(x)| dx,      W2² = 2 ∫ ∫_{F(x)}^{G(x)} (Q(u) − x) du dx,
//
// and n·G(x) is binomial, so both expectations are integrals over x. They are good to a few percent.
func (l *Law) Floor(n int) (w1, w2 float64) { return l.floor(n, floorCells) }

// Even is the effective sample size of draws whose empirical law is exactly their law. Their floor is 0.
const Even = math.MaxInt

// PairedSize is the effective sample size of n draws that come in dependent pairs: the number of independent draws
// with about the same floor. It is estimated from some of the pairs, which lie side by side in a list.
//
// The variance of G(x), integrated over x, is (2·E|X − Y| − E|X − X′|)/2n, where X′ is X's twin and Y is independent.
// So twins that coincide count as one draw, and twins that lie farther apart than independent draws do count as more
// than two.
func PairedSize(pairs []float64, n int) int {
	var twins, all float64 // sums of distances
	for pair := range slices.Chunk(pairs, 2) {
		twins += math.Abs(pair[0] - pair[1])
	}
	count, sorted := float64(len(pairs)), slices.Sorted(slices.Values(pairs))
	for i := 1; i < len(sorted); i++ {
		all += (sorted[i] - sorted[i-1]) * float64(i) * (count - float64(i))
	}
	if len(pairs) <= 2 || all <= twins {
		return n / 2
	}
	const rounding = 1e-9
	excess := 2 - (count-2)*twins/(all-twins)
	if excess < rounding {
		return Even
	}
	return int(math.Round(float64(n) / excess))
}

// floorCells is enough cells of the integrals over x for those few percent.
const floorCells = 96

func (l *Law) floor(n, cells int) (w1, w2 float64) {
	if n == Even {
		return 0, 0
	}
	origin := l.pieces[0].lo
	edges := l.floorEdges(cells)
	for i, right := range edges[1:] {
		x, dx := (edges[i]+right)/2, right-edges[i]
		f := l.CDF(x)
		atF := l.integral(f)
		binomialShares(n, f, func(g, probability float64) {
			w1 += dx * probability * math.Abs(g-f)
			w2 += dx * probability * 2 * (l.integral(g) - atF - (x-origin)*(g-f))
		})
	}
	return w1, math.Sqrt(max(w2, 0))
}

// floorEdges cuts the support into cells that are both narrow and light, and finest in the tails.
func (l *Law) floorEdges(cells int) []float64 {
	if len(l.pieces) <= cells {
		cells *= 2 // few pieces are cheap, and their ends are where F has jumps and kinks
	}
	lo, hi := l.Quantile(0), l.Quantile(1)
	edges := make([]float64, 0, 3*cells)
	for i := range cells/2 + 1 {
		s := float64(i) / float64(cells/2)
		edges = append(edges, lo+s*(hi-lo), l.Quantile(s*s*s*(10-15*s+6*s*s)))
	}
	if len(l.pieces) <= cells/2 {
		for _, p := range l.pieces {
			edges = append(edges, p.lo, p.hi)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// halfNormal is a quadrature rule for z > 0 under the standard normal density. The two signs are
// integrated apart because the floor's integrands have a kink at 0.
var halfNormal = func() (rule struct{ z, weight [8]float64 }) {
	quad.Legendre{}.FixedLocations(rule.z[:], rule.weight[:], 0, 4.5)
	for i, z := range rule.z {
		rule.weight[i] *= distuv.UnitNormal.Prob(z)
	}
	return rule
}()

// binomialShares visits the outcomes of Binomial(n, p)/n, or a normal rule in their place when many matter.
func binomialShares(n int, p float64, visit func(share, probability float64)) {
	size, rare := float64(n), min(p, 1-p)
	if rare <= 0 {
		return
	}
	if size*rare > 12 {
		deviation := math.Sqrt(p * (1 - p) / size)
		for i, z := range halfNormal.z {
			visit(max(p-z*deviation, 0), halfNormal.weight[i])
			visit(min(p+z*deviation, 1), halfNormal.weight[i])
		}
		return
	}
	probability := math.Exp(size * math.Log1p(-rare))
	for k := 0.0; k <= size && (k <= size*rare+1 || probability > 1e-5*min(size*rare, 1)); k++ {
		if p == rare {
			visit(k/size, probability)
		} else {
			visit(1-k/size, probability)
		}
		probability *= (size - k) / (k + 1) * rare / (1 - rare)
	}
}
