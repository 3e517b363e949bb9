package study

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// WritePlan lists the runs with their time and memory, which it estimates from their sizes alone. So many workers will
// join, each to take a run, and reading the experiment and its tables took so long.
func WritePlan(w io.Writer, e *experiment.Experiment, o Options, workers int, reading time.Duration) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	total, err := listRuns(table, e, o, workers, reading)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "\n%s\n", total)
	return table.Flush()
}

// Cost says in a sentence or two what the whole experiment takes, as a dry run does.
func Cost(e *experiment.Experiment, o Options) (string, error) {
	return listRuns(io.Discard, e, o, 0, 0)
}

// listRuns writes a row for each run, and returns the sentences on all of them together.
func listRuns(rows io.Writer, e *experiment.Experiment, o Options, workers int, reading time.Duration) (string, error) {
	need, err := memoryOf(e, o, math.Inf(1))
	if err != nil {
		return "", err
	}
	if err := checkDiscrete(e); err != nil {
		return "", err
	}
	flows, err := flowSeconds(e)
	if err != nil {
		return "", err
	}
	fmt.Fprintln(rows, "run\tparticles\tepsilon\tsteps\tthreads\ttime\tmemory\tswept")
	var work, longest, peak float64
	for i, planned := range e.Runs {
		run := new(*planned)
		run.Model = *o.withBlocks(run.Model)
		threads, together, steps := o.Threads, 1, fmt.Sprint(run.Model.Steps)
		if runsSerially(e, run) {
			threads, together = 1, min(max(o.Threads, workers), len(e.Runs))
		}
		if run.Model.Flows() {
			steps = "-"
		}
		cost := coreSeconds(run) + flows[i]
		bytes, _ := runBytes(run, usualEngineBytes(&run.Model, o.Backend))
		work, longest = work+cost, max(longest, cost/float64(threads))
		peak = max(peak, need.peak(bytes*float64(together)))
		fmt.Fprintf(rows, "%d\t%d\t%.3g\t%s\t%d\t%s\t%s\t%s\n", i+1, run.Model.N, run.Model.Epsilon, steps, threads,
			roughly(cost/float64(threads)), size(need.peak(bytes)), store.Describe(e.Plan.Axes, e.Plan.ValuesAt(i)))
	}
	total := reading.Seconds() + max(work/float64(o.Threads), longest) + reportSeconds
	words := fmt.Sprintf("%s: about %s on %s, and %s of memory.", english.Plural(len(e.Runs), "run", ""),
		roughly(total), english.Plural(o.Threads, "thread", ""), size(peak))
	if limits, seconds := limitBudgets(e); limits > 0 {
		words += fmt.Sprintf(" Solving %s comes on top: it takes at most about %s of one core, and often far less.",
			english.Plural(limits, "limit", ""), roughly(seconds))
	}
	return words, nil
}

// usualEngineBytes is what an engine takes in this process on a few threads. Backend.LocalBytes allows for the most.
func usualEngineBytes(m *model.Model, backend Backend) float64 {
	// Pages count once they are written, and few runs fill the second copy of the state or all the room for a block.
	const spareFilled = 0.25
	sizes, blockFilled := layout.Of(m), 0.7
	if sizes.KeepsValuesOnly() {
		blockFilled /= 2
	}
	state := sizes.StateBytes(m.N)
	bytes := state + spareFilled*min(state, layout.SpareBytes) + blockFilled*sizes.BlockBytes(m.N)
	return min(bytes, float64(backend.LocalBytes(m)))
}

// peak is the memory of the process, garbage included, while the runs in training hold so many bytes.
func (m memory) peak(runs float64) float64 {
	m.runs = runs
	return m.total() + machine.Garbage(m.inputs+m.records, m.records)
}

// limitBudgets counts the limits that the experiment solves, and adds up the seconds of one core that they may spend.
func limitBudgets(e *experiment.Experiment) (limits int, seconds float64) {
	seen := map[string]bool{}
	for i, key := range e.LimitKeys() {
		if run := e.Runs[i]; run.UsesLimit() && !seen[key] {
			seen[key] = true
			seconds += run.Limit.Budget()
			if run.Spread && run.Observe.Limit {
				seconds += run.Limit.SpreadBudget(run.Limit.Budget())
			}
		}
	}
	return len(seen), seconds
}

// checkDiscrete fails if a discrete limit would take more than its budget.
func checkDiscrete(e *experiment.Experiment) error {
	checked := map[string]bool{}
	for i, run := range e.Runs {
		if !run.Limit.Discrete || !run.UsesLimit() {
			continue
		}
		settings := *run.Setup.Settings
		settings.Model.Seed, settings.Model.SampleSeed = 0, nil // they do not change the cost
		same := fmt.Sprint(limit.Key(&settings.Model, []float64{run.Setup.End()}, run.Limit), settings.Table)
		if checked[same] {
			continue
		}
		checked[same] = true
		if err := limit.CheckDiscrete(&run.Model, run.Setup.End(), run.Limit); err != nil {
			return e.Errorf(i, "limit.discrete", "%v", err)
		}
	}
	return nil
}

// flowSeconds returns, for each run, the time of one core that its population flow takes: that of a run at ε = 0, or
// of observe.terms. It fails if the terms would take too long.
func flowSeconds(e *experiment.Experiment) ([]float64, error) {
	seconds, known := make([]float64, len(e.Runs)), map[string]float64{}
	for i, run := range e.Runs {
		estimate, m := compare.IntermediatesSeconds, &run.Model
		if run.Model.Flows() {
			estimate = compare.FlowSeconds
		} else if !run.Observe.Terms {
			continue
		}
		same := fmt.Sprint(m.Data, m.Activation, m.N, run.Model.Flows(), run.Setup.End(), len(run.Observe.Steps))
		if known[same] == 0 {
			known[same] = estimate(m, run.Times())
		}
		seconds[i] = known[same]
		if most := maxTermsSeconds * run.Limit.Effort; !run.Model.Flows() && seconds[i] > most {
			const problem = "would take about %s of one core with %d particles, and the limit is %s; " +
				"use fewer particles, or raise limit.effort"
			return nil, e.Errorf(i, "observe.terms", problem, roughly(seconds[i]), m.N, roughly(most))
		}
	}
	return seconds, nil
}

func roughly(seconds float64) string {
	const year = 365 * 24 * 3600 // a time.Duration ends at a few hundred
	switch {
	case seconds < 10:
		return duration(seconds).Round(10 * time.Millisecond).String()
	case seconds < 2*year:
		return duration(seconds).Round(time.Second).String()
	}
	return fmt.Sprintf("%.3g years", seconds/year)
}
