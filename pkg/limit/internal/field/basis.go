package field

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// basis indexes the Hermite expansion of functions that share the symmetry of a Space.
//
// For unit vectors u and u′, E hₙ(⟨u,x⟩)hₙ(⟨u′,x⟩) = ⟨u,u′⟩ⁿ. Averaged over the directions within
// blocks, this is a sum over monomials of degree n, each weight²·monomial(u)·monomial(u′).
// A monomial is one of degree p in the leading variables, times the m-th power of the last block's
// squared norm.
// The leading variables are the signed coordinates, or else the squared norm of the first of two blocks.
// The monomials of one p form a grade.
type basis struct {
	order   int
	leading int  // the number of leading variables
	degree  int  // of one leading variable: 1 for a signed coordinate, 2 for a squared norm
	tail    bool // there is a last block
	grades  []grade
	weights []float64
}

// grade holds the leading monomials of one degree p. They are, for each variable j in turn,
// that variable times the monomials of the grade below in which no earlier variable occurs.
type grade struct {
	count  int
	offset int       // of its count × powers coefficients, ordered by m and then by monomial
	powers int       // m runs below this
	start  []int     // where the monomials without variables before j begin; one more entry holds count
	raised [][]int32 // [j][i]: where variable j times monomial i stands in the next grade
	power  [][]int16 // [j][i]: the exponent of variable j in monomial i
}

// negligibleCosine drops powers of a cosine whose mean cannot show in a float64.
const negligibleCosine = -36

// logCosine is log E cos²ᵐ between two uniform directions in dim dimensions.
func logCosine(dim, m int) float64 {
	half := float64(dim) / 2
	return logGamma(float64(m)+0.5) + logGamma(half) - logGamma(0.5) - logGamma(float64(m)+half)
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

func logFactorial(n int) float64 { return logGamma(float64(n + 1)) }

// Monomials counts the monomials of degree up to order in the given number of variables.
func Monomials(variables, order int) float64 {
	return math.Round(math.Exp(logFactorial(variables+order) - logFactorial(variables) - logFactorial(order)))
}

// newBasis returns the monomials up to the given order, with the last block's degree up to tailOrder.
func newBasis(s Space, order, tailOrder int) *basis {
	b := &basis{order: order, leading: s.Signed(), degree: 1, tail: len(s.Blocks) > 0}
	if len(s.Blocks) == 2 {
		b.leading, b.degree = 1, 2
	}
	var tailLogs []float64 // log of E cos²ᵐ/(2m)!
	for m := 0; m == 0 || b.tail && 2*m <= tailOrder; m++ {
		cosine := 0.0
		if b.tail {
			cosine = logCosine(s.BlockDim(len(s.Blocks)-1), m)
		}
		if cosine < negligibleCosine {
			break
		}
		tailLogs = append(tailLogs, cosine-logFactorial(2*m))
	}
	if b.leading == 0 {
		b.order = min(order, 2*len(tailLogs)-1)
	}
	g, logs := grade{count: 1, start: make([]int, b.leading+1)}, []float64{0}
	g.start[b.leading] = 1
	for p := 0; ; p++ {
		if b.degree == 2 {
			logs[0] = logCosine(s.BlockDim(0), p) - logFactorial(2*p)
		}
		g.offset, g.powers = len(b.weights), min(len(tailLogs), (b.order-b.degree*p)/2+1)
		for m := range g.powers {
			shared := logFactorial(b.degree*p+2*m) + tailLogs[m]
			for _, own := range logs {
				b.weights = append(b.weights, math.Exp((shared+own)/2))
			}
		}
		b.grades = append(b.grades, g)
		if b.leading == 0 || b.degree*(p+1) > b.order {
			return b
		}
		g, logs = b.nextGrade(logs)
	}
}

// nextGrade returns the grade above the last one. It takes log 1/α! for the exponents α of each monomial of the last
// grade, and returns the same for the new one.
func (b *basis) nextGrade(logs []float64) (grade, []float64) {
	p := len(b.grades) - 1
	g, next := &b.grades[p], grade{start: make([]int, b.leading+1)}
	for j := range b.leading {
		next.start[j+1] = next.start[j] + g.count - g.start[j]
	}
	next.count = next.start[b.leading]
	nextLogs := make([]float64, next.count)
	g.raised, g.power = make([][]int32, b.leading), make([][]int16, b.leading)
	for j := range b.leading {
		g.raised[j], g.power[j] = make([]int32, g.count), make([]int16, g.count)
		for i, first := 0, 0; i < g.count; i++ {
			for p > 0 && i >= g.start[first+1] {
				first++
			}
			raised := next.start[j] + i - g.start[j]
			if p > 0 {
				below := &b.grades[p-1]
				parent := i - g.start[first] + below.start[first]
				g.power[j][i] = below.power[j][parent]
				if j == first {
					g.power[j][i]++
				} else if j > first {
					raised = next.start[first] + int(below.raised[j][parent]) - g.start[first]
				}
			}
			g.raised[j][i], nextLogs[raised] = int32(raised), logs[i]-math.Log(float64(g.power[j][i]+1))
		}
	}
	return next, nextLogs
}

// at cuts the coefficients of one power m out of a polynomial.
func (g *grade) at(polynomial []float64, m int) []float64 {
	return polynomial[g.offset+m*g.count:][:g.count]
}

// variables counts the leading variables and the last block.
func (b *basis) variables() int {
	if b.tail {
		return b.leading + 1
	}
	return b.leading
}

// reach describes grade p of a derivative in variable j. It returns the number of powers m there, and the degree that
// the derivative takes away.
func (b *basis) reach(j, p int) (powers, degree int) {
	switch {
	case j == b.leading:
		return b.grades[p].powers - 1, 2
	case p+1 < len(b.grades):
		return b.grades[p+1].powers, b.degree
	}
	return 0, b.degree
}

// differentiate returns the derivatives, in each variable, of Σ c·weight·monomial, in the order in which
// Hermite.evaluate reads them.
func (b *basis) differentiate(job *work.Job, c []float64) [][]float64 {
	derivatives := make([][]float64, b.variables())
	job.Split(len(derivatives), 1, copyCost*float64(len(c)*len(derivatives)), func(j, _ int) {
		derivatives[j] = b.derivative(c, j)
		if b.inTwoVariables() {
			derivatives[j] = b.byDegree(derivatives[j], j)
		}
	})
	return derivatives
}

func (b *basis) derivative(c []float64, j int) []float64 {
	size := len(c)
	if !b.tail {
		size = b.grades[len(b.grades)-1].offset
	}
	derivative := make([]float64, size)
	for p := range b.grades {
		g := &b.grades[p]
		powers, _ := b.reach(j, p)
		for m := range powers {
			out := g.at(derivative, m)
			if j == b.leading {
				from, weights := g.at(c, m+1), g.at(b.weights, m+1)
				for i := range out {
					out[i] = float64(m+1) * from[i] * weights[i]
				}
				continue
			}
			from, weights := b.grades[p+1].at(c, m), b.grades[p+1].at(b.weights, m)
			for i, raised := range g.raised[j] {
				out[i] = float64(g.power[j][i]+1) * from[raised] * weights[raised]
			}
		}
	}
	return derivative
}
