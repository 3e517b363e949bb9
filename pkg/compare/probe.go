package compare

import (
	"context"
	"math"
	"sync"

	"github.com/meanfield/meanfield/internal/stratify"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

const (
	// fewParticles is the largest N whose risk under Gaussian data is integrated, which costs O(N²).
	fewParticles = 64
	// maxCompared is the most samples on which a network is compared with its limit. That many give the function
	// distance to better than 1%.
	maxCompared = 1 << 17
	// UsualSamples is the default of Options.MostSamples. It nearly always gives the accuracy that Against seeks.
	UsualSamples = 4096
)

// Options says how to observe. The zero value is the default.
type Options struct {
	// MostSamples is the most held-out samples that Against may take; 0 means UsualSamples. If the Probe was made with
	// more, Against may use all of those.
	MostSamples int
	// WholeTable evaluates the network on all rows of a table, however few samples a Probe is asked for.
	WholeTable bool
	// Classes holds the two values of the labels, if the accuracy of a single output is wanted. One-hot labels
	// need none.
	Classes []float64
	Threads int // 0 means all
}

// Ruler observes the networks of one model. It serves one goroutine.
type Ruler struct {
	Options
	heldOut    *heldOut
	population *limit.Population        // integrates the risk; nil if it must be sampled
	wide       wideLaw                  // for a data law
	extremes   func() stratify.Extremes // for a table
}

// NewRuler prepares to observe a model's networks.
func NewRuler(m *model.Model, o Options) (*Ruler, error) {
	h, err := newHeldOut(m, o.Classes)
	if err != nil {
		return nil, err
	}
	if o.MostSamples == 0 {
		o.MostSamples = UsualSamples
	}
	r := &Ruler{Options: o, heldOut: h}
	shape, err := m.Activation.Shape()
	if err != nil {
		return nil, err
	}
	if m.Data.IsTable() {
		r.extremes = sync.OnceValue(func() stratify.Extremes {
			return stratify.FindExtremes(m.Data.Table.X, m.Data.Table.Y, m.Data.Dim, shape.Growth)
		})
		return r, nil
	}
	if m.N <= fewParticles && m.Data.IsGaussian() && m.Data.HasTarget() {
		// Where the target has no series, the risk is sampled like any other.
		r.population, _ = limit.NewPopulation(m, m.N, limit.Options{Threads: o.Threads})
	}
	r.wide, err = newWideLaw(h, shape.Growth)
	return r, err
}

// Reading holds a network's means over the data.
type Reading struct {
	Risk      Estimate
	DataMeans []Estimate // of the model's DataMeans
	Accuracy  *Estimate  // nil without classes
}

// Probe holds a network's predictions on held-out samples. It is valid until the particles move.
type Probe struct {
	*Ruler
	// Network is the one that was probed, behind a lock, so that a Survey of it may run beside Against.
	Network Network

	tails tails
	// The network on the first held-out samples, and on the first points of the tails.
	onSamples, onTails evaluated
	loss               average
	means              []average
	exact              Estimate // of the risk; its SE is +Inf if there is none
}

// evaluated counts the points at which a network was evaluated, and keeps what a comparison needs of the first ones.
type evaluated struct {
	count                int
	predictions, weights []float64
}

// Probe evaluates a network on count held-out samples, and on the tails that those may miss. For a table the samples
// are distinct rows.
func (r *Ruler) Probe(ctx context.Context, network Network, count int) (p *Probe, err error) {
	p = &Probe{
		Ruler:   r,
		Network: &lockedNetwork{network: network},
		means:   make([]average, r.heldOut.means()),
		exact:   Estimate{SE: math.Inf(1)},
	}
	if r.population != nil {
		if err := p.integrate(ctx); err != nil {
			return nil, err
		}
	}
	count = max(count, r.wide.least)
	if data := r.heldOut.model.Data; data.IsTable() && r.WholeTable {
		count = data.Rows()
	}
	p.tails, err = r.tailsOf(ctx, network, count)
	if err != nil {
		return nil, err
	}
	if float64(count) >= r.heldOut.risk.Population {
		if err := p.sumAllRows(ctx); err != nil {
			return nil, err
		}
	}
	return p, p.extend(ctx, count)
}

// sumAllRows evaluates the network on a whole table. It takes the rows in their own order. A comparison may use only
// the first of the shuffled samples, so it gets those predictions.
func (p *Probe) sumAllRows(ctx context.Context) error {
	h, rows := p.heldOut, int(p.heldOut.risk.Population)
	all := make([]float64, 0, rows*h.model.Outputs())
	inOrder := model.Span{From: samples.InOrder, To: samples.InOrder + rows}
	err := h.risk.Predict(ctx, p.Network, inOrder, func(span model.Span, predictions []float64) {
		b := h.batch(span)
		b.weights = p.tails.weigh(span)
		p.add(&p.onSamples, 0, b, predictions)
		all = append(all, predictions...)
	})
	if err != nil {
		return err
	}
	compared := model.Span{To: min(rows, maxCompared)}
	p.onSamples.weights = p.tails.weigh(compared)
	p.onSamples.predictions = gather(all, h.model.Outputs(), h.rows(compared))
	return nil
}

// integrate finds the risk without sampling. If that fails, as it does when the particles have blown up, the sampled
// risk is used.
func (p *Probe) integrate(ctx context.Context) error {
	rows, err := FirstRows(ctx, p.heldOut.model, p.Network, p.heldOut.model.N)
	if err != nil {
		return err
	}
	risk, estimate, err := p.population.Risk(ctx, rows)
	if err == nil {
		p.exact = Estimate{risk, estimate}
	}
	return ctx.Err()
}

// extend evaluates the network on further samples, until it has seen count of them, and on their share of the tails.
func (p *Probe) extend(ctx context.Context, count int) error {
	unseen := model.Span{From: p.onSamples.count, To: p.heldOut.risk.Available(count)}
	err := p.heldOut.risk.Predict(ctx, p.Network, unseen, func(span model.Span, predictions []float64) {
		b := p.heldOut.scored(span)
		b.weights = p.tails.weigh(span)
		p.add(&p.onSamples, maxCompared, b, predictions)
	})
	if err != nil {
		return err
	}
	unseen = model.Span{From: p.onTails.count, To: p.tails.count(count)}
	for span := range unseen.Pieces(predictedAtOnce(p.heldOut.model)) {
		b := p.tails.batch(span)
		predictions, err := p.Predict(ctx, p.Network, b.inputs())
		if err != nil {
			return err
		}
		p.add(&p.onTails, p.tails.count(maxCompared), b, predictions)
	}
	return nil
}

// predictedAtOnce is the points in one call of Predict. Each call fetches all the particles again, so it takes more
// than the usual chunk.
func predictedAtOnce(m *model.Model) int {
	const chunks = 16
	return chunks * model.ChunkRows(m.Width())
}

// add takes the network's predictions on a batch into the means, and keeps them until it has the most that it may.
func (p *Probe) add(to *evaluated, most int, b *batch, predictions []float64) {
	kept := min(most-len(to.weights), b.len())
	to.predictions = append(to.predictions, predictions[:kept*b.model.Outputs()]...)
	to.weights = append(to.weights, b.weights[:kept]...)
	to.count += b.len()
	for i := range b.len() {
		prediction := b.of(predictions, i)
		p.loss.add(b, i, p.heldOut.risk.Loss(b.of(b.y, i), prediction))
		for j := range p.means {
			p.means[j].add(b, i, b.term(j, i, prediction))
		}
	}
}

// Reading returns the estimates that need no limit.
func (p *Probe) Reading() Reading {
	means := make([]Estimate, len(p.means))
	for j := range means {
		means[j] = p.heldOut.estimate(p.means[j])
	}
	return p.reading(p.risk(), means)
}

func (p *Probe) risk() Estimate {
	sampled := p.heldOut.estimate(p.loss)
	if p.exact.SE <= sampled.SE {
		return p.exact
	}
	return sampled
}

// reading separates the accuracy, which is the last of the means, from the others.
func (p *Probe) reading(risk Estimate, means []Estimate) Reading {
	formulas := len(p.heldOut.formulas)
	r := Reading{Risk: risk, DataMeans: means[:formulas]}
	if len(means) > formulas {
		r.Accuracy = &means[formulas]
		// A sample with no mistake has no variance, but shows only that mistakes are rarer than about one in its size.
		if seen := float64(p.onSamples.count); seen < p.heldOut.risk.Population {
			r.Accuracy.SE = max(r.Accuracy.SE, 1/seen)
		}
	}
	return r
}
