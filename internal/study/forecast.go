package study

import (
	"context"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// A forecast looks at so many runs and limits, and takes the others to be like them.
const (
	probedRuns   = 8
	probedLimits = 3
)

// forecast is what --dry-run expects. Its times are of the clock, on all threads.
type forecast struct {
	memory
	costs      []runCost
	training   float64
	limits     int
	solving    float64
	solveBytes float64 // of the limits that are solved at once
}

// runCost is a run's seconds, on the threads that it gets, and its bytes.
type runCost struct {
	seconds   float64
	particles float64
	observing float64 // what it holds to observe and compare
	limit     float64
}

// peak is the memory of the process while so many runs like one train at once.
func (f *forecast) peak(run runCost, together int) float64 {
	observing := float64(min(together, f.limits))*run.limit + float64(together)*run.observing
	heap := f.inputs + f.records + max(f.solveBytes, observing)
	return programBytes + float64(together)*run.particles + heap + machine.Garbage(heap, f.records)
}

// DryRun says what a forecast cannot learn from the experiment.
type DryRun struct {
	Local   Backend       // on which a few runs are timed
	Workers int           // that will join, each to take a run
	Reading time.Duration // that the experiment and its tables took
}

// WritePlan lists the runs with estimates of their time and memory.
func WritePlan(ctx context.Context, w io.Writer, e *experiment.Experiment, o Options, dry DryRun) error {
	need, err := memoryOf(e, o, math.Inf(1))
	if err != nil {
		return err
	}
	f := forecast{memory: need}
	if err := f.addRuns(ctx, e, o, dry.Local); err != nil {
		return err
	}
	f.addLimits(ctx, e, o.Threads)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	table, peak := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0.0
	fmt.Fprintln(table, "run\tparticles\tepsilon\tsteps\tthreads\ttime\tmemory\tswept")
	for i, run := range e.Runs {
		threads, together, steps := o.Threads, 1, fmt.Sprint(run.Model.Steps)
		if runsWhole(e, run) {
			threads, together = 1, min(max(o.Threads, dry.Workers), len(e.Runs))
		}
		if run.Model.Flows() {
			steps = "-"
		}
		cost := f.costs[i]
		peak = max(peak, f.peak(cost, together))
		fmt.Fprintf(table, "%d\t%d\t%.3g\t%s\t%d\t%s\t%s\t%s\n", i+1, run.Model.N, run.Model.Epsilon, steps, threads,
			roughly(cost.seconds), size(f.peak(cost, 1)), store.Describe(e.Plan.Axes, e.Plan.ValuesAt(i)))
	}
	total := dry.Reading.Seconds() + f.training + f.solving + reportSeconds
	fmt.Fprintf(table, "\n%s: about %s on %s, and %s of memory.", english.Plural(len(e.Runs), "run", ""),
		roughly(total), english.Plural(o.Threads, "thread", ""), size(peak))
	if f.limits > 0 {
		fmt.Fprintf(table, " That includes %s to solve %s.", roughly(f.solving), english.Plural(f.limits, "limit", ""))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (f *forecast) addRuns(ctx context.Context, e *experiment.Experiment, o Options, local Backend) error {
	flows, err := flowSeconds(e)
	if err != nil {
		return err
	}
	costs := make([]float64, len(e.Runs))
	for i, run := range e.Runs {
		costs[i] = coreSeconds(run)
	}
	stage, limitKeys := newRehearsal(e, local, o.Threads), e.LimitKeys()
	paces, prepared, threads := map[int]pace{}, map[string]bool{}, float64(local.Threads())
	var sideBySide, longest float64
	for i, like := range representatives(e.Runs, costs, probedRuns) {
		run, m := e.Runs[i], &e.Runs[i].Model
		p, probed := paces[like]
		if !probed {
			p = stage.probe(ctx, e.Runs[like], limitKeys[like])
			paces[like] = p
		}
		times := float64(len(run.Observe.Steps))
		seconds := p.step*stepsSeconds(run) + p.once + times*p.each + storingSeconds(run)
		if m.Every > 0 {
			seconds += float64(m.Steps/m.Every) * (p.gather*float64(m.N) + seriesRowSeconds)
		}
		sharers := fmt.Sprint(limitKeys[i], " ", m.N)
		if !prepared[sharers] {
			prepared[sharers] = true
			f.solving += times * p.shared
		}
		if p.longerFlow > 0 && flows[i] > 0 {
			flows[i] += p.longerFlow * compare.FlowSeconds(m, run.Times())
		}
		if runsWhole(e, run) {
			seconds += flows[i]
			sideBySide, longest = sideBySide+seconds, max(longest, seconds)
		} else {
			seconds += flows[i] / threads
			f.training += seconds
		}
		f.costs = append(f.costs, runCost{seconds, usualBytes(run, o.Backend), p.bytes, p.limitBytes})
	}
	f.training += max(sideBySide/threads, longest)
	return nil
}

// addLimits leaves out a limit that cannot be solved, since that is soon found out.
func (f *forecast) addLimits(ctx context.Context, e *experiment.Experiment, threads int) {
	var distinct []*experiment.Run
	seen := map[string]bool{}
	for i, key := range e.LimitKeys() {
		if run := e.Runs[i]; (run.Observe.Limit || run.Model.Flows()) && !seen[key] {
			seen[key], distinct = true, append(distinct, run)
		}
	}
	f.limits = len(distinct)
	probed := min(len(distinct), probedLimits)
	busy := 1 + float64(threads-1)/2 // a solver leaves its further threads idle half of the time
	for k := 0; k < probed && ctx.Err() == nil; k++ {
		run := distinct[k*(len(distinct)-1)/max(probed-1, 1)]
		options := limitOptions(e.Plan.Kind, run)
		options.Threads = threads
		cost, err := limit.Estimate(&run.Model, run.Times(), options)
		if err != nil {
			continue
		}
		f.solving += cost.Seconds / busy * float64(len(distinct)) / float64(probed)
		f.solveBytes = max(f.solveBytes, cost.Bytes*float64(min(threads, len(distinct))))
	}
}

// flowSeconds returns, for each run, the time of one core that its population flow takes: that of a run at ε = 0, or
// of observe.terms. It fails if the terms would take too long.
func flowSeconds(e *experiment.Experiment) ([]float64, error) {
	seconds, known := make([]float64, len(e.Runs)), map[string]float64{}
	for i, run := range e.Runs {
		estimate, m := compare.ChainSeconds, &run.Model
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

func roughly(seconds float64) time.Duration {
	if seconds < 10 {
		return duration(seconds).Round(10 * time.Millisecond)
	}
	return duration(seconds).Round(time.Second)
}
