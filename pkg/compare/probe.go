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
	// fewParticles under Gaussian data get their exact risk, whose cost grows as the square of their number.
	fewParticles = 64
	// maxCompared bounds the samples on which a network meets its limit. They give a distance to under a percent.
	maxCompared = 1 << 17
	// UsualSamples is the default of Options.MostSamples: enough for the aims in nearly every case.
	UsualSamples = 4096
)

// Options says how to observe. The zero value is the default.
type Options struct {
	// MostSamples bounds the held-out samples that a comparison may take to reach its aims; 0 means UsualSamples.
	// It may always use those that were asked of the Probe.
	MostSamples int
	// WholeTable lets a comparison whose samples miss the gap's aim take the network's risk on all rows of a table.
	WholeTable bool
	// Classes holds the two values of the labels, if the accuracy is wanted.
	Classes []float64
	Threads int // 0 means all
}

// Ruler observes the networks of one model. It serves one goroutine.
type Ruler struct {
	Options
	heldOut *heldOut
	few     *limit.Population // nil unless the risk is exact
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
		r.few, _ = limit.NewPopulation(m, m.N, limit.Options{Threads: o.Threads})
	}
	return r, nil
}

// Reading is what the data say of a network.
type Reading struct {
	Risk      Estimate
	DataMeans []Estimate // of the model's DataMeans
	Accuracy  *Estimate  // nil without Options.Classes
}

// Probe is a network as held-out samples have seen it. It holds good until the network moves.
type Probe struct {
	*Ruler
	// Network takes calls in turn, so a Survey of it may run beside Against.
	Network Network

	predictions []float64 // on the first samples
	sampled     particles.SampledRisk
	means       []running.Mean
	exact       Estimate // of the risk; its SE is +Inf if there is none
}

// Probe evaluates a network on so many held-out samples. For a table they are distinct rows.
func (r *Ruler) Probe(ctx context.Context, network Network, count int) (*Probe, error) {
	p := &Probe{
		Ruler:   r,
		Network: &lockedNetwork{network: network},
		sampled: r.heldOut.risk,
		means:   make([]running.Mean, r.heldOut.means()),
		exact:   Estimate{SE: math.Inf(1)},
	}
	if r.few != nil {
		if err := p.integrate(ctx); err != nil {
			return nil, err
		}
	}
	return p, p.extend(ctx, count)
}

// integrate finds the exact risk. If that fails, as it does when the particles have blown up, the samples serve.
func (p *Probe) integrate(ctx context.Context) error {
	rows, err := FirstRows(ctx, p.heldOut.model, p.Network, p.heldOut.model.N)
	if err != nil {
		return err
	}
	risk, estimate, err := p.few.Risk(ctx, rows)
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

// Reading is what is known without a limit.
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

// reading parts the accuracy from the other means.
func (p *Probe) reading(risk Estimate, means []Estimate) Reading {
	formulas := len(p.heldOut.formulas)
	r := Reading{Risk: risk, DataMeans: means[:formulas]}
	if len(means) > formulas {
		r.Accuracy = &means[formulas]
	}
	return r
}
