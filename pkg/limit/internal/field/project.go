package field

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// ErrTarget says that the labels have no finite mean square, and so no risk.
var ErrTarget = errors.New("the target is not finite for all x, or has no finite mean square")

const (
	projectionWork = 1.5e9 // the most that one pass over the head may cost
	panelPoints    = 10
	finer          = 1.3 // from one pass to the next
)

// Affordable reports whether the target can be expanded to the given order.
func (t *Target) Affordable(order int) bool {
	return t.Space.Head() <= maxHead && t.newProjection(order, 1).cost() <= projectionWork
}

// Class expands the target to at least the given order, refining its integrals to the tolerance.
func (t *Target) Class(job *work.Job, order int, tolerance float64) (Class, error) {
	if order <= t.order {
		return t.class, nil
	}
	if t.Affordable(2 * order) {
		order *= 2
	}
	var class Class
	var change float64
	for pass := 0; ; pass++ {
		p := t.newProjection(order, pass)
		if pass > 1 && (change < tolerance/40*max(1, class.Square/10) || p.cost() > projectionWork || pass > 24) {
			break
		}
		job.Spent += p.cost()
		p.job = job
		next := Class{Square: t.noise*t.noise + p.integrate(0, p.radius*p.radius), Labels: p.sums[0]}
		if err := job.Err(); err != nil {
			return Class{}, err
		}
		if pass > 0 {
			change = max(change/4, math.Abs(next.Square-class.Square)+2*math.Sqrt(next.Square)*p.distance(next.Labels, class.Labels))
		}
		if class = next; !(change+class.Square < math.Inf(1)) {
			return Class{}, ErrTarget
		}
	}
	if change > 0.05*class.Square {
		return Class{}, ErrTarget
	}
	t.class, t.order, t.Error = class, order, 4*change
	return class, nil
}

// projection integrates y·h_α and y² over a ball, one direction inside another. A direction without
// kinks takes the trapezoid rule, and one with kinks takes Gauss panels that are cut at them.
type projection struct {
	*Target
	job          *work.Job
	order        int
	radius       float64
	spacing      float64 // of the trapezoid rule
	even         []point
	panels       [][]panel // for each direction
	unitX, unitW []float64
	z            []float64
	sums         [][]float64 // [j]: the coefficients in directions j and beyond, by grade
	ends         [][]int     // [j][p]: how many of those have degree up to p
}

// panel remembers its last cuts, which a kink along an axis repeats.
type panel struct {
	cuts   []float64
	points []point
}

type point struct {
	x, weight float64
	hermite   []float64
}

func (t *Target) newProjection(order, pass int) *projection {
	return &projection{
		Target: t, order: order, radius: 7 + 0.4*float64(pass),
		spacing: 2 * math.Pi / (math.Sqrt(float64(order)) + 5) / math.Pow(finer, float64(pass)),
	}
}

func (p *projection) panelWidth() float64 { return 2.5 * p.spacing }

func (p *projection) cost() float64 {
	head := float64(len(p.kinks))
	points := math.Pow(math.Pi*p.radius*p.radius, head/2) / math.Gamma(head/2+1)
	each := p.Target.cost + 0.5*float64(p.order)
	for _, kinks := range p.kinks {
		if points /= p.spacing; kinks != nil {
			points *= panelPoints * p.spacing / p.panelWidth()
			each += p.Target.cost * float64(len(kinks)) / 10
		}
	}
	return points * each
}

func (p *projection) newPoint(x, weight float64) point {
	h := make([]float64, p.order+2)
	h[0], h[1] = 1, x
	for n := 1; n <= p.order; n++ {
		h[n+1] = (x*h[n] - math.Sqrt(float64(n))*h[n-1]) / math.Sqrt(float64(n+1))
	}
	return point{x, weight * math.Exp(-x*x/2) / (math.Sqrt2 * math.SqrtPi), h[:p.order+1]}
}

func (p *projection) newPanel(lo, hi float64, cuts []float64) panel {
	made := panel{cuts: cuts}
	for _, end := range append(slices.Clip(cuts), hi) {
		for i, x := range p.unitX {
			made.points = append(made.points, p.newPoint(lo+(end-lo)*x, (end-lo)*p.unitW[i]))
		}
		lo = end
	}
	return made
}

func (p *projection) prepare() {
	head := len(p.kinks)
	p.z = make([]float64, head)
	for j := range head + 1 {
		ends := make([]int, p.order+1)
		for degree := range ends {
			ends[degree] = int(Monomials(head-j, degree))
		}
		p.ends, p.sums = append(p.ends, ends), append(p.sums, make([]float64, ends[p.order]))
	}
	// The offset keeps points off 0, where a formula such as sin(x1)/x1 fails.
	for i := -math.Ceil(p.radius / p.spacing); i*p.spacing < p.radius; i++ {
		p.even = append(p.even, p.newPoint((i+0.382)*p.spacing, p.spacing))
	}
	p.unitX, p.unitW = quad.Legendre(0, 1, panelPoints)
	for range head {
		p.panels = append(p.panels, make([]panel, 2*int(math.Ceil(p.radius/p.panelWidth()))))
	}
}

// integrate fills sums[j] and returns the integral of y², for z[:j] as it stands.
func (p *projection) integrate(j int, room float64) (square float64) {
	if p.sums == nil {
		p.prepare()
	}
	if j == len(p.z) {
		y := p.at(p.formula.At, p.z)
		p.sums[j][0] = y
		return y * y
	}
	clear(p.sums[j])
	if p.kinks[j] == nil {
		return p.add(j, room, p.even)
	}
	panels := p.panels[j]
	for i := range panels {
		lo, hi := float64(i-len(panels)/2)*p.panelWidth(), float64(i+1-len(panels)/2)*p.panelWidth()
		if min(lo*lo, hi*hi) > room {
			continue
		}
		if cuts := p.cuts(j, lo, hi); panels[i].points == nil || !slices.Equal(cuts, panels[i].cuts) {
			panels[i] = p.newPanel(lo, hi, cuts)
		}
		square += p.add(j, room, panels[i].points)
	}
	return square
}

func (p *projection) add(j int, room float64, points []point) (square float64) {
	for _, at := range points {
		if at.x*at.x > room || j == 0 && p.job.Err() != nil {
			continue
		}
		p.z[j] = at.x
		square += at.weight * p.integrate(j+1, room-at.x*at.x)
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

// cuts finds, by false position, where the kinks of direction j change sign between lo and hi.
func (p *projection) cuts(j int, lo, hi float64) (cuts []float64) {
	for _, kink := range p.kinks[j] {
		value := func(x float64) float64 {
			p.z[j] = x
			return p.at(kink, p.z)
		}
		a, b, fa, fb := lo, hi, value(lo), value(hi)
		if !(fa*fb < 0) {
			continue
		}
		for i := 0; i < 30 && math.Abs(fb) > 1e-12; i++ {
			x := b - fb*(b-a)/(fb-fa)
			fx := value(x)
			if fa /= 2; fx*fb < 0 {
				a, fa = b, fb
			}
			b, fb = x, fx
		}
		cuts = append(cuts, b)
	}
	slices.Sort(cuts)
	return cuts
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
