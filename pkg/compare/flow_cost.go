package compare

import (
	"cmp"
	"context"
	"math"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// How many samples a Flow needs is measured on a small network: its first smallRows particles.
const (
	smallRows = 128
	// driftAim is the error allowed in a series for the drift, in units of 1/√N.
	driftAim = 0.03
	// noiseAim is the error that samples may leave in a particle, as a share of its distance from its tracer. The two
	// add in squares, so the mean of that distance comes out under 5% too high.
	noiseAim = 0.3
	// An interval has at least samplesPerDimension·d samples, which meet that aim on most problems.
	samplesPerDimension, minSamples = 64, 512
	// It has more if they are cheap: as many as take usualSeconds of one core in one drift.
	usualSeconds = 0.03
	// It has at most maxSampleFactor times the fewest, and they take at most maxNumbers of memory.
	maxSampleFactor, maxNumbers = 128, 1 << 26
	// If the small network asks for over trustedFactor times the samples that it had, its motion was mostly noise, and
	// it is moved again on sampleGrowth times as many. The corners of a hypercube gain faster than independent samples
	// do, so there the bound is sampleGrowth itself.
	sampleGrowth, trustedFactor = 4, 32
)

// Costs, in seconds of one core.
const (
	// A particle and a sample cost pairSeconds, and coordinateSeconds for each coordinate, in both products.
	pairSeconds, coordinateSeconds = 6e-10, 3.5e-11
	// The limit's prediction at a sample takes about limitPredictionSeconds.
	limitPredictionSeconds = 6e-6
	// An interval takes about driftsPerInterval drifts. Beside its sums, each takes limitDriftSeconds for a particle.
	driftsPerInterval, limitDriftSeconds = 6, 1e-6
)

// Choose takes the exact drift if that is exact enough and the cheaper, and otherwise sets the number of Samples.
// The first interval calls it, if nobody has.
func (f *Flow) Choose(ctx context.Context) error {
	m := f.Model
	if f.exact != nil || f.Samples > 0 {
		return nil
	}
	population, err := limit.NewPopulation(m, m.N, limit.Options{Threads: f.Threads})
	if err == nil {
		err = population.Fit(ctx, m.StartRows(model.Span{To: min(m.N, smallRows)}), f.End)
	}
	// On a table, the limit's own drift is already a sum over all rows.
	onTable := m.Data.IsTable()
	if ctx.Err() != nil || onTable && err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	serves := err == nil && population.Error() <= driftAim/math.Sqrt(float64(m.N))
	exactBeats := func(count int) bool { return onTable || serves && population.Seconds() <= driftSeconds(m, count) }
	count := usualSamples(m)
	if !exactBeats(count) {
		count, err = f.neededSamples(ctx)
		if err != nil {
			return err
		}
	}
	if exactBeats(count) {
		f.exact, f.noise = population, 0
	} else {
		f.Samples = count
	}
	return nil
}

// ExcessNoise is 0 unless even the most samples miss their aim. It is then the error that they leave in a particle, as
// a share of its distance from its tracer, and at most maxNoise.
func (f *Flow) ExcessNoise() float64 { return f.noise }

// maxNoise is where the small network can no longer tell the distance from the noise.
const maxNoise = 10

// neededSamples returns how many an interval needs to meet noiseAim. If it may not have so many, this sets the noise.
func (f *Flow) neededSamples(ctx context.Context) (int, error) {
	m := f.Model
	count, usual := fewestSamples(m), usualSamples(m)
	most := max(min(maxSampleFactor*count, maxNumbers/m.Data.Dim), usual)
	trusted, complete := float64(trustedFactor), math.MaxInt
	if sumsWholeDrift(m) {
		trusted, complete, most = sampleGrowth, roundSamples(m, math.MaxInt/2), roundSamples(m, most)
	}
	for ; max(count, usual) < complete; count = min(sampleGrowth*count, most) {
		share2, err := f.noiseShare2(ctx, count)
		if err != nil {
			return 0, err
		}
		factor := share2 / (noiseAim * noiseAim)
		if factor > trusted && count < most {
			continue
		}
		wanted := float64(count) * math.Ceil(factor)
		if wanted > float64(most) && most < complete {
			f.noise = min(math.Sqrt(share2*float64(count)/float64(most)), maxNoise)
		}
		return roundSamples(m, max(int(min(wanted, float64(most))), usual)), nil
	}
	return complete, nil
}

// noiseShare2 moves a small network twice, on different samples, and divides the distance between the two by
// that from the tracers. It returns the square of the largest such share over the times, which falls as 1/samples.
func (f *Flow) noiseShare2(ctx context.Context, count int) (worst float64, err error) {
	one := *f.Model
	one.N = smallSize(f.Model)
	other := one
	other.SampleSeed = new(^*cmp.Or(one.SampleSeed, &one.Seed))
	start := f.Model.StartRows(model.Span{To: one.N})
	solution, err := f.Solution()
	if err != nil {
		return 0, err
	}
	tracers, err := solution.Trace(ctx, start)
	if err != nil {
		return 0, err
	}
	pair, now := [2][]float64{start, start}, 0.0
	for i, point := range solution.Points {
		for k, m := range []*model.Model{&one, &other} {
			flow := Flow{Model: m, Solution: f.Solution, Samples: count, Threads: f.Threads}
			pair[k], err = flow.Move(ctx, pair[k], now, point.T)
			if err != nil {
				return 0, err
			}
		}
		now = point.T
		apart, _ := Coupling(&one, pair[0], pair[1])
		seen, _ := Coupling(&one, pair[0], tracers[i])
		noise2 := apart * apart / 2
		if share2 := noise2 / max(seen*seen-noise2, 0); share2 > worst { // not NaN, as at the start
			worst = share2
		}
	}
	// The distance falls as 1/√N, and so does the noise unless the whole drift is sampled.
	if sumsWholeDrift(&one) {
		worst *= float64(f.Model.N) / float64(one.N)
	}
	return worst, nil
}

// smallSize is large enough that the small network's ŷ, about α/√N at an unmirrored start, is at most of order 1.
func smallSize(m *model.Model) int {
	if m.Init.Mirror {
		return min(m.N, smallRows)
	}
	return int(min(float64(m.N), max(smallRows, m.Alpha()*m.Alpha())))
}

func fewestSamples(m *model.Model) int {
	return roundSamples(m, max(min(samplesPerDimension*m.Data.Dim, maxNumbers/m.Data.Dim), minSamples))
}

func usualSamples(m *model.Model) int {
	return roundSamples(m, max(int(usualSeconds/(rowSeconds(m)+limitPredictionSeconds)), fewestSamples(m)))
}

// roundSamples is the number that an interval takes when it is asked for so many.
func roundSamples(m *model.Model, count int) int { return m.Data.Distribution().QuadratureSize(count) }

// rowSeconds is the time of one core that the network takes for one sample, or one row of a table, in a drift.
func rowSeconds(m *model.Model) float64 {
	return float64(m.N) * (pairSeconds + coordinateSeconds*float64(m.Data.Dim+m.Outputs()-1))
}

// driftSeconds estimates the time of one core for one drift on so many samples.
func driftSeconds(m *model.Model, count int) float64 {
	if sumsWholeDrift(m) {
		return float64(count) * rowSeconds(m)
	}
	return float64(count)*(rowSeconds(m)+limitPredictionSeconds) + limitDriftSeconds*float64(m.N)
}

// FlowSeconds roughly estimates the time of one core that a Flow takes from 0 through the given times, beside solving
// its limit. A flow takes longer if it is stiff, or needs more than the usual samples.
func FlowSeconds(m *model.Model, times []float64) float64 {
	intervals, now := 0.0, 0.0
	for _, t := range times {
		for ; now < t; now = IntervalEnd(now, t) {
			intervals++
		}
	}
	drift := driftSeconds(m, usualSamples(m))
	if m.Data.IsTable() {
		drift = float64(m.Data.Rows())*rowSeconds(m) + limitDriftSeconds*float64(m.N)
	}
	return intervals * driftsPerInterval * drift
}
