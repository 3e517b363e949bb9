package calibration

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/team"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the experiments")
	rounds = flag.Int("rounds", 0, "run the long suite, with so many times each family's share of experiments")
	keep   = flag.String("keep", "", "keep each experiment's files and results under this folder")
)

// The criteria.
const (
	leastCoverage = 0.99
	mostShortfall = 2
	mostRMS       = 1.3
	mostWidth     = 10
	// mostZ holds for one value of the quick suite, which has too few for their root mean square to tell much.
	mostZ = 4.5
)

// tally gathers the verdicts of a family.
type tally struct {
	experiments, skipped int
	verdicts             []verdict
}

func (c *tally) add(other tally) {
	c.experiments, c.skipped = c.experiments+other.experiments, c.skipped+other.skipped
	c.verdicts = append(c.verdicts, other.verdicts...)
}

// try runs the i-th experiment of a family, as a subtest.
func try(t *testing.T, f family, i int) (c tally) {
	t.Run(fmt.Sprint(f.name, "/", i), func(t *testing.T) {
		stream := uint64(i)
		for _, letter := range f.name {
			stream = 131*stream + uint64(letter)
		}
		random, dir := rand.New(rand.NewPCG(*seed, stream)), t.TempDir()
		if *keep != "" {
			dir = filepath.Join(*keep, t.Name())
			check(os.MkdirAll(dir, 0o700))
		}
		s := newSetting(f, random)
		text := s.write(dir)
		check(os.WriteFile(filepath.Join(dir, "experiment.toml"), []byte(text), 0o600))
		c.experiments, c.skipped = 1, 1
		o, err := runProduct(t.Context(), s, text, dir)
		if err != nil {
			t.Skip("no limit: ", err)
		}
		c.verdicts, err = judgeAgainstOracle(s, o, random)
		if err != nil {
			t.Skip(err)
		}
		c.skipped = 0
		for _, v := range worstSuspects(c.verdicts) {
			t.Logf("%s %d, %s solver: %v", f.name, i, o.limit.Solver, v)
		}
	})
	return c
}

// worstSuspects keeps, of the values that are suspect, the worst of each quantity.
func worstSuspects(verdicts []verdict) []verdict {
	suspects := slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return !v.suspect() })
	slices.SortFunc(suspects, func(a, b verdict) int {
		return cmp.Or(cmp.Compare(a.quantity(), b.quantity()), cmp.Compare(b.excess(), a.excess()))
	})
	return slices.CompactFunc(suspects, func(a, b verdict) bool { return a.quantity() == b.quantity() })
}

// figures is a row of the table.
type figures struct {
	limits, counted, covered int // values of limits: all, those that count, and those of them that are covered
	shortfall                float64
	// width is the median of the stated error over the true one. A stated error under the tolerance counts as 1.
	width      float64
	sampled    int // values of networks that count
	rms, worst float64
}

func (c *tally) figures() (f figures) {
	var widths []float64
	for _, v := range c.verdicts {
		if !v.sampled {
			f.limits++
		}
		switch {
		case !v.counts():
		case v.sampled:
			f.sampled, f.rms, f.worst = f.sampled+1, f.rms+v.excess()*v.excess(), max(f.worst, v.excess())
		default:
			f.counted, f.shortfall = f.counted+1, max(f.shortfall, v.excess())
			if !v.suspect() {
				f.covered++
			}
			width := 1.0
			if v.stated.Error > v.tolerance {
				width = v.stated.Error / v.miss()
			}
			widths = append(widths, width)
		}
	}
	slices.Sort(widths)
	if len(widths) > 0 {
		f.width = widths[len(widths)/2]
	}
	f.rms = math.Sqrt(f.rms / float64(max(f.sampled, 1)))
	return f
}

func (f figures) coverage() float64 { return float64(f.covered) / float64(max(f.counted, 1)) }

func (c *tally) row(name string) string {
	f := c.figures()
	return fmt.Sprintf("| %s | %d | %d | %d of %d | %.1f%% | %.2f | %.1f | %d | %.2f | %.1f |\n", name, c.experiments,
		c.skipped, f.counted, f.limits, math.Floor(1000*f.coverage())/10, f.shortfall, f.width, f.sampled,
		f.rms, f.worst)
}

const heading = "| Family | Experiments | Skipped | Limit's values | Covered | Worst miss | Median width " +
	"| Sampled values | rms z | Worst z |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n"

// TestErrorsHold runs one experiment of each family or, with -rounds, the long suite.
func TestErrorsHold(t *testing.T) {
	var all tally
	var table strings.Builder
	for _, f := range families {
		var c tally
		tallies := make([]tally, cmp.Or(*rounds*f.share, 1))
		check(team.Each(t.Context(), len(tallies), func(i int) error {
			tallies[i] = try(t, f, i)
			return nil
		}))
		for _, one := range tallies {
			c.add(one)
		}
		if c.experiments == 0 {
			continue // -run leaves it out
		}
		if found := c.figures(); *rounds > 0 && found.rms > mostRMS {
			t.Errorf("%s: the rms z is %.2f", f.name, found.rms)
		}
		table.WriteString(c.row(f.name))
		all.add(c)
	}
	found := all.figures()
	if found.coverage() < leastCoverage || found.shortfall > mostShortfall || found.width > mostWidth {
		t.Errorf("the limit's errors miss the criteria: %+v", found)
	}
	if *rounds > 0 {
		fmt.Print("\n", heading, table.String(), all.row("**all**"), "\n")
	} else if found.worst > mostZ || all.skipped > 0 {
		t.Errorf("the worst z is %.1f, and %d experiments were skipped", found.worst, all.skipped)
	}
}
