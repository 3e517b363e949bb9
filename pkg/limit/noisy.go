package limit

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// noisySolver takes a grid if particles differ in few enough coordinates, and otherwise stochastic particles.
func (p *problem) noisySolver(job *work.Job) (string, []*refine.Parameter, solveFunc) {
	columns := p.gridColumns()
	if len(columns) > 0 && len(columns) <= len(policy.GridPoints) && (!p.symmetric() || !p.samplesNodes()) {
		parameters, solve := p.grid(job, columns)
		return "grid", slices.Concat(parameters, p.data.parameters()), solve
	}
	count, solve := p.langevin(job)
	return "langevin", append(named(OfNodes, count), p.data.parameters()...), solve
}

// gridColumns lists the coordinates that a grid needs. On a sphere, one angle stands for two columns of w.
func (s *setting) gridColumns() []int {
	columns := s.varying()
	if s.model.Sphere == 0 {
		return columns
	}
	switch s.space.Layout().W.Len() {
	case 1:
		if s.space.Signed() == 0 {
			return columns[:len(columns)-1]
		}
	case 2:
		return columns[:len(columns)-1]
	}
	return nil
}

func (s *setting) newGrid(d *flow.Dynamics, points int) *diffuse.Grid {
	return diffuse.NewGrid(d, s.gridColumns(), points)
}

// ownNoise is that of a solver's stochastic particles. Their number is its seed, so each run has fresh noise.
func ownNoise(d *flow.Dynamics, particles int) diffuse.Langevin {
	return diffuse.Langevin{Dynamics: d, Seed: uint64(particles), Matched: true}
}

// splitting returns an integration of the problem.
func (p *problem) splitting(d *flow.Dynamics, diffuser diffuse.Diffuser, control ode.Control) diffuse.Run {
	return diffuse.Run{
		Dynamics: d, Diffuser: diffuser, Heat: p.clock.heat, Breaks: p.clock.breaks, Control: control, Clock: p.stops,
	}
}

// coarseWeight is that of the pass with steps twice as long, in Richardson extrapolation for a second-order scheme.
const coarseWeight = -1. / 3

// grid runs with planned steps and with their halves, and cancels the splitting's second-order error between the two.
// The first run plans the steps, and each refinement in time halves them.
func (p *problem) grid(job *work.Job, columns []int) ([]*refine.Parameter, solveFunc) {
	time := refine.UpTo(policy.TimeLevels)
	points := refine.Sequence(policy.GridPoints[len(columns)-1], refine.Geometric, nil)
	var plan []float64
	return slices.Concat(named(OfTime, time), named(OfNodes, points)), func() (refine.Table, run, error) {
		o, err := p.newObserver(job, points.Value())
		if err != nil {
			return nil, run{}, err
		}
		o.run.Nodes = nodeSet{gridNodes, points.Value()}
		control := p.control(time.Level + 1)
		control.Steps = 1
		grid := p.newGrid(o.Dynamics, points.Value())
		noisy, start := p.splitting(o.Dynamics, grid, control), p.gridStart(points)
		into := func(table refine.Table) flow.Observer {
			return func(i int, law field.Nodes) {
				now := snapshot{nodes: law, smooth: law}
				now.dense = func() field.Nodes { return p.denseGrid(job, grid, i) }
				if p.stops[i] > 0 {
					now.smooth = grid.Smooth(job)
				}
				o.observe(job, table, i, now)
			}
		}
		coarse, fine := refine.Table{}, refine.Table{}
		long, short := pass{Weight: coarseWeight}, pass{Weight: 1 - coarseWeight}
		if plan == nil {
			long.Path, plan, err = noisy.Plan(job, start, policy.FirstFineness, into(coarse))
		} else {
			long.Path, err = noisy.Do(job, start, diffuse.Halve(plan, time.Level), into(coarse))
		}
		if err != nil {
			return nil, run{}, err
		}
		long.Ends, short.Ends = diffuse.Halve(plan, time.Level), diffuse.Halve(plan, time.Level+1)
		coarseFitted := slices.Clone(o.run.Fitted) // the second pass replaces them
		short.Path, err = noisy.Do(job, start, short.Ends, into(fine))
		if err != nil {
			return nil, run{}, err
		}
		for i, fitted := range o.run.Fitted {
			floats.Scale(short.Weight, fitted)
			floats.AddScaled(fitted, long.Weight, coarseFitted[i])
		}
		o.run.Passes = []pass{short, long}
		table := fine.Map(func(name string, i int) float64 {
			return short.Weight*fine[name][i] + long.Weight*coarse[name][i]
		})
		for i, risk := range table[riskName] {
			table[riskName][i] = max(risk, 0)
		}
		return table, o.run, nil
	}
}

