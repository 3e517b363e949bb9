package limit

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Flow moves the given rows by the gradient flow of their own population risk, dθᵢ/dt = 2ξ(G − λθᵢ),
// and returns them at each time. It aims at an error well below the model's ε.
func Flow(ctx context.Context, m *particles.Model, rows, times []float64, o Options) ([][]float64, error) {
	n, err := newNetwork(ctx, m, rows, times, o)
	if err != nil {
		return nil, err
	}
	return n.sharpen(func(control ode.Control) ([][]float64, error) {
		states := make([][]float64, len(times))
		_, err := transport.Run{Dynamics: n.moves, Control: control, Clock: n.clock}.
			Do(n.job, transport.Equal(rows, m.Width()), func(i int, law field.Nodes) { states[i] = law.Rows })
		return states, err
	})
}

// Descend moves the given rows by gradient descent on their population risk, θᵢ ← θᵢ + 2sₖ(G − λθᵢ),
// and returns them after each of the given numbers of steps, which must not decrease.
//
// It takes at least the first thousand steps one by one. If there are many more, they are small, and it
// follows the flow that they shadow to second order: that of v(θ − s·v(θ)/2), v being the velocity.
func Descend(ctx context.Context, m *particles.Model, rows []float64, steps []int64, o Options) ([][]float64, error) {
	times := make([]float64, len(steps))
	for i, step := range steps {
		times[i] = float64(step) * m.Epsilon
	}
	n, err := newNetwork(ctx, m, rows, times, o)
	if err != nil {
		return nil, err
	}
	xi, _ := m.Xi() // the model is valid
	d := descent{System: transport.NewSystem(n.job, n.moves, transport.Equal(rows, m.Width())), sizes: sgd.Scaled{Epsilon: m.Epsilon, Xi: xi}}
	n.job.Allowed = n.allowed()
	states, taken, now := d.stepByStep(slices.Clone(rows), steps, n.brief(1e9))
	if err := n.job.Err(); err != nil {
		return nil, explainTerms(err)
	}
	if !isFinite(now) {
		return nil, errors.New("gradient descent diverges at this step size")
	}
	if len(states) == len(steps) {
		return states, nil
	}
	rest, err := n.sharpen(func(control ode.Control) ([][]float64, error) {
		return d.shadow(control, now, float64(taken)*m.Epsilon, times[len(states):])
	})
	return append(states, rest...), err
}

// MaxTermsSeconds, times the effort, is the most TermsSeconds for which Flow and Descend can be
// counted on. Each gives up with ErrTooDear once it has worked twice as long.
const MaxTermsSeconds = 1200

// ErrTooDear says that Flow or Descend ran out of work.
var ErrTooDear = errors.New("the population gradient of these particles takes too much work: use fewer, or raise the effort")

// TermsSeconds estimates the time that Flow and Descend together take on one core, for the model's
// N particles and steps. Where that is short, they spend up to a minute more on accuracy.
func TermsSeconds(m *particles.Model) (float64, error) {
	const flowSlopes = 750 // in the two coarsest runs of each flow
	d, err := populationData(m, nil, DefaultTolerance)
	if err != nil {
		return 0, err
	}
	var slope float64
	switch d := d.(type) {
	case *sums:
		slope = field.RowsCost(m, d.rows.turned())
	case *expansion:
		orders := field.Orders{Labels: d.first.turned(), Network: d.network.turned()}
		slope = float64(max(len(d.classes), 1)) * field.FiniteCost(d.reduced, m.Activation, orders, m.N)
	}
	return slope * float64(min(m.Steps, singleSteps)+flowSlopes) / work.PerSecond, nil
}

// network is N particles that move in their own residual, with a field that is fixed for the whole way.
type network struct {
	*problem
	job     *work.Job
	moves   *transport.Dynamics
	epsilon float64
}

// newNetwork sets the field's accuracy on a pilot of a few rows. Flow and Descend get the same field,
// so its error drops out of the small distance between them.
func newNetwork(ctx context.Context, m *particles.Model, rows, times []float64, o Options) (*network, error) {
	const pilotRows = 128
	if m.Temperature > 0 {
		return nil, errNoisy
	}
	own := *m
	own.Init = particles.Init{Rows: rows}
	p, err := newProblem(&own, times, o.filled())
	if err != nil {
		return nil, err
	}
	if p.data, err = populationData(p.model, rows, p.Tolerance); err != nil {
		return nil, err
	}
	job, pilot := work.NewJob(ctx, o.Threads), min(pilotRows, p.model.N)
	if knobs := p.data.knobs(); slices.ContainsFunc(knobs, func(k *refine.Knob) bool { return k.Level < k.Top }) {
		budget := p.brief(patience) * float64(pilot) / float64(p.model.N)
		term := math.Sqrt(min(m.Epsilon/float64(max(m.Batch, 1)), 1/float64(p.model.N))) // the smaller of the two that the field's error enters
		goal := refine.Goal{Tolerance: max(p.Tolerance, 1e-5, term/300), Budget: budget, First: generalBudget}
		if _, err = refine.Run(job, knobs, goal, func() (refine.Table, struct{}, error) { return p.pilot(job, pilot) }); err != nil {
			return nil, explainTerms(err)
		}
	}
	f, err := p.data.field(job, p.model.N)
	return &network{p, job, p.dynamics(f), m.Epsilon}, err
}

