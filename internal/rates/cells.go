package rates

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Cell is one point of a sweep: the runs that differ only in their seed.
type Cell struct {
	Settings           []Setting // the swept keys that take several values, but for the seed
	N, Epsilon         float64
	Finished, Diverged int
	SharesSamples      bool       // the seed that is swept leaves the samples as they are
	Samples            []Sample   // of one finished run, at the times that all seeds share
	seeds              [][]Sample // by seed; nil unless the run finished
}

// Alone makes a cell of one run, which need not be finished, or of a limit with no run. The cell has all of the limit's
// times, also those that the run has not reached.
func Alone(run *store.Run, limit *store.Limit) *Cell {
	run = cmp.Or(run, &store.Run{})
	samples := Samples(run, limit)
	for i := len(samples); limit != nil && i < len(limit.States); i++ {
		unobserved := &store.Observation{T: limit.States[i].T}
		samples = append(samples, Sample{unobserved, run, limit, &limit.States[i]})
	}
	return &Cell{N: float64(run.N), Epsilon: run.Epsilon, Finished: 1, Samples: samples, seeds: [][]Sample{samples}}
}

// Sound reports whether the cell can be averaged. It cannot if a seed diverged, since the other seeds would be a biased
// sample.
func (c *Cell) Sound() bool { return c.Finished > 0 && c.Diverged == 0 && len(c.Samples) > 0 }

// Last is the index of the final time.
func (c *Cell) Last() int { return len(c.Samples) - 1 }

// End is the final time of a sound cell.
func (c *Cell) End() float64 { return c.Samples[c.Last()].T }

// Runs lists the samples of each run that is averaged over.
func (c *Cell) Runs() [][]Sample {
	return slices.DeleteFunc(slices.Clone(c.seeds), func(samples []Sample) bool { return len(samples) == 0 })
}

// At reads every seed at the i-th observed time.
func (c *Cell) At(i int, read Reading) measure.Seeds {
	values := make(measure.Seeds, len(c.seeds))
	for seed, samples := range c.seeds {
		values[seed] = math.NaN()
		if i >= 0 && i < len(samples) {
			values[seed] = read(samples[i])
		}
	}
	return values
}

// Final reads every seed at the end.
func (c *Cell) Final(read Reading) measure.Seeds { return c.At(c.Last(), read) }

// Values is At without the seeds that lack the reading.
func (c *Cell) Values(i int, read Reading) []float64 {
	return slices.DeleteFunc(c.At(i, read), math.IsNaN)
}

// Mean averages a reading over the seeds. It is NaN if none has it.
func (c *Cell) Mean(i int, read Reading) float64 { return stat.Mean(c.Values(i, read), nil) }

// StandardError is that of the Mean of a reading. With one seed it holds only the reading's sampling error. Seeds that
// share their held-out samples share that error too, so it neither shows in their scatter nor falls with their number.
func (c *Cell) StandardError(i int, read, samplingError Reading) float64 {
	values := c.Values(i, read)
	deviation, sampling := stat.StdDev(values, nil), c.At(i, samplingError).Value()
	if c.SharesSamples && len(values) > 1 {
		return math.Hypot(stat.StdErr(deviation, float64(len(values))), sampling)
	}
	if !(deviation > sampling) { // a few seeds can agree by chance
		deviation = sampling
	}
	return stat.StdErr(deviation, float64(len(values)))
}

// Number is the cell's value of a swept key. It is NaN if that is no number, or if the key only follows another.
func (c *Cell) Number(key string) float64 {
	for _, s := range c.Settings {
		if s.Key == key && s.Leader == key && s.Numeric {
			return s.Number
		}
	}
	return math.NaN()
}

// gather sorts the runs into cells, in the order of the grid.
func gather(results *store.Results) []*Cell {
	seeds, limits := map[string]int{}, results.LimitsByKey()
	var cells []*Cell
	byName := map[string]*Cell{}
	for i := range results.Runs {
		run := &results.Runs[i]
		settings, seed := withoutSeed(Settings(results.Axes, run))
		if _, seen := seeds[seed]; !seen {
			seeds[seed] = len(seeds)
		}
		cell := byName[identity(settings)]
		if cell == nil {
			cell = &Cell{Settings: settings, N: float64(run.N), Epsilon: run.Epsilon}
			cells, byName[identity(settings)] = append(cells, cell), cell
		}
		switch run.Status {
		case store.Finished:
			cell.Samples = Samples(run, limits[run.LimitKey])
			for len(cell.seeds) <= seeds[seed] {
				cell.seeds = append(cell.seeds, nil)
			}
			cell.seeds[seeds[seed]] = cell.Samples
			cell.SharesSamples = cell.SharesSamples || sharesSamples(results.Axes, run)
			cell.Finished++
		case store.Diverged:
			cell.Diverged++
		}
	}
	for _, cell := range cells {
		cell.keepSharedTimes()
	}
	return cells
}

// keepSharedTimes drops the times that only some seeds have, as when some runs were extended. An index then means the
// same time for every seed.
func (c *Cell) keepSharedTimes() {
	observers := map[int64]int{} // by step
	for _, s := range slices.Concat(c.seeds...) {
		observers[s.Step]++
	}
	for seed, samples := range c.seeds {
		if len(samples) > 0 {
			c.seeds[seed] = slices.DeleteFunc(samples, func(s Sample) bool { return observers[s.Step] < c.Finished })
			c.Samples = c.seeds[seed]
		}
	}
}

// Set is the cells that agree on some settings.
type Set struct {
	Where []Setting
	Cells []*Cell
}

// split gathers the cells that differ only in the settings that free accepts.
func split(cells []*Cell, free func(Setting) bool) []Set {
	var sets []Set
	index := map[string]int{}
	for _, cell := range cells {
		where := slices.DeleteFunc(slices.Clone(cell.Settings), free)
		i, seen := index[identity(where)]
		if !seen {
			i, index[identity(where)] = len(sets), len(sets)
			sets = append(sets, Set{Where: where})
		}
		sets[i].Cells = append(sets[i].Cells, cell)
	}
	return sets
}

// Along gathers the cells that differ only in one key, and in the keys that are swept together with it.
func Along(cells []*Cell, key string) []Set {
	return split(cells, func(s Setting) bool { return s.Leader == key })
}

// Lines is Along for the sound cells and a numeric key. The cells of each line are sorted by the value of that key.
func Lines(cells []*Cell, key string) []Set {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool {
		return !c.Sound() || math.IsNaN(c.Number(key))
	})
	lines := Along(cells, key)
	for _, line := range lines {
		slices.SortStableFunc(line.Cells, func(a, b *Cell) int { return cmp.Compare(a.Number(key), b.Number(key)) })
	}
	return lines
}