// denseGrid returns the law of a grid at the i-th time as many evenly spread points. A grid does not hold the start.
func (p *problem) denseGrid(job *work.Job, grid *diffuse.Grid, i int) field.Nodes {
	switch {
	case p.stops[i] > 0:
		cloud, _ := grid.Cloud(job, policy.MostGridCloud)
		return cloud
	case p.symmetric():
		return shuffled(p.sampleStart(policy.MostGridCloud), p.space.Width())
	}
	return p.sampleStart(p.model.N)
}

// shuffled returns points of equal weight in a random order, which no other quasi-random sequence shares.
func shuffled(law field.Nodes, width int) field.Nodes {
	return field.Equal(gather(law.Rows, width, rand.New(rand.NewPCG(1, 2)).Perm(len(law.Weights))), width)
}

// gridStart is a rule for ρ₀ about as fine as the grid.
func (p *problem) gridStart(points *refine.Parameter) field.Nodes {
	if !p.symmetric() {
		return p.sampleStart(p.model.N)
	}
	affordable := int(math.Pow(policy.RuleNodes, 1/float64(len(p.start.Axes)+1)))
	each := min(points.Value(), affordable, policy.AxisPoints.Most/2) + points.Level
	return p.start.Tensor(slices.Repeat([]int{each}, len(p.start.Axes)))
}

// copies rounds a number of nodes down, so that each given row has as many copies.
func (s *setting) copies(size int) int {
	if !s.symmetric() && s.model.N < size {
		size -= size % s.model.N
	}
	return size
}

// langevin refines only the number of particles, since their noise would hide the change that a shorter step makes.
// The steps shorten at every level too, so that their error falls a little faster than the noise.
func (p *problem) langevin(job *work.Job) (*refine.Parameter, solveFunc) {
	count := p.sampleSize(0, math.Inf(1))
	count.Convergence = refine.Sampling{ExtraMargin: policy.BiasMargin}
	return count, func() (refine.Table, run, error) { return p.stochasticRun(job, count.Value(), count.Level, nil) }
}

// stochasticRun makes one run of n particles, at a level of the time step. If it is given the ends of its steps, it has
// the same noise as the run that chose those.
func (p *problem) stochasticRun(job *work.Job, n, level int, ends []float64) (refine.Table, run, error) {
	o, err := p.newObserver(job, n)
	if err != nil {
		return nil, run{}, err
	}
	o.run.Nodes = nodeSet{sampledNodes, p.copies(n)}
	noisy, fineness := p.noisyRun(o.Dynamics, ownNoise(o.Dynamics, o.run.Nodes.Size), level)
	table := refine.Table{}
	start := sync.OnceValue(func() []float64 { return p.weighted(o.run.Nodes.Size).Rows })
	observe := func(i int, law field.Nodes) {
		o.observe(job, table, i, snapshot{nodes: law, smooth: law, start: start})
	}
	var path *flow.Path
	if ends == nil {
		path, ends, err = noisy.Plan(job, p.weighted(o.run.Nodes.Size), fineness, observe)
	} else {
		path, err = noisy.Do(job, p.weighted(o.run.Nodes.Size), ends, observe)
	}
	o.run.Passes = []pass{{Path: path, Ends: ends, Weight: 1}}
	return table, o.run, err
}

// noisyRun returns an integration of stochastic particles at a level of the time step, and the fineness of its plan.
func (p *problem) noisyRun(d *flow.Dynamics, noise diffuse.Diffuser, level int) (noisy diffuse.Run, fineness float64) {
	steps := policy.NoisySteps
	tolerance := steps.Tolerance * math.Pow(steps.Factor, -float64(level)) / max(p.model.Alpha(), 1)
	noisy = p.splitting(d, noise, ode.Control{Scheme: ode.ThirdOrder, Tolerance: tolerance, Steps: steps.Steps})
	noisy.Tolerance = policy.SplitTolerance * tolerance
	return noisy, policy.FirstFineness * math.Pow(policy.NoisyFineness, float64(level))
}
