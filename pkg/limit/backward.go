package limit

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file solves the limit once and coarsely, and finds A and B of one quantity by passes backwards along it.

// backward is a problem, with the discretisation of such runs.
type backward struct {
	*problem
	quantity
	points   data // the sums over which the noise of a sample is found; the problem's own data, if those are sums
	nodes    nodes
	time     *refine.Parameter
	feature  float64 // the root mean square of a coordinate of x
	schedule func(from, to float64) float64
	// startVariance is that of φ over a large sample of the start, once it is known.
	startVariance float64
	// records keeps the small runs by their levels, since the refinement of every quantity begins with the same ones.
	records map[string]*adjoint.Record
}

// parameters chooses the nodes and the time steps, and lists all that can be refined.
func (b *backward) parameters() []*refine.Parameter {
	if b.Discrete {
		b.firstNodes = b.stableNodes(b.budget())
	}
	// Gauss rules have no mirrored pairs, and too few distinct values for a step.
	switch {
	case b.diffuses() && !b.Discrete && b.symmetric() && !b.model.Init.Mirror && len(b.gridColumns()) == 1:
		points := refine.Sequence(policy.GridPoints[0], refine.Geometric, nil)
		b.nodes = nodes{[]*refine.Parameter{points}, gridNodes, func() (field.Nodes, *flow.Mesh) {
			return b.gridStart(points), nil
		}}
	case b.diffuses(): // a grid of two axes has as many nodes as there are paths, and each costs far more
		b.nodes = b.paths()
	case b.samplesNodes() || b.discontinuous() || b.jumps || b.model.Init.Mirror ||
		b.start.Continuous() > policy.SumAxes:
		b.nodes = b.quasiRandomNodes()
	default:
		b.nodes = b.problem.nodes()
	}
	all := slices.Concat(b.nodes.parameters, b.data.parameters())
	if !b.data.summed() {
		all = append(all, b.points.parameters()...)
	}
	// Other steps meet other noise, or other jumps of the drift. That would hide their effect, so they follow
	// the nodes.
	if b.diffuses() && b.nodes.kind != gridNodes || b.discontinuous() && b.symmetric() && b.nodes.kind == sampledNodes {
		return all
	}
	b.time = refine.UpTo(policy.TimeLevels)
	if b.nodes.kind == gridNodes {
		b.time.Convergence = refine.Halving
	}
	return append(all, b.time)
}

// paths are the starts of noisy paths. A given row starts several in turn, which differ by their noise alone.
func (b *backward) paths() nodes {
	count := b.sampleSize(0, math.Inf(1))
	return nodes{[]*refine.Parameter{count}, sampledNodes, func() (field.Nodes, *flow.Mesh) {
		if b.symmetric() {
			return b.weighted(count.Value()), nil
		}
		var rows []float64
		starts := min(b.model.N, count.Value()/2)
		for row := range slices.Chunk(b.sampleStart(starts).Rows, b.space.Width()) {
			rows = append(rows, slices.Repeat(row, count.Value()/starts)...)
		}
		return field.Equal(rows, b.space.Width()), nil
	}}
}

// forward solves the limit at the present levels of the parameters, and returns the pass backwards along it.
func (b *backward) forward(job *work.Job) (pass adjoint.Pass, err error) {
	law, mesh := b.nodes.make()
	job.Spent += policy.NodeCost * float64(len(law.Rows))
	level := b.nodes.parameters[0].Level / policy.PathDoublings
	if b.time != nil {
		level = b.time.Level
	}
	pass.Linearised, err = b.linearised(job, len(law.Weights), level)
	if err != nil {
		return pass, err
	}
	steps := policy.BackwardSteps
	if b.discontinuous() {
		steps = policy.DiscontinuousBackwardSteps
	}
	pass.Schedule, pass.Control = b.schedule, ode.Control{
		Scheme:    ode.ThirdOrder,
		Tolerance: steps.Tolerance * math.Pow(steps.Factor, -float64(level)),
		Steps:     steps.Steps * math.Pow(policy.StepsGrowth, float64(level)),
	}
	key := fmt.Sprint(b.nodes.kind, b.stops, level)
	for _, parameter := range slices.Concat(b.nodes.parameters, b.data.parameters()) {
		key += fmt.Sprint(" ", parameter.Level)
	}
	pass.Record = b.records[key]
	if pass.Record == nil {
		pass.Record, err = b.record(job, pass.Dynamics, law, mesh, level)
		if err == nil && pass.Record.Size() <= policy.KeptRecord {
			b.records[key] = pass.Record
		}
	}
	return pass, err
}

