package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

const (
	projectionWork = 1.5 // the most that one pass over the signed coordinates may cost, in seconds
	mostPasses     = 25
	panelPoints    = 10
	finer          = 1.3 // the spacing, from one pass to the next
	// The ball's radius leaves out 10⁻¹¹ of the mass at first, and grows with each pass to show heavy tails.
	firstRadius, widening = 7, 0.4
	spareFrequency        = 5   // of the first rule, for the target, beyond that of the polynomials
	panelSpacings         = 2.5 // the width of a panel that is about as exact as the trapezoid rule
	// offset keeps points off 0, where a formula such as sin(x1)/x1 fails.
	offset = 0.382
	// errorMargin times the last change is the error, and a change counts as at least that share of the one before.
	errorMargin = 4
	// unsettled is the relative change in E y² that shows it to be infinite, unless the target is known to be moderate.
	unsettled = 0.05
)

// Affordable reports whether the target can be expanded to the given order.
func (t *Target) Affordable(order int) bool {
	return t.Teachers() != nil || t.Space.Signed() <= maxHead && t.newProjection(order, 1).cost() <= projectionWork
}

// expanded is a Class, and what it cost.
type expanded struct {
	Class
	cost float64
}

// Class expands the target to at least the given order, and refines its integrals to the tolerance. A remembered result
// is charged to the job again, so that the point at which a job runs out of budget does not depend on earlier jobs.
func (t *Target) Class(job *work.Job, order int, tolerance float64) (Class, error) {
	known, found := t.known[order]
	if found {
		job.Spent += known.cost
		return known.Class, job.Err()
	}
	before := job.Spent
	class, err := t.expand(job, order, tolerance)
	if err == nil {
		t.known[order] = expanded{class, job.Spent - before}
	}
	return class, err
}

func (t *Target) expand(job *work.Job, order int, tolerance float64) (Class, error) {
	if t.Space.Signed() > 0 && t.Teachers() != nil {
		return t.expandTeachers(job, order)
	}
	if t.Affordable(2 * order) {
		order *= 2
	}
	var class Class
	var change float64
	for pass := 0; ; pass++ {
		p := t.newProjection(order, pass)
		settled := errorMargin*change < tolerance*refine.Scale(class.Square)
		if pass > 1 && (settled || p.cost() > projectionWork || pass == mostPasses) {
			break
		}
		job.Spent += p.cost()
		p.job = job
		next := Class{Square: t.noise*t.noise + p.integrate(0, p.radius*p.radius, t.narrow().parts), Labels: p.sums[0]}
		if err := job.Err(); err != nil {
			return Class{}, err
		}
		if pass > 0 {
			inLabels := 2 * math.Sqrt(next.Square) * p.distance(next.Labels, class.Labels)
			change = max(change/errorMargin, math.Abs(next.Square-class.Square)+inLabels)
		}
		class = next
		if !(change+class.Square < math.Inf(1)) {
			return Class{}, ErrTarget
		}
	}
	if change > unsettled*class.Square && !t.narrow().moderate {
		return Class{}, ErrTarget
	}
	class.Order, class.Error = order, errorMargin*change+t.narrow().unresolved
	return class, nil
}

// projection integrates y·h_α and y² over a ball, by nested rules. A line takes the trapezoid rule, or
// if it has kinks or narrow features, Gauss panels that are cut at them.
type projection struct {
	*Target
	job          *work.Job
	order        int
	radius       float64
	spacing      float64 // of the trapezoid rule
	perPanel     int
	even         []point
	panels       [][]panel // for each direction
	unitX, unitW []float64
	z            []float64
	sums         [][]float64 // [j]: the coefficients in directions j and beyond, by grade
	ends         [][]int     // [j][p]: how many of those have degree up to p
}

// panel is a Gauss rule that is cut at kinks. It remembers its cuts, since a kink along an axis gives the same again.
type panel struct {
	cuts   []float64
	points []point
}

type point struct {
	x, weight float64
	hermite   []float64
}

func (t *Target) newProjection(order, pass int) *projection {
	perPanel := panelPoints
	// Narrow panels do not shrink from pass to pass, so their error shows only if they get more points.
	if len(t.narrow().parts) > 0 {
		perPanel += 2 * pass
	}
	return &projection{
		Target: t, order: order, perPanel: perPanel, radius: firstRadius + widening*float64(pass),
		spacing: 2 * math.Pi / (math.Sqrt(float64(order)) + spareFrequency) / math.Pow(finer, float64(pass)),
	}
}

func (p *projection) panelWidth() float64 { return panelSpacings * p.spacing }

