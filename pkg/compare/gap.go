package compare

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// firstSamples is how many samples are taken before the standard errors are first checked.
	firstSamples = 1024
	// distanceAim is the relative standard error sought in the function distance. Three such errors are 10%.
	distanceAim = 0.033
	// gapAim is the standard error sought in the gap, as a share of |gap| + distance².
	gapAim = 0.04
	// The number of samples goes at once to spareSamples times what the errors so far call for. To look again after
	// each few more would stop when the error happens to be small, and the mean of a square is then small too.
	spareSamples = 1.25
)

// Comparison sets a network's predictions against the limit's.
type Comparison struct {
	// Reading uses the limit as a control variate wherever that gives a smaller error than the Probe's own. Such an
	// error includes the limit's.
	Reading
	// Distance is the function distance √E‖δ‖², with δ = ŷ_N − ŷ_∞.
	Distance Estimate
	// Gap is the network's risk minus the limit's. Its SE is from sampling alone.
	Gap Estimate
	// Linear and Remainder are the parts of the Gap: the mean of −2⟨r,δ⟩, where r is the limit's residual, and the
	// rest, which is of second order in δ. Each has its own best estimate, so they add up within their errors.
	Linear, Remainder Estimate
}

// pairing averages differences between a network and its limit on the same samples.
//
// Let r be the limit's residual. Then ℓ(y,ŷ_N) − ℓ(y,ŷ_∞) = −2⟨r,δ⟩ + a remainder, which is ‖δ‖² for the square loss.
// The linear part causes most of the sampling error. But its mean is 2α²(∫Ψ dρ_N − ∫Ψ dρ), where Ψ is the limit's
// potential, and that is a sum over the particles which needs no samples.
type pairing struct {
	*Probe
	limit    *Limit
	snapshot *snapshot

	paired                        int // held-out samples
	square, difference, remainder average
	sampledLinear                 average
	differences                   []average // of the means over the data
	linear                        *float64  // the mean of −2⟨r,δ⟩; nil until it is computed from Ψ
}

// Against compares the network with the limit at its i-th time. It takes more samples, as far as the Options allow,
// until the distance is good to 3.3% of itself, and the gap to 4% of |gap| + distance².
func (p *Probe) Against(ctx context.Context, l *Limit, i int) (Comparison, error) {
	now, err := l.snapshotAt(ctx, i)
	if err != nil {
		return Comparison{}, err
	}
	pair := &pairing{Probe: p, limit: l, snapshot: now, differences: make([]average, len(p.means))}
	most := p.heldOut.risk.Available(min(max(p.MostSamples, p.onSamples.count), maxCompared))
	// If the limit sums over rows or a sample, Ψ costs as much as evaluating all of them, and is no more exact.
	hasPotential := !l.Sampled && !l.model.Data.IsTable() && !averagesRotations(l.model, l.Solution)
	count := max(firstSamples, p.wide.least)
	if now.fitted != nil {
		count = max(count, p.onSamples.count) // the limit's predictions on the rows are stored
	}
	for {
		if err := pair.extend(ctx, min(count, most)); err != nil {
			return Comparison{}, err
		}
		c := pair.comparison()
		// The linear part may be far smaller than the gap, and is then lost in an error that is fine for the gap.
		uncertain := c.gapShortfall() > 1 || c.Linear.SE > gapAim*math.Abs(c.Linear.Value)
		if uncertain && pair.linear == nil && hasPotential {
			if err := pair.takeLinearPart(ctx); err != nil {
				return Comparison{}, err
			}
			c = pair.comparison()
		}
		shortfall := max(c.gapShortfall(), c.distanceShortfall())
		if count >= most || !(shortfall > 1) {
			return c, nil
		}
		count = int(min(spareSamples*float64(count)*shortfall*shortfall, float64(most)))
	}
}

// gapShortfall is the gap's error over its aim.
func (c *Comparison) gapShortfall() float64 {
	return over(c.Gap.SE, gapAim*(math.Abs(c.Gap.Value)+c.Distance.Value*c.Distance.Value))
}

// distanceShortfall is the distance's error over its aim.
func (c *Comparison) distanceShortfall() float64 {
	return over(c.Distance.SE, distanceAim*c.Distance.Value)
}

// over is the ratio of an error to its aim. An error of 0 meets even an aim of 0.
func over(se, aim float64) float64 {
	if se == 0 {
		return 0
	}
	return se / aim
}

