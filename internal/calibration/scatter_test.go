package calibration

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// This file sets the deviations that the limit predicts against the scatter of networks that SGD has trained.

var allScatter = flag.Bool("scatter", false, "check the predicted deviations on all experiments, and print their table")

const (
	// scatterSeeds give the deviation of a normal quantity with a standard error of 2.2%.
	scatterSeeds     = 1000
	scatterTolerance = 0.1
	// scatterSamples are held out from a data law. All seeds share them, so that they add no scatter of their own.
	// They are too few where the residual is large and nearly orthogonal to all units. Such a case has 64 particles,
	// whose risk is integrated.
	scatterSamples = 8192
)

// scatterAt returns each quantity's values over the seeds, at each observed time.
func scatterAt(ctx context.Context, run *experiment.Run) []map[string][]float64 {
	records := make([][]observe.Records, scatterSeeds)
	check(team.Each(ctx, scatterSeeds, func(i int) error {
		records[i] = trainOne(ctx, run, *seed*scatterSeeds+uint64(i))
		return nil
	}))
	values := make([]map[string][]float64, len(run.Observe.Steps))
	for i := range values {
		values[i] = map[string][]float64{}
		for _, ofSeed := range records {
			for name, record := range ofSeed[i] {
				values[i][name] = append(values[i][name], record.Value)
			}
		}
	}
	return values
}

// trainOne returns what one seed's network gives at each observed time.
func trainOne(ctx context.Context, run *experiment.Run, seed uint64) (records []observe.Records) {
	m, all, options := run.Model, model.Span{To: run.Model.N}, particles.Options{Threads: 1}
	m.Seed = seed
	shard := must(particles.NewShard(&m, all, particles.Start{}, options))
	defer shard.Close()
	trainer := particles.NewTrainer(&m, shard, particles.Progress{})
	setup := observe.Setup{Model: &run.Model, Test: run.Test}
	ruler := must(compare.NewRuler(&run.Model, compare.Options{Threads: 1}))
	for _, step := range run.Observe.Steps {
		check(trainer.Advance(ctx, step))
		// An engine's seed decides its held-out samples, so the particles move to one with the seed of the experiment.
		state := bytes.NewReader(must(shard.Export(ctx, all)))
		holder := must(particles.NewShard(&run.Model, all, particles.Start{State: state}, options))
		network := must(setup.Measure(ctx, ruler, holder, step, scatterSamples))
		records = append(records, must(network.Records(ctx)))
		check(holder.Close())
	}
	return records
}

// checkScatter returns the experiment's row of the table.
func checkScatter(t *testing.T, c scatterCase) string {
	run := must(experiment.Parse("scatter.toml", []byte(c.text), scatterOverrides)).Runs[0]
	m := &run.Model
	if c.given {
		m.Init = model.Init{Rows: m.StartRows(model.Span{To: m.N})}
	}
	if c.effort > 0 {
		run.Limit = limit.Options{Tolerance: 0.1, Effort: c.effort}
	}
	solution := must(limit.Solve(t.Context(), m, run.Times(), run.Limit))
	if solution.Solver != c.solver {
		t.Errorf("the solver is %s, and not %s", solution.Solver, c.solver)
	}
	spreads := must(solution.Spread(t.Context(), m, run.Test))
	var ratios, shares []float64
	missing := 0
	for i, values := range scatterAt(t.Context(), run) {
		for _, name := range slices.Sorted(maps.Keys(spreads[i])) {
			v, measured := spreads[i][name], stat.StdDev(values[name], nil)
			predicted, absence := v.Deviation(m)
			at := fmt.Sprintf("%s at t = %g", name, solution.Points[i].T)
			switch {
			case absence != "":
				missing++
				t.Errorf("%s has no deviation: %s", at, absence.Why())
			case predicted < rounding && measured < rounding: // a constant, such as the mean of an untrained b
			default:
				share := 1 - v.Particles.Value/float64(m.N)/(predicted*predicted)
				ratios, shares = append(ratios, measured/predicted), append(shares, max(share, 0))
				if !(math.Abs(predicted/measured-1) <= scatterTolerance) {
					t.Errorf("%s scatters by %.3g, and the theory says %.3g", at, measured, predicted)
				}
			}
		}
	}
	if len(ratios) == 0 {
		t.Fatal("nothing was compared")
	}
	return fmt.Sprintf("| %s | %s | %d | %.4g | %d of %d | %.0f%% to %.0f%% | %.2f to %.2f |\n",
		c.name, c.solver, m.N, m.Epsilon/float64(m.BatchSize()), len(ratios), len(ratios)+missing,
		100*floats.Min(shares), 100*floats.Max(shares), floats.Min(ratios), floats.Max(ratios))
}

// TestSeedsScatterAsPredicted runs the quick experiments or, with -scatter, all of them.
func TestSeedsScatterAsPredicted(t *testing.T) {
	var table strings.Builder
	for _, c := range scatterCases {
		if c.quick || *allScatter {
			t.Run(c.name, func(t *testing.T) { table.WriteString(checkScatter(t, c)) })
		}
	}
	if *allScatter {
		const heading = "| Experiment | Solver | N | ε/batch | Predicted | Share of B | Measured / predicted |\n" +
			"|---|---|--:|--:|--:|--:|--:|\n"
		fmt.Print("\n", heading, table.String(), "\n")
	}
}
