package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/model"
)

// nodes is a family of quadrature rules for ρ₀, and the discretisation parameters that pick one of them.
type nodes struct {
	parameters []*refine.Parameter
	kind       nodeKind
	// make returns the nodes at the parameters' current levels. If it returns a mesh, that adds nodes during the run.
	make func() (field.Nodes, *flow.Mesh)
}

// nodes picks the kind of rule, mainly by the number of axes in which the starting particles differ.
func (p *problem) nodes() nodes {
	if p.Discrete {
		return p.discreteNodes()
	}
	// Where the drift jumps, a particle's course jumps with its start, and a thin set of starts may decide the results.
	// A product of Gauss rules spends most of its nodes in the tails, and misses such a set at one size after another.
	if p.samplesNodes() || p.discontinuous() && p.start.Continuous() > 1 {
		return p.quasiRandomNodes()
	}
	// A mesh adds nodes where the flow is not smooth.
	if axes := p.start.Continuous(); !p.superquadratic() && (axes == 1 || axes == 2) {
		return p.meshNodes(axes)
	}
	return p.tensorNodes()
}

// samplesNodes reports whether the nodes are a quasi-random sample. Gauss rules are better, but only for few axes.
func (p *problem) samplesNodes() bool {
	if !p.symmetric() || p.space.Signed() > flow.MaxPolarCoordinates ||
		len(p.start.Axes)-p.start.Continuous() > policy.AtomicAxes {
		return true
	}
	most, b, w := policy.SeriesAxes, p.model.Init.B, p.model.Init.W
	// If b is spread far more widely than w, only the few particles with a small b have their kink among the data.
	thinBand := b.Kind != model.Signs && !constant(b) && math.Abs(b.Scale) > policy.ThinBand*math.Abs(w.Scale)
	switch {
	case p.discontinuous() || p.unit.Kinked() && thinBand:
		most = len(policy.Meshes)
	case p.data.summed():
		most = policy.SumAxes
	}
	return p.start.Continuous() > most
}

// nodeRoom multiplies the usual bounds on the number of sampled nodes.
func (s *setting) nodeRoom() int {
	if s.Discrete && s.model.Outputs() > 1 {
		return policy.DiscreteRoom
	}
	return 1
}

// sampleSize returns the parameter for the number of nodes that are drawn from all particles. Up to few are all taken.
func (p *problem) sampleSize(few int, all float64) *refine.Parameter {
	levels := policy.Nodes
	levels.Most = min(levels.Most, p.nodeRoom()*policy.NodeNumbers/p.space.Width())
	count := refine.Sample(levels, few, all)
	for count.Value() < p.firstNodes && count.Level+policy.LeastDoublings < count.MaxLevel {
		count.Level++
	}
	return count
}

func (p *problem) quasiRandomNodes() nodes {
	all := math.Inf(1)
	if !p.symmetric() {
		all = float64(p.model.N)
	}
	count := p.sampleSize(policy.ClosedParticles, all)
	if p.symmetric() {
		count.Convergence = refine.Sampling{Dimension: p.start.Dimension()}
	}
	return nodes{[]*refine.Parameter{count}, sampledNodes, func() (field.Nodes, *flow.Mesh) {
		return p.weighted(count.Value()), nil
	}}
}

// meshNodes are Gauss rules on cells, which are halved during the run.
func (p *problem) meshNodes(axes int) nodes {
	refinement, plan := refine.UpTo(policy.MeshLevels), policy.Meshes[axes-1]
	return nodes{[]*refine.Parameter{refinement}, quadratureNodes, func() (field.Nodes, *flow.Mesh) {
		level, atoms := float64(refinement.Level), len(p.start.Axes)-axes
		// An axis of two atoms, such as a sign, doubles the nodes.
		most := min(int(plan.Nodes*math.Pow(plan.Growth, level))<<atoms, policy.RuleNodes)
		points := plan.Points + plan.MorePoints*refinement.Level
		mesh, law := p.start.NewMesh(points, plan.Threshold*math.Pow(plan.Factor, level), most)
		return law, mesh
	}}
}

// tensorNodes are a product of Gauss rules, with one parameter for each axis.
func (p *problem) tensorNodes() nodes {
	convergence := refine.GaussRule
	if p.superquadratic() {
		convergence = refine.Sampling{}
	}
	var sizes []*refine.Parameter
	for _, axis := range p.start.Axes {
		switch {
		case axis.Atomic():
			sizes = append(sizes, refine.Fixed(2))
		case axis.Periodic():
			sizes = append(sizes, refine.Sequence(policy.CirclePoints, convergence, nil))
		default:
			sizes = append(sizes, refine.Sequence(policy.AxisPoints, convergence, nil))
		}
	}
	return nodes{sizes, quadratureNodes, func() (field.Nodes, *flow.Mesh) {
		points := make([]int, len(sizes))
		for i, size := range sizes {
			points[i] = size.Value()
		}
		return p.start.Tensor(points), nil
	}}
}
