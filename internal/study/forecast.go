package study

import (
	"context"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// A forecast looks at so many runs and limits, and takes the others to be like them.
const (
	probedRuns   = 12
	probedLimits = 3
)

// forecast is what --dry-run expects. Its times are of the clock, on all threads.
type forecast struct {
	runs       []float64 // each one's seconds, on the threads that it gets
	training   float64
	limits     int
	solving    float64
	solveBytes float64 // of the limits that are in memory at once
}

// WritePlan lists the runs with estimates of their time and memory. It times a few of them on the local backend.
func WritePlan(ctx context.Context, w io.Writer, e *experiment.Experiment, o Options, local Backend) error {
	need, err := memoryOf(e, o, math.Inf(1))
	if err != nil {
		return err
	}
	var f forecast
	if err := f.addRuns(ctx, e, local); err != nil {
		return err
	}
	f.addLimits(ctx, e, o.Threads)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	shared := programBytes + need.Inputs + 2*need.Records + f.solveBytes
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tparticles\tepsilon\tsteps\tthreads\ttime\tmemory\tswept")
	for i, run := range e.Runs {
		threads, steps := o.Threads, fmt.Sprint(run.Model.Steps)
		if runsWhole(e, run) {
			threads = 1
		}
		if run.Flow {
			steps = "-"
		}
		bytes, _ := runBytes(run, o.Backend)
		fmt.Fprintf(table, "%d\t%d\t%.3g\t%s\t%d\t%s\t%s\t%s\n", i+1, run.Model.N, run.Epsilon(), steps,
			threads, roughly(f.runs[i]), size(shared+bytes), store.Describe(e.Plan.Axes, e.Plan.ValuesAt(i)))
	}
	fmt.Fprintf(table, "\n%s: about %s on %s, and %s of memory.", english.Plural(len(e.Runs), "run", ""),
		roughly(f.training+f.solving+reportSeconds), english.Plural(o.Threads, "thread", ""), size(shared+need.Runs))
	if f.limits > 0 {
		fmt.Fprintf(table, " That includes %s to solve %s.", roughly(f.solving), english.Plural(f.limits, "limit", ""))
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (f *forecast) addRuns(ctx context.Context, e *experiment.Experiment, local Backend) error {
	flows, err := flowSeconds(e)
	if err != nil {
		return err
	}
	costs := make([]float64, len(e.Runs))
	for i, run := range e.Runs {
		costs[i] = coreSeconds(run)
	}
	paces, threads := map[int]pace{}, float64(local.Threads())
	var sideBySide, longest float64
	for i, like := range representatives(e.Runs, costs, probedRuns) {
		run, m := e.Runs[i], &e.Runs[i].Model
		p, probed := paces[like]
		if !probed {
			p = probe(ctx, local, e.Runs[like], runsWhole(e, e.Runs[like]))
			paces[like] = p
		}
		seconds := p.step*stepsSeconds(run) + p.look*looks(run)*layout.Of(m).LookSeconds() + besideSeconds(run)
		if m.Every > 0 {
			seconds += float64(m.Steps/m.Every) * (p.gather*float64(m.N) + seriesRowSeconds)
		}
		if runsWhole(e, run) {
			seconds += flows[i]
			sideBySide, longest = sideBySide+seconds, max(longest, seconds)
		} else {
			seconds += flows[i] / threads
			f.training += seconds
		}
		f.runs = append(f.runs, seconds)
	}
	f.training += max(sideBySide/threads, longest)
	return nil
}

// addLimits leaves out a limit that cannot be solved, since that is soon found out.
func (f *forecast) addLimits(ctx context.Context, e *experiment.Experiment, threads int) {
	var distinct []*experiment.Run
	seen := map[string]bool{}
	for i, key := range e.LimitKeys() {
		if run := e.Runs[i]; (run.Observe.Limit || run.Flow) && !seen[key] {
			seen[key], distinct = true, append(distinct, run)
		}
	}
	f.limits = len(distinct)
	probed := min(len(distinct), probedLimits)
	for k := 0; k < probed && ctx.Err() == nil; k++ {
		run := distinct[k*(len(distinct)-1)/max(probed-1, 1)]
		options := limitOptions(e.Plan.Kind, run)
		options.Threads = threads
		cost, err := limit.Estimate(&run.Model, run.Times(), options)
		if err != nil {
			continue
		}
		f.solving += cost.Seconds / float64(threads) * float64(len(distinct)) / float64(probed)
		f.solveBytes = max(f.solveBytes, (cost.Bytes+solvedBytes(run))*float64(min(threads, len(distinct))))
	}
}

// flowSeconds returns, for each run, the time of one core that its population flow takes: that of a run at ε = 0, or
// of observe.terms. It fails if the terms would take too long.
func flowSeconds(e *experiment.Experiment) ([]float64, error) {
	seconds, known := make([]float64, len(e.Runs)), map[string]float64{}
	for i, run := range e.Runs {
		estimate, m := compare.ChainSeconds, &run.Model
		if run.Flow {
			estimate = compare.FlowSeconds
		} else if !run.Observe.Terms {
			continue
		}
		same := fmt.Sprint(m.Data, m.Activation, m.N, run.Flow, run.Setup.End(), len(run.Observe.Steps))
		if known[same] == 0 {
			known[same] = estimate(m, run.Times())
		}
		seconds[i] = known[same]
		if most := maxTermsSeconds * run.Limit.Effort; !run.Flow && seconds[i] > most {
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
