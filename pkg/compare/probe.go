package compare

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/internal/running"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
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
	// WholeTable lets Against evaluate the network on all rows of a table, if the samples leave the gap too uncertain.
	WholeTable bool
	// Classes holds the two values of the labels, if the accuracy is wanted.
	Classes []float64
	Threads int // 0 means all
}

// Ruler observes the networks of one model. It serves one goroutine.
type Ruler struct {
	Options
	heldOut    *heldOut
	population *limit.Population // integrates the risk; nil if it must be sampled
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
	if m.N <= fewParticles && m.Data.IsGaussian() && m.Data.HasTarget() {
		// Where the target has no series, the risk is sampled like any other.
		r.population, _ = limit.NewPopulation(m, m.N, limit.Options{Threads: o.Threads})
	}
	return r, nil
}

// Reading holds a network's means over the data.
type Reading struct {
	Risk      Estimate
	DataMeans []Estimate // of the model's DataMeans
	Accuracy  *Estimate  // nil without Options.Classes
}

// Probe holds a network's predictions on held-out samples. It is valid until the particles move.
type Probe struct {
	*Ruler
	// Network is the one that was probed, behind a lock, so that a Survey of it may run beside Against.
	Network Network

	predictions []float64 // on the first samples
	sampled     particles.SampledRisk
	means       []running.Mean
	exact       Estimate // of the risk; its SE is +Inf if there is none
}

// Probe evaluates a network on count held-out samples. For a table they are distinct rows.
func (r *Ruler) Probe(ctx context.Context, network Network, count int) (*Probe, error) {
	p := &Probe{
		Ruler:   r,
		Network: &lockedNetwork{network: network},
		sampled: r.heldOut.risk,
		means:   make([]running.Mean, r.heldOut.means()),
		exact:   Estimate{SE: math.Inf(1)},
	}
	if r.population != nil {
		if err := p.integrate(ctx); err != nil {
			return nil, err
		}
	}
	return p, p.extend(ctx, count)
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

// extend evaluates the network on further samples, until it has seen count of them.
func (p *Probe) extend(ctx context.Context, count int) error {
	return p.sampled.Extend(ctx, p.Network, count, func(span model.Span, predictions []float64) {
		room := maxCompared - len(p.predictions)
		p.predictions = append(p.predictions, predictions[:min(room, len(predictions))]...)
		if len(p.means) == 0 {
			return
		}
		b := p.heldOut.batch(span)
		for k, prediction := range predictions {
			for j := range p.means {
				p.means[j].Add(b.term(j, k, prediction))
			}
		}
	})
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
	risk, se := p.sampled.Estimate()
	if p.exact.SE <= se {
		return p.exact
	}
	return Estimate{risk, se}
}

// reading separates the accuracy, which is the last of the means, from the others.
func (p *Probe) reading(risk Estimate, means []Estimate) Reading {
	formulas := len(p.heldOut.formulas)
	r := Reading{Risk: risk, DataMeans: means[:formulas]}
	if len(means) > formulas {
		r.Accuracy = &means[formulas]
	}
	return r
}
