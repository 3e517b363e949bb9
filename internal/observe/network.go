package observe

import (
	"context"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Network is a network at one observed time. It holds the measurements that several quantities share, so that each
// is made once. It is valid until the particles move.
type Network struct {
	Setup
	Particles compare.Network
	Spread    limit.Spread // of its limit at this time, if that is known

	step          int64
	probe         *compare.Probe
	particleMeans Records
	reading       compare.Reading
	onTestRows    []float64   // the predictions there
	underLaw      Records     // the test scores of a finite sample
	comparison    *comparison // nil until Compare
}

// Measure takes what needs no limit: the means over the particles, and the predictions on so many held-out samples
// and on the test rows. It returns a *particles.DivergedError if a standard mean or the risk is not finite.
func (s Setup) Measure(
	ctx context.Context, ruler *compare.Ruler, engine particles.Engine, step int64, samples int,
) (*Network, error) {
	n := &Network{Setup: s, step: step}
	summary, err := engine.Summarise(ctx)
	if err != nil {
		return nil, err
	}
	n.particleMeans, err = ParticleMeans(s.Model, summary, step)
	if err != nil {
		return nil, err
	}
	n.probe, err = ruler.Probe(ctx, engine, samples)
	if err != nil {
		return nil, err
	}
	n.Particles, n.reading = n.probe.Network, n.probe.Reading()
	if err := n.checkFinite(n.reading.Risk); err != nil || s.Test == nil {
		return n, err
	}
	if s.DrawnFrom != nil {
		return n, n.scoreUnderLaw(ctx, ruler, samples)
	}
	n.onTestRows, err = ruler.Predict(ctx, engine, s.Test.X)
	return n, err
}

// ParticleMeans names the means in an engine's summary. If a standard one is not finite, the run has diverged.
func ParticleMeans(m *model.Model, s particles.Summary, step int64) (Records, error) {
	means := Records{}
	for i, mean := range m.Means() {
		means.put(mean.Name, Record{Value: s.Sums[i].Value() / float64(s.Count)})
	}
	if !means.hasStandardMeans() {
		return nil, &particles.DivergedError{Step: step}
	}
	return means, nil
}

// checkFinite catches a divergence that training has not met yet.
func (n *Network) checkFinite(estimates ...compare.Estimate) error {
	for _, e := range estimates {
		if !finite(e.Value, e.SE) {
			return &particles.DivergedError{Step: n.step}
		}
	}
	return nil
}

// MeanWithStart averages a function of a particle and of the row that it started from, over all the particles. It is
// the network's counterpart of limit.View.MeanWithStart. Nothing is sampled, so the record has no error.
func (n *Network) MeanWithStart(ctx context.Context, f func(particle, start []float64) float64) (Record, error) {
	layout, sum := n.Model.Layout(), 0.0
	for span := range (model.Span{To: n.Model.N}).Chunks(layout.Width()) {
		state, err := n.Particles.Export(ctx, span)
		if err != nil {
			return Absent, err
		}
		rows, starts := particles.DecodeRows(state), n.Model.StartRows(span)
		for i := range span.Len() {
			sum += f(layout.Row(rows, i), layout.Row(starts, i))
		}
	}
	return Record{Value: sum / float64(n.Model.N)}, nil
}

// Risk is the best estimate of the risk so far.
func (n *Network) Risk() float64 { return n.reading.Risk.Value }

// Records measures every quantity that applies.
func (n *Network) Records(ctx context.Context) (Records, error) {
	var coordinates []Coordinate
	if n.comparison != nil {
		coordinates = Coordinates(n.comparison.solved.View.Compared)
	}
	records := Records{}
	for _, q := range quantitiesOf(n.Model, coordinates) {
		record, err := q.Network(ctx, n)
		if err != nil {
			return nil, err
		}
		if variance, found := n.Spread[q.Name]; found {
			if deviation, absence := variance.Deviation(n.Model); absence == "" {
				record.ExpectedSD = &deviation
			}
		}
		records.put(q.Name, record)
	}
	return records, nil
}

// Paths says where the first particles would be at one time under other dynamics. Each is nil if it is not known.
type Paths struct {
	Descent []float64 // population gradient descent
	Flow    []float64 // the population flow
	Tracers []float64 // the limit's drift
}

// comparison holds the measurements of a network against its limit.
type comparison struct {
	Paths
	model     *model.Model
	solved    *compare.Limit
	point     limit.Point
	functions compare.Comparison
	seen      compare.Laws
	laws      compare.Distances
	first     []float64 // the particles that have tracers
}

// Compare sets the network against the limit at its i-th time, and returns the particles' law. It also sharpens the
// risk and the means over the data, since only their difference from the limit's has to be sampled.
func (n *Network) Compare(
	ctx context.Context, solved *compare.Limit, i int, paths Paths, threads int,
) (compare.Laws, error) {
	c := &comparison{Paths: paths, model: n.Model, solved: solved, point: solved.Points[i]}
	// Both tasks have stretches that use one thread, so they run side by side.
	var group errgroup.Group
	group.SetLimit(threads)
	group.Go(func() (err error) {
		c.functions, err = n.probe.Against(ctx, solved, i)
		if err != nil {
			return err
		}
		return n.checkFinite(c.functions.Risk, c.functions.Gap, c.functions.Distance)
	})
	group.Go(func() (err error) {
		c.seen, err = n.probe.Survey(ctx, n.Particles, solved.View)
		if err != nil {
			return err
		}
		c.laws, err = solved.Distances(ctx, c.seen, n.Model.N, i)
		return err
	})
	err := group.Wait()
	if err != nil {
		return compare.Laws{}, err
	}
	c.first, err = compare.FirstRows(ctx, n.Model, n.Particles, len(paths.Tracers)/n.Model.Width())
	n.comparison, n.reading = c, c.functions.Reading
	return c.seen, err
}

// between returns the mean and the largest distance between corresponding particles, or NaN if either is missing.
func (c *comparison) between(from, to []float64) (mean, largest float64) {
	if len(from) == 0 || len(to) == 0 {
		return math.NaN(), math.NaN()
	}
	return compare.Coupling(c.model, from, to)
}
