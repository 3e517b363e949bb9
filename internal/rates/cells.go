package rates

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

// The swept keys that the fits treat specially.
const (
	ParticlesKey = "network.particles"
	EpsilonKey   = "sgd.epsilon"
	SeedKey      = "seed"
)

// Cell is a point of the grid with all its seeds.
type Cell struct {
	Settings           []Setting // the swept keys that take several values, but for the seed
	N, Epsilon         float64
	Finished, Diverged int
	Samples            []Sample   // of one finished run; every seed has the same times and limit
	seeds              [][]Sample // by seed; nil unless the run finished
}

// Setting is the value of a swept key.
type Setting struct {
	Key string
	store.Value
}

// Sound reports whether the cell can be averaged. Where some seeds diverged, those that did not are no
// fair sample.
func (c *Cell) Sound() bool { return c.Finished > 0 && c.Diverged == 0 && len(c.Samples) > 0 }

// End is the final time of a sound cell.
func (c *Cell) End() float64 { return c.Samples[len(c.Samples)-1].T }

// At reads every seed at the i-th observed time.
func (c *Cell) At(i int, read Reading) measure.Seeds {
	values := make(measure.Seeds, len(c.seeds))
	for seed, samples := range c.seeds {
		if values[seed] = math.NaN(); i >= 0 && i < len(samples) {
			values[seed] = read(samples[i])
		}
	}
	return values
}

// Final reads every seed at the end.
func (c *Cell) Final(read Reading) measure.Seeds { return c.At(len(c.Samples)-1, read) }

// Number is the cell's value of a swept key, or NaN if that is no number.
func (c *Cell) Number(key string) float64 {
	for _, s := range c.Settings {
		if s.Key == key && s.Numeric {
			return s.Number
		}
	}
	return math.NaN()
}

// gather sorts the runs into cells, in the order of the grid.
func gather(results *store.Results) []*Cell {
	seeds := map[uint64]int{}
	for _, run := range results.Runs {
		if _, seen := seeds[run.Seed]; !seen {
			seeds[run.Seed] = len(seeds)
		}
	}
	limits := results.LimitsByKey()
	var cells []*Cell
	byName := map[string]*Cell{}
	for i := range results.Runs {
		run := &results.Runs[i]
		settings := slices.DeleteFunc(Settings(results.Axes, run), func(s Setting) bool { return s.Key == SeedKey })
		cell := byName[identity(settings)]
		if cell == nil {
			cell = &Cell{Settings: settings, N: float64(run.N), Epsilon: run.Epsilon, seeds: make([][]Sample, len(seeds))}
			cells, byName[identity(settings)] = append(cells, cell), cell
		}
		switch run.Status {
		case store.Finished:
			cell.Samples = Samples(run, limits[run.LimitKey])
			cell.seeds[seeds[run.Seed]] = cell.Samples
			cell.Finished++
		case store.Diverged:
			cell.Diverged++
		}
	}
	return cells
}

// Settings lists a run's values of the swept keys that take more than one.
func Settings(axes []store.Axis, run *store.Run) []Setting {
	var settings []Setting
	for k, axis := range axes {
		if len(axis.Values) > 1 {
			settings = append(settings, Setting{axis.Key, run.Values[k]})
		}
	}
	return settings
}

func identity(settings []Setting) string {
	var name strings.Builder
	for _, s := range settings {
		name.WriteString(s.Key + "\x00" + s.Text + "\x00")
	}
	return name.String()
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

// Lines gathers the sound cells that differ only in a key whose value is a number, in order of that value.
func Lines(cells []*Cell, key string) []Set {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.Sound() || math.IsNaN(c.Number(key)) })
	lines := split(cells, func(s Setting) bool { return s.Key == key })
	for _, line := range lines {
		slices.SortStableFunc(line.Cells, func(a, b *Cell) int { return cmp.Compare(a.Number(key), b.Number(key)) })
	}
	return lines
}