func (p *problem) pilot(job *work.Job, rows int) (table refine.Table, _ struct{}, err error) {
	f, err := p.data.field(job, rows)
	if err == nil {
		run := transport.Run{Dynamics: p.dynamics(f), Control: p.control(1), Clock: p.clock[len(p.clock)-1:]}
		_, err = run.Do(job, p.scatter(rows), func(_ int, law field.Nodes) { table = refine.Table{summarise(job, p.space, f, law)[1:]} })
	}
	return table, struct{}{}, err
}

// sharpen shortens the time steps of an integration until a sample of its final state holds still.
func (n *network) sharpen(integrate func(ode.Control) ([][]float64, error)) ([][]float64, error) {
	const sampled = 256
	time := n.timeKnob()
	if !n.rough() {
		time.Level = 2
	}
	budget := n.job.Spent + reducedBudget*n.Effort
	goal := refine.Goal{Tolerance: min(max(n.Tolerance, n.epsilon/300), n.epsilon/20), Budget: budget, First: n.allowed()}
	result, err := refine.Run(n.job, []*refine.Knob{time}, goal, func() (refine.Table, [][]float64, error) {
		states, err := integrate(n.control(time.Level))
		if err != nil {
			return nil, nil, err
		}
		return refine.Table{pickRows(states[len(states)-1], 1, sampled)}, states, nil
	})
	return result.Detail, explainTerms(err)
}

func (n *network) allowed() float64 { return 2 * MaxTermsSeconds * work.PerSecond * n.Effort }

func explainTerms(err error) error {
	if errors.Is(err, work.ErrSpent) {
		return ErrTooDear
	}
	return explain(err)
}

// descent is the ode.System that gradient descent shadows. Its state is the rows, and then the time t.
type descent struct {
	*transport.System
	sizes sgd.Scaled
	probe []float64
}

// singleSteps are always taken one by one, since a schedule may be singular at 0.
const singleSteps = 1000

// stepByStep descends for as long as the budget would last to the end. It returns the states at the stops that it passed.
func (d *descent) stepByStep(rows []float64, stops []int64, budget float64) (states [][]float64, taken int64, now []float64) {
	velocity, before := make([]float64, len(rows)), d.Spent
	for _, stop := range stops {
		for ; taken < stop; taken++ {
			if taken >= singleSteps && (d.Spent-before)/float64(taken)*float64(stops[len(stops)-1]) > budget || d.Err() != nil {
				return states, taken, rows
			}
			d.System.Slope(rows, velocity)
			floats.AddScaled(rows, d.sizes.Size(taken), velocity)
			d.Residuals = nil
		}
		states = append(states, slices.Clone(rows))
	}
	return states, taken, rows
}

func (d *descent) Slope(state, out []float64) {
	last := len(state) - 1
	// A step reads ξ at its end, half a step after its middle.
	xi := d.sizes.Xi(state[last] + d.sizes.Epsilon/2)
	d.System.Slope(state[:last], out[:last])
	d.probe = append(d.probe[:0], state[:last]...)
	floats.AddScaled(d.probe, -d.sizes.Epsilon*xi/2, out[:last])
	d.System.Slope(d.probe, out[:last])
	floats.Scale(xi, out[:last])
	out[last], d.Residuals = 1, nil
}

func (d *descent) shadow(control ode.Control, rows []float64, from float64, times []float64) (states [][]float64, err error) {
	driver := &ode.Driver{Control: control, System: d, U: from, End: times[len(times)-1]}
	driver.Reset(d.Slope, append(slices.Clone(rows), from))
	for len(states) < len(times) {
		if _, err := driver.Advance(); err != nil {
			return nil, err
		}
		for len(states) < len(times) && times[len(states)] <= driver.U {
			states = append(states, driver.At(times[len(states)])[:len(rows)])
		}
		driver.Accept()
	}
	return states, nil
}
