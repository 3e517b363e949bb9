package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/particles"
)

// nodes is a quadrature of ρ₀ with knobs for its accuracy. A mesh, if any, goes on refining during the run.
type nodes struct {
	knobs []*refine.Knob
	make  func() (field.Nodes, *transport.Mesh)
}

const (
	maxNodes       = 1 << 16
	maxNodeNumbers = 4 << 20
)

func (p *problem) nodes() nodes {
	if p.scattered {
		all := math.Inf(1)
		if p.start == nil {
			all = float64(p.model.N)
		}
		count := p.sampleSizes(4*p.sample, all)
		return nodes{[]*refine.Knob{&count.Knob}, func() (field.Nodes, *transport.Mesh) { return p.scatter(count.value()), nil }}
	}
	// Over rows, a kinked unit's drift is rough everywhere, and a mesh has nowhere to gather.
	if axes := len(p.start.Continuous()); !p.explosive() && (axes == 1 || axes == 2 && !p.rough()) {
		return p.meshNodes(axes)
	}
	return p.tensorNodes()
}

// mostAxes is the most continuous labels for which Gauss rules serve better than scattered nodes.
func (p *problem) mostAxes() int {
	b, w := p.model.Init.B, p.model.Init.W
	switch {
	case field.Kinks(p.model.Activation) != nil && continuous(b) && math.Abs(b.Scale) > 3*math.Abs(w.Scale):
		// A small w sees a kink only from a thin band of biases, which rule after rule may step over.
		return 2
	case p.Resolution == 0:
		return 5
	// Each axis needs a turn before there is any estimate, and each turn multiplies the nodes. Rules in
	// a and b together also settle slowly.
	case continuous(p.model.Init.A) && continuous(b):
		return 2
	}
	return 3
}

func continuous(law particles.Law) bool { return !constant(law) && law.Kind != particles.Signs }

func (p *problem) mostNodes() int { return min(maxNodes, maxNodeNumbers/p.space.Width()) }

// sampleSizes returns the knob for a sample of nodes; see doubling.
func (p *problem) sampleSizes(few int, all float64) ladder {
	sizes := doubling(p.sample, few, p.mostNodes(), all)
	sizes.Turns = 3
	return sizes
}

// scatter returns n points of ρ₀ with equal weights. Different n give independent sets.
func (p *problem) scatter(n int) field.Nodes {
	width := p.space.Width()
	if p.start != nil {
		return transport.Equal(p.start.Scatter(n, uint64(n)), width)
	}
	rows := p.model.Init.Rows
	picked := quad.Stratify(n, p.model.N, uint64(n), func(i int) float64 { return p.space.Norm(rows[i*width:]) })
	return transport.Equal(gather(rows, width, picked), width)
}

func (p *problem) meshNodes(axes int) nodes {
	knob := &refine.Knob{Top: 12, Fall: refine.Uneven}
	return nodes{[]*refine.Knob{knob}, func() (field.Nodes, *transport.Mesh) {
		level := float64(knob.Level)
		points, threshold, most := 12+4*knob.Level, 1e-3*math.Pow(0.4, level), 300*math.Pow(1.6, level)
		if axes == 2 {
			points, threshold, most = 10+2*knob.Level, 1e-2*math.Pow(0.3, level), 1000*math.Pow(2, level)
		}
		mesh, law := p.start.NewMesh(points, threshold, min(int(most)<<(len(p.start.Axes)-axes), p.mostNodes()))
		return law, mesh
	}}
}

func (p *problem) tensorNodes() nodes {
	const maxPoints = 400
	var knobs []*refine.Knob
	ladders := make([]ladder, len(p.start.Axes))
	for i, axis := range p.start.Axes {
		first := 4
		if axis.Periodic() {
			first = 7
		}
		ladders[i] = newLadder(first, 1.3, func(points int) bool { return points <= maxPoints })
		if ladders[i].Fall = refine.Wavering; p.explosive() || p.rough() {
			ladders[i].Fall = refine.Random
		}
		if !axis.Atomic() {
			knobs = append(knobs, &ladders[i].Knob)
		}
	}
	return nodes{knobs, func() (field.Nodes, *transport.Mesh) {
		points := make([]int, len(ladders))
		for i := range ladders {
			points[i] = ladders[i].value()
		}
		return p.start.Tensor(points), nil
	}}
}
