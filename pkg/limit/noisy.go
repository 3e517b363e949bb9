package limit

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// noisy solves a problem at a positive temperature.
type noisy struct {
	*problem
	job  *work.Job
	ends []float64 // of the steps that were last planned
}

func diffuses(m *particles.Model) bool { return m.Temperature > 0 && m.Train != particles.Groups{} }

func (p *problem) noisySolver(job *work.Job) (string, []*refine.Knob, solveFunc) {
	n := &noisy{problem: p, job: job}
	if columns := p.varying(); (len(columns) == 1 || len(columns) == 2 && p.Resolution == 0) && p.sample == usualSample && (p.start == nil || !p.scattered) {
		knobs, solve := n.grid(columns)
		return "grid", slices.Concat(knobs, p.data.knobs()), solve
	}
	knob, solve := n.langevin()
	return "langevin", append(p.data.knobs(), knob), solve
}

// extrapolate runs with the planned steps in so many parts and in twice as many, and cancels the
// splitting's second-order error between the two. It shows the finer run to keep. If there is no plan
// yet, parts must be 1, and the coarser run makes one.
func (n *noisy) extrapolate(run diffuse.Run, start field.Nodes, parts int, keep transport.Observer) (table refine.Table, err error) {
	table = make(refine.Table, len(n.clock))
	look := func(i int, law field.Nodes) []float64 {
		values := summarise(n.job, n.space, run.Field, law)
		if grid, ok := run.Medium.(*diffuse.Grid); ok && n.clock[i] > 0 {
			values[1] = grid.MeanNorm(n.job, law)
		}
		return values
	}
	coarse := func(i int, law field.Nodes) { table[i] = look(i, law) }
	if n.ends == nil {
		n.ends, err = run.Plan(n.job, start.Clone(), coarse)
	} else {
		err = run.Do(n.job, start.Clone(), n.ends, parts, coarse)
	}
	if err != nil {
		return nil, err
	}
	return table, run.Do(n.job, start.Clone(), n.ends, 2*parts, func(i int, law field.Nodes) {
		for j, fine := range look(i, law) {
			table[i][j] = fine + (fine-table[i][j])/3
		}
		table[i][0] = max(table[i][0], 0)
		keep(i, law)
	})
}

func (n *noisy) grid(columns []int) ([]*refine.Knob, solveFunc) {
	first, factor, most := 96, 1.6, 1<<14
	if len(columns) == 2 {
		first, factor, most = 28, 1.3, 400
	}
	time, points := n.timeKnob(), newLadder(first, factor, func(points int) bool { return points <= most })
	return []*refine.Knob{time, &points.Knob}, func() (refine.Table, detail, error) {
		start := transport.Equal(n.model.Init.Rows, n.space.Width())
		if n.start != nil {
			each := min(points.value(), int(math.Pow(float64(n.mostNodes()), 1/float64(len(n.start.Axes)+1))), 200)
			start = n.start.Tensor(slices.Repeat([]int{each + points.Level}, len(n.start.Axes)))
		}
		f, err := n.data.field(n.job, points.value())
		if err != nil {
			return nil, detail{}, err
		}
		dynamics, control := n.dynamics(f), n.control(time.Level+1)
		control.Steps = 1
		medium, laws := diffuse.NewGrid(dynamics, columns, points.value()), make([]field.Nodes, len(n.clock))
		run := diffuse.Run{Dynamics: dynamics, Temperature: n.model.Temperature, Clock: n.clock, Medium: medium, Control: control, Fineness: 1}
		table, err := n.extrapolate(run, start, 1<<time.Level, func(i int, law field.Nodes) { laws[i] = law })
		return table, detail{laws: func(job *work.Job, keep keeper) { n.gridClouds(job, medium, laws, keep) }}, err
	}
}

// gridClouds interpolates the grids. Where a law is narrower than their cells, as on a thin arc,
// stochastic particles may draw it better, and then they are shown instead.
func (n *noisy) gridClouds(job *work.Job, grid *diffuse.Grid, laws []field.Nodes, keep keeper) {
	const goodEnough, mostParticles = 1e-2, 1 << 13
	normErrors := make([]float64, len(laws))
	for i, law := range laws {
		if n.clock[i] > 0 && job.Err() == nil {
			law, normErrors[i] = grid.Refine(law, n.cloudSize())
			keep(i, law, normErrors[i])
		}
	}
	if slices.Max(normErrors) < goodEnough {
		return
	}
	job.Allowed = job.Spent + n.job.Spent + cloudBudget*n.Effort
	run := n.stochastic(grid.Dynamics, 5)
	// If the work runs out, the later times keep their grids.
	_ = run.Do(job, n.copies(min(mostParticles, n.cloudSize())), n.ends, 1, func(i int, law field.Nodes) {
		if own := halvesApart(n.space, law, n.start == nil); 2*own < normErrors[i] {
			keep(i, law, own)
		}
	})
	job.Allowed = math.Inf(1)
}

// copies returns at most size points of ρ₀, with as many copies of each given row.
func (n *noisy) copies(size int) field.Nodes {
	if rows := n.model.N; n.start == nil && rows < size {
		size -= size % rows
	}
	return n.scatter(size)
}

func (n *noisy) stochastic(d *transport.Dynamics, level int) diffuse.Run {
	return diffuse.Run{
		Dynamics: d, Temperature: n.model.Temperature, Clock: n.clock, Fineness: math.Pow(2, float64(level-3)/6),
		Medium:  diffuse.Langevin{Dynamics: d, Random: rand.New(rand.NewPCG(uint64(level), 1))},
		Control: ode.Control{Scheme: ode.Rough, Tolerance: 2e-2 * math.Pow(0.6, float64(level)), Steps: 1},
	}
}

func (n *noisy) langevin() (*refine.Knob, solveFunc) {
	count := n.sampleSizes(0, math.Inf(1))
	return &count.Knob, func() (refine.Table, detail, error) {
		f, err := n.data.field(n.job, count.value())
		if err != nil {
			return nil, detail{}, err
		}
		// Noise would hide what a knob for the time step measures. So the steps shorten at every level,
		// and their error falls a little faster than the noise, so that it shows in the changes.
		n.ends = nil
		width, laws := n.space.Width(), make([]field.Nodes, len(n.clock))
		table, err := n.extrapolate(n.stochastic(n.dynamics(f), count.Level), n.copies(count.value()), 1, func(i int, law field.Nodes) {
			laws[i] = transport.Equal(pickRows(law.Rows, width, n.cloudSize()), width)
		})
		return table, detail{laws: func(_ *work.Job, keep keeper) {
			for i, law := range laws {
				if n.clock[i] > 0 {
					keep(i, law, halvesApart(n.space, law, n.start == nil))
				}
			}
		}}, err
	}
}
