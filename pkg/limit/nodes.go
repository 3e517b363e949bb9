package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/model"
)

// nodes is a quadrature of ρ₀ with knobs for its accuracy.
type nodes struct {
	knobs []*refine.Parameter
	kind  nodeKind
	// make returns the nodes at the parameters' current levels. If it returns a mesh, that adds nodes during the run.
	make func() (field.Nodes, *transport.Mesh)
}

func (p *problem) nodes() nodes {
	if p.scattered() {
		return p.scatteredNodes()
	}
	// Where the drift is rough everywhere, a mesh in two axes has nowhere to gather.
	if axes := p.start.Continuous(); !p.superquadratic() && (axes == 1 || axes == 2 && !p.rough()) {
		return p.meshNodes(axes)
	}
	return p.tensorNodes()
}

// scattered reports whether the nodes are a sample, rather than those of Gauss rules.
func (p *problem) scattered() bool {
	if !p.symmetric() || p.space.Head() > transport.MaxPolarHead {
		return true
	}
	most, b, w := policy.SeriesAxes, p.model.Init.B, p.model.Init.W
	thinBand := b.Kind != model.Signs && !constant(b) && math.Abs(b.Scale) > policy.ThinBand*math.Abs(w.Scale)
	switch {
	case p.rough() || p.unit.Kinked() && thinBand:
		most = len(policy.Meshes)
	case p.data.summed():
		most = policy.SumAxes
	}
	return p.start.Continuous() > most
}

// nodeCounts returns the knob for a sample from so many particles.
func (p *problem) nodeCounts(few int, all float64) *refine.Parameter {
	ladder := policy.Nodes
	ladder.Most = min(ladder.Most, policy.NodeNumbers/p.space.Width())
	return refine.Sample(ladder, few, all)
}

func (p *problem) scatteredNodes() nodes {
	all := math.Inf(1)
	if !p.symmetric() {
		all = float64(p.model.N)
	}
	count := p.nodeCounts(policy.ClosedParticles, all)
	if p.symmetric() {
		count.Convergence = refine.Sampling{Dimension: p.start.Dimension()}
	}
	return nodes{[]*refine.Parameter{count}, sampledNodes, func() (field.Nodes, *transport.Mesh) {
		return p.weighted(count.Value()), nil
	}}
}

func (p *problem) meshNodes(axes int) nodes {
	knob, plan := refine.UpTo(policy.MeshTurns), policy.Meshes[axes-1]
	return nodes{[]*refine.Parameter{knob}, quadratureNodes, func() (field.Nodes, *transport.Mesh) {
		level, atoms := float64(knob.Level), len(p.start.Axes)-axes
		most := min(int(plan.Nodes*math.Pow(plan.Growth, level))<<atoms, policy.RuleNodes)
		points := plan.Points + plan.MorePoints*knob.Level
		mesh, law := p.start.NewMesh(points, plan.Threshold*math.Pow(plan.Fall, level), most)
		return law, mesh
	}}
}

func (p *problem) tensorNodes() nodes {
	fall := refine.GaussRule
	if p.superquadratic() || p.rough() {
		fall = refine.Sampling{}
	}
	var knobs []*refine.Parameter
	for _, axis := range p.start.Axes {
		switch {
		case axis.Atomic():
			knobs = append(knobs, refine.Fixed(2))
		case axis.Periodic():
			knobs = append(knobs, refine.Sequence(policy.CirclePoints, fall, nil))
		default:
			knobs = append(knobs, refine.Sequence(policy.AxisPoints, fall, nil))
		}
	}
	return nodes{knobs, quadratureNodes, func() (field.Nodes, *transport.Mesh) {
		points := make([]int, len(knobs))
		for i, knob := range knobs {
			points[i] = knob.Value()
		}
		return p.start.Tensor(points), nil
	}}
}