func (p *projection) cost() float64 {
	signed := float64(len(p.kinks))
	points := math.Pow(math.Pi*p.radius*p.radius, signed/2) / math.Gamma(signed/2+1)
	each := p.Target.cost + scalarCost*float64(p.order)
	for j, kinks := range p.kinks {
		density, edges := 1/p.spacing, p.narrow().edges[j]
		if kinks != nil || edges >= 1 {
			density = float64(p.perPanel) / p.panelWidth()
			each += p.Target.cost * float64(len(kinks)) / panelPoints
		}
		points *= density + float64(p.perPanel)*edges/(2*p.radius)
	}
	if n := len(p.kinks); n > 0 && p.narrow().edges[n-1] >= 1 { // the points of such panels are seldom used again
		each += 2 * copyCost * float64(p.order)
	}
	return points * each
}

// newPoint multiplies the weight by the normal density.
func newPoint(x, weight float64, order int) point {
	h := make([]float64, order+2)
	h[0], h[1] = 1, x
	for n := 1; n <= order; n++ {
		h[n+1] = (x*h[n] - math.Sqrt(float64(n))*h[n-1]) / math.Sqrt(float64(n+1))
	}
	return point{x, weight * math.Exp(-x*x/2) / (math.Sqrt2 * math.SqrtPi), h[:order+1]}
}

func (p *projection) newPanel(lo, hi float64, cuts []float64) panel {
	made := panel{cuts: cuts}
	for _, end := range append(slices.Clip(cuts), hi) {
		for i, x := range p.unitX {
			made.points = append(made.points, newPoint(lo+(end-lo)*x, (end-lo)*p.unitW[i], p.order))
		}
		lo = end
	}
	return made
}

func (p *projection) prepare() {
	signed := len(p.kinks)
	p.z = make([]float64, signed)
	for j := range signed + 1 {
		ends := make([]int, p.order+1)
		for degree := range ends {
			ends[degree] = int(Monomials(signed-j, degree))
		}
		p.ends, p.sums = append(p.ends, ends), append(p.sums, make([]float64, ends[p.order]))
	}
	for i := -math.Ceil(p.radius / p.spacing); i*p.spacing < p.radius; i++ {
		p.even = append(p.even, newPoint((i+offset)*p.spacing, p.spacing, p.order))
	}
	p.unitX, p.unitW = quad.Legendre(0, 1, p.perPanel)
	for range signed {
		p.panels = append(p.panels, make([]panel, 2*int(math.Ceil(p.radius/p.panelWidth()))))
	}
}

// integrate fills sums[j] and returns the integral of y² over the directions from j on, with z[:j] held fixed. The room
// is the squared radius that the ball leaves for those directions, and the parts are the narrow ones that hold z[:j].
func (p *projection) integrate(j int, room float64, narrow parts) (square float64) {
	if p.sums == nil {
		p.prepare()
	}
	if j == len(p.z) {
		y := p.at(p.formula.At, p.z)
		p.sums[j][0] = y
		return y * y
	}
	clear(p.sums[j])
	edges := narrow.edges(j)
	if p.kinks[j] == nil && edges == nil {
		return p.add(j, room, narrow, p.even)
	}
	panels := p.panels[j]
	for i := range panels {
		lo, hi := float64(i-len(panels)/2)*p.panelWidth(), float64(i+1-len(panels)/2)*p.panelWidth()
		if min(lo*lo, hi*hi) > room {
			continue
		}
		cuts := p.cutsWith(edges, p.z, j, lo, hi)
		if panels[i].points == nil || !slices.Equal(cuts, panels[i].cuts) {
			panels[i] = p.newPanel(lo, hi, cuts)
		}
		square += p.add(j, room, narrow, panels[i].points)
	}
	return square
}

func (p *projection) add(j int, room float64, narrow parts, points []point) (square float64) {
	var crossed parts
	var since, until float64
	for _, at := range points {
		if at.x*at.x > room || j == 0 && p.job.Err() != nil {
			continue
		}
		p.z[j] = at.x
		if j+1 < len(p.z) && !(since <= at.x && at.x < until) {
			since = at.x
			crossed, until = narrow.through(j, at.x)
		}
		square += at.weight * p.integrate(j+1, room-at.x*at.x, crossed)
		out, inner := p.sums[j], p.sums[j+1]
		if j+1 == len(p.z) {
			floats.AddScaled(out, at.weight*inner[0], at.hermite)
			continue
		}
		for degree, end := range p.ends[j+1] {
			from := 0
			for rest, to := range p.ends[j+1][:degree+1] {
				factor := at.weight * at.hermite[degree-rest]
				for ; from < to; from++ {
					out[from] += factor * inner[from]
				}
			}
			out = out[end:]
		}
	}
	return square
}

// distance compares two expansions. A network has little of the high degrees, so they count less.
func (p *projection) distance(a, b []float64) (largest float64) {
	from := 0
	for degree, to := range p.ends[0] {
		largest = max(largest, floats.Distance(a[from:to], b[from:to], 2)/float64(1+degree))
		from = to
	}
	return largest
}