// record moves a law up to the last stop, at a level of the time step.
func (b *backward) record(
	job *work.Job, d *flow.Dynamics, law field.Nodes, mesh *flow.Mesh, level int,
) (*adjoint.Record, error) {
	ignore := func(int, field.Nodes) {}
	var noise diffuse.Diffuser = diffuse.Langevin{Dynamics: d, Seed: uint64(len(law.Weights))}
	// The steps of the splitting shorten whenever the paths double, as the solver's do.
	splitting, halvings := policy.PathSplitting+b.nodes.parameters[0].Level, 0
	switch {
	case b.Discrete:
		steps := diffuse.Run{Dynamics: d, Diffuser: noise, Heat: b.clock.heat, Descent: b.descent()}
		return adjoint.Descend(job, steps, law, b.stops[len(b.stops)-1])
	case !b.diffuses():
		path, err := flow.Run{Dynamics: d, Control: b.control(level), Clock: b.stops, Mesh: mesh}.Do(job, law, ignore)
		if err != nil {
			return nil, err
		}
		return adjoint.Replay(job, d, path)
	case b.nodes.kind == gridNodes:
		noise, splitting, halvings = b.newGrid(d, b.nodes.parameters[0].Value()), policy.GridSplitting, level
	}
	noisy, fineness := b.noisyRun(d, noise, splitting)
	_, ends, err := noisy.Plan(job, law, fineness, ignore)
	if err != nil {
		return nil, err
	}
	return adjoint.NoisyFlow(job, noisy, law, diffuse.Halve(ends, halvings))
}

// linearised builds the fields for n nodes. The move of its differences shrinks with the level of the time step.
func (b *backward) linearised(job *work.Job, n, level int) (l adjoint.Linearised, err error) {
	specs, err := b.data.specs(job, n)
	if err != nil {
		return l, err
	}
	b.space = b.data.space() // its grid, if it has one, is refined
	l = adjoint.Linearised{Dynamics: b.build(job, specs[0], level), Relative: b.unit.Kinked(), Feature: b.feature}
	l.Move = policy.SmoothMove / max(b.unit.Sharpness, 1)
	if b.discontinuous() {
		l.Discontinuous, l.Move = true, policy.DiscontinuousMove
	}
	// A move changes the residual by α times its square.
	l.Move *= math.Pow(policy.MoveFactor, float64(level)) / math.Sqrt(max(b.model.Alpha(), 1))
	l.Samples = &adjoint.Samples{Field: l.Field}
	if !b.data.summed() {
		specs, err = b.points.specs(job, n)
		if err != nil {
			return l, err
		}
		l.Samples.Field = specs[0].Build(job, b.unit, b.model.Loss)
	}
	l.Samples.Table = specs[0].Describe().Table
	return l, nil
}

// deviations returns √A and √B at the i-th stop.
func (b *backward) deviations(job *work.Job, pass adjoint.Pass, i int) (own [2]float64, err error) {
	r, err := pass.Back(job, b.end(job, pass.Linearised, pass.Record.At(b.stops[i])), b.stops[i])
	if err != nil {
		return own, err
	}
	start := pass.Record.At(0)
	a := b.varianceOverStarts(r.U, start.Weights) + r.Averaged + b.correction(job, pass.Linearised, start, r.U)
	return [2]float64{math.Sqrt(max(a, 0)), math.Sqrt(max(r.B, 0))}, nil
}

// correction removes some of the sampling error from A, with φ at the start as a control variate. For a mean over
// particles u is often close to a multiple of that, and a far larger sample gives its variance for little work.
func (b *backward) correction(job *work.Job, l adjoint.Linearised, start field.Nodes, u []float64) float64 {
	size := min(policy.ControlStarts, policy.ChunkNumbers/b.space.Width()) / 2 * 2
	if !b.overParticles || !b.symmetric() || b.nodes.kind != sampledNodes || size < 2*len(u) {
		return 0
	}
	phi := b.derivative(job, l, start).U
	own := b.varianceOverStarts(phi, start.Weights)
	if own == 0 {
		return 0
	}
	if b.startVariance == 0 {
		many := b.weighted(size)
		job.Spent += policy.NodeCost * float64(len(many.Rows))
		b.startVariance = b.varianceOverStarts(b.derivative(job, l, many).U, many.Weights)
	}
	ofSum := b.varianceOverStarts(floats.AddTo(make([]float64, len(u)), u, phi), start.Weights)
	slope := (ofSum - own - b.varianceOverStarts(u, start.Weights)) / (2 * own)
	return slope * slope * (b.startVariance - own)
}

// varianceOverStarts is A, given u at time 0. A mirrored start draws only one particle of each pair, and given rows are
// not drawn at all.
func (s *setting) varianceOverStarts(u, weights []float64) (variance float64) {
	switch {
	case !s.symmetric() && !s.diffuses():
	case !s.symmetric():
		starts := min(s.model.N, len(u)/2)
		for paths := range slices.Chunk(u, len(u)/starts) {
			variance += stat.Variance(paths, nil) / float64(starts)
		}
	case s.model.Init.Mirror:
		means := make([]float64, len(u))
		for i := range means {
			means[i] = (u[i] + u[i^1]) / 2
		}
		variance = 2 * stat.PopVariance(means, weights)
	default:
		variance = stat.PopVariance(u, weights)
	}
	if math.Sqrt(variance) <= policy.LeastError*floats.Norm(u, math.Inf(1)) || variance < 0 {
		return 0 // u is constant but for rounding
	}
	return variance
}
