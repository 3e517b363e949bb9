package sgd

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// Oracle writes the gradient at x, or a random estimate of it, to dst.
type Oracle interface {
	Gradient(dst, x []float64)
}

// GradientFunc makes an Oracle of a function. With the exact gradient, the plain method is gradient descent.
type GradientFunc func(dst, x []float64)

// Gradient implements Oracle.
func (f GradientFunc) Gradient(dst, x []float64) { f(dst, x) }

// Noisy is the oracle ∇f + ξ, where ξ is independent normal noise with E‖ξ‖² = σ².
type Noisy struct {
	Exact Oracle
	Sigma float64
	Rand  *rand.Rand
}

// Gradient implements Oracle.
func (n Noisy) Gradient(dst, x []float64) {
	n.Exact.Gradient(dst, x)
	deviation := n.Sigma / math.Sqrt(float64(len(dst)))
	for j := range dst {
		dst[j] += deviation * n.Rand.NormFloat64()
	}
}

// FiniteSum is an objective f = (1/n) Σ fᵢ.
type FiniteSum interface {
	// Terms is n.
	Terms() int
	// MeanGradient writes the mean of ∇fᵢ(x) over the given terms to dst.
	MeanGradient(dst, x []float64, terms []int)
}

// Sampling says how a [Batch] draws its terms.
type Sampling int

const (
	// Distinct draws each batch afresh and uniformly, with no term twice: see [BatchVariance].
	Distinct Sampling = iota
	// Replacement draws every term independently.
	Replacement
	// Epochs uses every term once before any twice, in a new random order each time. Batches then
	// depend on each other, which the bounds do not cover, but their errors cancel over an epoch.
	Epochs
)

// Batch is the oracle that averages the gradients of a few random terms of a finite sum.
type Batch struct {
	sum      FiniteSum
	sampling Sampling
	rand     *rand.Rand
	terms    []int
	order    []int // a permutation of all terms; nil when drawing needs none
	used     int   // of order, in this batch or epoch
}

// NewBatch returns an oracle of size terms a step. A batch of all n distinct terms is the exact gradient.
func NewBatch(sum FiniteSum, size int, sampling Sampling, r *rand.Rand) (*Batch, error) {
	n := sum.Terms()
	if size < 1 || size > n {
		return nil, fmt.Errorf("a batch of %d does not fit a sum of %d terms", size, n)
	}
	b := &Batch{sum: sum, sampling: sampling, rand: r}
	if sampling == Epochs || sampling == Distinct && (size > 1 || n == 1) {
		b.order = make([]int, n)
		for i := range b.order {
			b.order[i] = i
		}
	}
	if size == n && b.order != nil {
		b.terms = b.order
	} else {
		b.terms = make([]int, size)
	}
	return b, nil
}

// Gradient implements Oracle.
func (b *Batch) Gradient(dst, x []float64) {
	switch {
	case b.order == nil:
		n := b.sum.Terms()
		for i := range b.terms {
			b.terms[i] = b.rand.IntN(n)
		}
	case len(b.terms) < len(b.order):
		b.deal()
	}
	b.sum.MeanGradient(dst, x, b.terms)
}

// deal takes the next terms of a Fisher–Yates shuffle, so a batch costs its own size whatever n is.
func (b *Batch) deal() {
	for i := range b.terms {
		if b.used == len(b.order) || i == 0 && b.sampling == Distinct {
			b.used = 0
		}
		pick := b.used + b.rand.IntN(len(b.order)-b.used)
		b.order[b.used], b.order[pick] = b.order[pick], b.order[b.used]
		b.terms[i] = b.order[b.used]
		b.used++
	}
}
