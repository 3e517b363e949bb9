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
)

// noisy solves a problem at a positive temperature.
type noisy struct {
	*problem
	job  *work.Job
	ends []float64 // of the coarsest steps, which the first run plans
}

func (p *problem) noisySolver(job *work.Job) (string, []*refine.Knob, solveFunc) {
	n := &noisy{problem: p, job: job}
	if columns := p.varying(); len(columns) <= 2 && (p.start == nil || p.space.Head() <= transport.MaxPolarHead) {
		knobs, solve := n.grid(columns)
		return "grid", slices.Concat(knobs, p.data.knobs()), solve
	}
	knob, solve := n.langevin()
	return "langevin", append(p.data.knobs(), knob), solve
}

// extrapolate runs with the planned steps in so many parts and in twice as many, and cancels the
// splitting's second-order error between the two. It shows the finer run to keep.
func (n *noisy) extrapolate(run diffuse.Run, start field.Nodes, parts int, keep transport.Observer) (table refine.Table, err error) {
	fresh := func() field.Nodes { return field.Nodes{Rows: slices.Clone(start.Rows), Weights: start.Weights} }
	run.Temperature, run.Clock = n.model.Temperature, n.clock
	if n.ends == nil {
		if n.ends, err = run.Plan(n.job, fresh()); err != nil {
			return nil, err
		}
	}
	table = make(refine.Table, len(n.clock))
	look := func(i int, law field.Nodes) []float64 {
		values := summarise(n.job, n.space, run.Field, law)
		if grid, ok := run.Medium.(*diffuse.Grid); ok && n.clock[i] > 0 {
			values[1] = grid.MeanNorm(n.job, law)
		}
		return values
	}
	err = run.Do(n.job, fresh(), n.ends, parts, func(i int, law field.Nodes) { table[i] = look(i, law) })
	if err != nil {
		return nil, err
	}
	return table, run.Do(n.job, fresh(), n.ends, 2*parts, func(i int, law field.Nodes) {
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
	time, points := newTimeKnob(), newLadder("grid", first, factor, func(points int) bool { return points <= most })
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
		table, err := n.extrapolate(diffuse.Run{Dynamics: dynamics, Medium: medium, Control: control}, start, 1<<time.Level,
			func(i int, law field.Nodes) { laws[i] = law })
		perAxis := math.Pow(float64(n.cloudSize()), 1/float64(len(columns)))
		factor := max(int(perAxis)/points.value(), 1)
		return table, detail{law: func(i int) (field.Nodes, float64) { return medium.Refine(laws[i], factor) }}, err
	}
}

func (n *noisy) langevin() (*refine.Knob, solveFunc) {
	count := doubling("particles", 256, 0, n.mostNodes(), math.Inf(1))
	return &count.Knob, func() (refine.Table, detail, error) {
		size := count.value()
		if rows := n.model.N; n.start == nil && rows < size {
			size -= size % rows // as many copies of each
		}
		f, err := n.data.field(n.job, size)
		if err != nil {
			return nil, detail{}, err
		}
		// Noise would hide what a knob for the time step measures, so the step follows the count.
		halvings, dynamics := count.Level/4, n.dynamics(f)
		run := diffuse.Run{
			Dynamics: dynamics,
			Medium:   diffuse.Langevin{Dynamics: dynamics, Random: rand.New(rand.NewPCG(uint64(size), 1))},
			Control:  ode.Control{Scheme: ode.Rough, Tolerance: 1e-2 * math.Pow(0.6, float64(count.Level)), Steps: 1},
		}
		width, laws := n.space.Width(), make([]field.Nodes, len(n.clock))
		table, err := n.extrapolate(run, n.scatter(size), 1<<halvings, func(i int, law field.Nodes) {
			laws[i] = transport.Equal(pickRows(law.Rows, width, n.cloudSize()), width)
		})
		return table, detail{law: func(i int) (field.Nodes, float64) { return laws[i], halvesApart(n.space, laws[i], true) }}, err
	}
}