// extend pairs further samples, until there are count of them, and their share of the tails.
func (p *pairing) extend(ctx context.Context, count int) error {
	if err := p.Probe.extend(ctx, count); err != nil {
		return err
	}
	ofSamples, ofTails := model.Span{From: p.paired, To: count}, model.Span{To: p.tails.count(count)}
	if p.paired > 0 {
		ofTails.From = p.tails.count(p.paired)
	}
	p.paired = count
	if err := p.pair(ctx, ofSamples, p.heldOut.batch, p.onSamples); err != nil {
		return err
	}
	return p.pair(ctx, ofTails, p.tails.batch, p.onTails)
}

// pair sets the limit against the network on some held-out samples, or on some points of the tails.
func (p *pairing) pair(ctx context.Context, all model.Span, batchOf func(model.Span) *batch, network evaluated) error {
	m := p.heldOut.model
	delta, residual := make([]float64, m.Outputs()), make([]float64, m.Outputs())
	for span := range all.Chunks(m.Width()) {
		b := batchOf(span)
		b.weights = network.weights[span.From:]
		limits, err := p.snapshot.predict(ctx, b)
		if err != nil {
			return err
		}
		for i := range b.len() {
			y, ofLimit, ofNetwork := b.of(b.y, i), b.of(limits, i), b.of(network.predictions, span.From+i)
			floats.SubTo(delta, ofNetwork, ofLimit)
			m.Loss.Residuals(residual, y, ofLimit)
			difference, linear := m.Loss.Of(y, ofNetwork)-m.Loss.Of(y, ofLimit), -2*floats.Dot(residual, delta)
			p.square.add(b, i, floats.Dot(delta, delta))
			p.difference.add(b, i, difference)
			p.sampledLinear.add(b, i, linear)
			p.remainder.add(b, i, difference-linear)
			for j := range p.differences {
				p.differences[j].add(b, i, b.term(j, i, ofNetwork)-b.term(j, i, ofLimit))
			}
		}
	}
	return nil
}

// takeLinearPart averages Ψ over all the particles.
func (p *pairing) takeLinearPart(ctx context.Context) error {
	m, total := p.heldOut.model, 0.0
	ofLimit, err := p.snapshot.state.MeanPotential(ctx)
	if err != nil {
		return err
	}
	add := p.snapshot.state.PotentialAdder()
	err = eachProjected(ctx, p.Network, m.N, p.limit.PotentialProjection(), func(rows []float64) error {
		part, err := add(ctx, rows)
		total += part
		return err
	})
	p.linear = new(2 * m.Alpha() * m.Alpha() * (total/float64(m.N) - ofLimit))
	return err
}

// comparison takes, for each quantity, the estimate that has the smallest error.
func (p *pairing) comparison() Comparison {
	estimate, point := p.heldOut.estimate, p.snapshot.point
	gap, linear, remainder := estimate(p.difference), estimate(p.sampledLinear), estimate(p.remainder)
	if p.linear != nil {
		linear = Estimate{Value: *p.linear}
		if remainder.SE < gap.SE {
			gap = Estimate{linear.Value + remainder.Value, remainder.SE}
		}
	}
	linear.Value += p.snapshot.offset
	risk, usesLimit := bestEstimate(p.risk(), Estimate{point.Risk + p.snapshot.offset, point.RiskError}, gap)
	if usesLimit {
		risk.Value = max(risk.Value, 0)
	} else {
		gap.SE = risk.SE
	}
	gap.Value = risk.Value - point.Risk

	means := make([]Estimate, len(p.means))
	for j := range means {
		own, difference := estimate(p.means[j]), estimate(p.differences[j])
		means[j], _ = bestEstimate(own, p.snapshot.means[j], difference)
	}

	square := estimate(p.square)
	distance := Estimate{Value: math.Sqrt(square.Value)}
	if distance.Value > 0 {
		distance.SE = square.SE / (2 * distance.Value)
	}
	return Comparison{p.reading(risk, means), distance, gap, linear, remainder}
}

// bestEstimate returns the limit's value plus the sampled difference if that has the smaller error, and otherwise the
// network's own average.
func bestEstimate(own, ofLimit, difference Estimate) (best Estimate, usesLimit bool) {
	paired := Estimate{ofLimit.Value + difference.Value, math.Hypot(ofLimit.SE, difference.SE)}
	if paired.SE < own.SE {
		return paired, true
	}
	return own, false
}
