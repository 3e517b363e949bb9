package limit

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file solves the discrete limit, in which N → ∞ but ε stays. The nodes take the steps of SGD on the model's own
// samples. One sample breaks any symmetry of the data, so they keep all their coordinates. Expectations over the data
// serve only to observe them.

// batches is the Equation whose field at the time kε sums over the samples of step k. It is safe for concurrent use.
type batches struct {
	model   *model.Model
	unit    *field.Unit
	stream  *samples.Stream
	precise bool           // the sums are in float64
	only    *flow.Dynamics // if every step has the same samples
}

func (s *setting) newBatches() (*batches, error) {
	m := s.model
	stream, err := m.Samples(samples.Training)
	if err != nil {
		return nil, err
	}
	b := &batches{model: m, unit: s.unit, stream: stream}
	// A few samples do not repay laying the nodes out for the vector kernels.
	plain := *b
	plain.precise = true
	b.precise = s.needsFloat64() || plain.rowCost() < b.rowCost()
	if m.Data.Cyclic && m.BatchSize()%m.Data.Rows() == 0 {
		b.only = b.At(0)
	}
	return b, nil
}

// At implements Equation.
func (b *batches) At(t float64) *flow.Dynamics {
	if b.only != nil {
		return b.only
	}
	m := b.model
	x, y := b.stream.Rows(int64(math.Round(t/m.Epsilon))*int64(m.BatchSize()), m.BatchSize())
	spec := field.SumsSpec{Space: field.WholeOf(m.Data), Table: field.TableOf(m.Data, x, y), Precise: b.precise}
	// The work of building the field is in stepCost, so this job counts for nothing.
	return &flow.Dynamics{Model: m, Space: spec.Space, Field: spec.Build(new(work.Job), b.unit, m.Loss)}
}

// rowCost is the work of one step for one node.
func (b *batches) rowCost() float64 {
	nodes := policy.Nodes.First
	return b.At(0).Field.Cost(nodes)/float64(nodes) + flow.DescentCost*float64(b.model.Width())
}

// stepCost is the work of one step, however few the nodes are.
func (b *batches) stepCost() float64 {
	if b.only != nil {
		return policy.StepCost
	}
	return policy.StepCost + policy.NodeCost*float64(b.model.BatchSize()*b.model.Width())
}

// steps is the number of steps up to the last time.
func (s *setting) steps() int64 { return int64(math.Round(s.times[len(s.times)-1] / s.model.Epsilon)) }

// descent returns the steps of SGD, without their noise.
func (s *setting) descent() *flow.Descent {
	xi, _ := s.model.Xi() // the clock was made from it
	return &flow.Descent{
		Equation: s.batches, Epsilon: s.model.Epsilon, Schedule: xi, Explicit: math.MaxInt64,
		Overhead: s.batches.stepCost(),
	}
}

// checkWork is the work of the runs that double a sample of nodes often enough for an estimate, from a first size.
func (s *setting) checkWork(first int) float64 {
	const runs = policy.LeastDoublings + 1
	each := s.batches.rowCost()
	if s.diffuses() {
		each += diffuse.NoiseCost * float64(s.model.Width())
	}
	return float64(s.steps()) * (runs*s.batches.stepCost() + float64(first*(1<<runs-1))*each)
}

// CheckDiscrete returns an error that gives the cost, if a model's discrete limit up to a time needs more than the
// options allow. It takes none of the steps. [Solve] makes the same check.
func CheckDiscrete(m *model.Model, end float64, o Options) error {
	o.Discrete = true
	s, err := newSetting(m, []float64{end}, o)
	if err != nil {
		return err
	}
	return s.checkAffordable()
}

func (s *setting) checkAffordable() error {
	const most = policy.NeededRecord / 2 // a Path counts room for two residuals in each step
	if count := float64(s.steps()) * float64(s.model.ResidualsPerStep()); s.diffuses() && count > most {
		const problem = "with temperature the discrete limit keeps the %.3g residuals of its samples, " +
			"and has room for %.3g: take fewer steps"
		return fmt.Errorf(problem, count, float64(most))
	}
	seconds := s.checkWork(policy.Nodes.First)
	if seconds <= s.overdraft() {
		return nil
	}
	const problem = "the discrete limit would take at least %s of one core for its %d steps, and may take %s: " +
		"take fewer steps, or raise the effort to %.0f"
	effort := math.Ceil(seconds / policy.Budget)
	return fmt.Errorf(problem, inSeconds(seconds), s.steps(), inSeconds(s.overdraft()), effort)
}

func inSeconds(seconds float64) time.Duration {
	const longest = 1 << 33 // a Duration holds no more
	return time.Duration(min(math.Ceil(seconds), longest)) * time.Second
}

// stableNodes is the size of a first sample. In many dimensions the usual one diverges at far too small a step.
func (s *setting) stableNodes(budget float64) int {
	nodes := policy.Nodes.First
	for nodes < policy.NodesPerColumn*s.space.Width() && s.checkWork(2*nodes) <= budget {
		nodes *= 2
	}
	return nodes
}

// solveDiscrete is solve, begun again with more nodes for as long as they diverge and the work lasts. Like a narrow
// network, a few nodes may diverge at a step size at which many do not.
func (p *problem) solveDiscrete(job *work.Job) (*Solution, error) {
	if err := p.checkAffordable(); err != nil {
		return nil, err
	}
	p.firstNodes = p.stableNodes(p.budget())
	for {
		s, err := p.solve(job, max(p.budget()-job.Spent, 0), p.overdraft())
		if !errors.Is(err, ode.ErrBlowUp) {
			return s, err
		}
		p.firstNodes, p.diverged = policy.RetryFactor*p.firstNodes, true
		problem := "the discrete limit diverges at this step size, with %d nodes"
		if p.tailsMayDominate() {
			problem += "; under this unit one particle from the far tail of a normal start can cause that"
		}
		if p.firstNodes > policy.MostRetryNodes {
			return nil, fmt.Errorf(problem, p.lastNodes)
		}
		if job.Spent+p.checkWork(p.firstNodes) > p.Budget() {
			return nil, fmt.Errorf(problem+"; a higher effort would try more nodes", p.lastNodes)
		}
		p.data, err = newData(&p.setting, p.labels, p.needs())
		if err != nil {
			return nil, err
		}
	}
}

// discreteNodes are a product of Gauss rules if the start has few axes and a step is smooth. Such a rule reaches so far
// into the tails that a node may diverge there, and quasi-random nodes then take its place.
func (p *problem) discreteNodes() nodes {
	if p.diffuses() {
		count := p.sampleSize(0, math.Inf(1))
		return nodes{[]*refine.Parameter{count}, sampledNodes, func() (field.Nodes, *flow.Mesh) {
			return p.weighted(p.copies(count.Value())), nil
		}}
	}
	if p.samplesNodes() || p.start.Continuous() > policy.SumAxes || p.unit.Kinked() || p.superquadratic() ||
		p.diverged {
		return p.quasiRandomNodes()
	}
	return p.tensorNodes()
}

// discreteSolver has no time step to refine.
func (p *problem) discreteSolver(job *work.Job) (string, []*refine.Parameter, solveFunc) {
	nodes := p.nodes()
	parameters := append(named(OfNodes, nodes.parameters...), p.data.parameters()...)
	return "discrete", parameters, func() (refine.Table, run, error) {
		law, _ := nodes.make()
		p.lastNodes = len(law.Weights)
		job.Spent += policy.NodeCost * float64(len(law.Rows))
		table, r, err := p.flow(job, law, nil, 0)
		r.Nodes.Kind = nodes.kind
		return table, r, err
	}
}
