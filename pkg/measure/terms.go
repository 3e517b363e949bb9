package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Term is one of the three in the model distance² ≈ A/N + B·ε/batch + C·ε².
type Term int

// The terms, by their causes.
const (
	FiniteN Term = iota
	SampleNoise
	TimeStep
)

// Sizes holds 1/N, ε/batch and ε² at one point. The size of a term that is absent there is 0.
type Sizes [3]float64

// Terms holds A, B and C. The constant of a term that is absent at every point is unknown.
type Terms [3]Estimate

// Known reports whether anything was fitted.
func (t Terms) Known() bool {
	return t[FiniteN].Known() || t[SampleNoise].Known() || t[TimeStep].Known()
}

// At is the distance that the model gives.
func (t Terms) At(s Sizes) float64 {
	return math.Sqrt(t.part(FiniteN, s) + t.part(SampleNoise, s) + t.part(TimeStep, s))
}

// Share is the fraction of distance² that one term makes up.
func (t Terms) Share(term Term, s Sizes) float64 { return t.part(term, s) / (t.At(s) * t.At(s)) }

func (t Terms) part(term Term, s Sizes) float64 {
	if !t[term].Known() {
		return 0
	}
	return t[term].Value * s[term]
}

// FitTerms fits A, B, C ≥ 0 to distances measured at some points. Errors count relative to the fitted value (gamma
// regression), so small distances weigh as much as large ones and the constants are not biased low. All are unknown
// if the points cannot tell the terms apart.
func FitTerms(sizes []Sizes, distances []Seeds) (terms Terms) {
	var present []Term
	for term := range Term(len(terms)) {
		terms[term] = Unknown()
		for _, s := range sizes {
			if s[term] > 0 {
				present = append(present, term)
				break
			}
		}
	}
	for _, term := range present {
		terms[term] = jackknife(distances, func(meanSquares []float64) float64 {
			return solveTerms(sizes, present, meanSquares)[term]
		})
		terms[term].Low = max(terms[term].Low, 0)
	}
	return terms
}

// solveTerms reweights a least-squares fit until it settles.
func solveTerms(sizes []Sizes, present []Term, meanSquares []float64) (c [3]float64) {
	for round := range 50 {
		var gram [3][3]float64
		var right [3]float64
		for i, y := range meanSquares {
			scale := y
			if round > 0 {
				scale = floats.Dot(c[:], sizes[i][:])
			}
			if !(y > 0 && scale > 0) {
				continue
			}
			for j, size := range sizes[i] {
				right[j] += size * y / (scale * scale)
				floats.AddScaled(gram[j][:], size/(scale*scale), sizes[i][:])
			}
		}
		next, solved := nonNegative(gram, right, present)
		if !solved {
			return [3]float64{math.NaN(), math.NaN(), math.NaN()}
		}
		settled := true
		for j := range c {
			settled = settled && math.Abs(next[j]-c[j]) <= 1e-7*c[j]
			if round > 5 { // damped, in case it swings
				next[j] = (next[j] + c[j]) / 2
			}
		}
		c = next
		if settled {
			break
		}
	}
	return c
}

// nonNegative solves the normal equations for the free terms, under c ≥ 0. If the plain solution has a negative entry,
// the best one has a zero, so it tries leaving out each term. It fails if the equations are singular.
func nonNegative(gram [3][3]float64, right [3]float64, free []Term) (c [3]float64, solved bool) {
	if len(free) == 0 {
		return c, true
	}
	// The sizes lie decades apart, so the matrix is scaled to a diagonal of ones.
	scaled, x := mat.NewDense(len(free), len(free), nil), mat.NewVecDense(len(free), nil)
	for i, row := range free {
		x.SetVec(i, right[row]/math.Sqrt(gram[row][row]))
		for j, column := range free {
			scaled.Set(i, j, gram[row][column]/math.Sqrt(gram[row][row]*gram[column][column]))
		}
	}
	if !(mat.Det(scaled) > 1e-9) || x.SolveVec(scaled, x) != nil {
		return c, false
	}
	if mat.Min(x) >= 0 {
		for i, term := range free {
			c[term] = x.AtVec(i) / math.Sqrt(gram[term][term])
		}
		return c, true
	}
	for i := range free {
		// At a solution, c·right is what the fit takes off the sum of squares.
		other, _ := nonNegative(gram, right, append(free[:i:i], free[i+1:]...))
		if floats.Dot(other[:], right[:]) > floats.Dot(c[:], right[:]) {
			c = other
		}
	}
	return c, true
}
