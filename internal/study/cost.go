package study

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
)

// Rough costs on one core. They order the runs of a sweep and feed its estimates, never a result.
const (
	workPerSecond  = 3e10   // multiply-adds
	sampleSeconds  = 1e-7   // for a sample, whatever N
	compareSeconds = 2e-3   // for a comparison with the limit, whatever N
	lookSeconds    = 1.5e-7 // for each particle in a comparison
)

// wholeWork is the most multiply-adds a step in a run that trains on one thread. It depends on
// nothing but the run, since on a cluster it decides the window rule and so the last bits.
const wholeWork = 1 << 21

const baseBytes = 64 << 20 // the program, a limit and buffers

func runsWhole(e *experiment.Experiment, run *experiment.Run) bool {
	return len(e.Runs) > 1 && layout.Of(&run.Model).StepWork() <= wholeWork*float64(run.Model.Batch)
}

func coreSeconds(run *experiment.Run) float64 {
	m, o := &run.Model, &run.Observe
	sample := layout.Of(m).StepWork()/float64(m.Batch)/workPerSecond + sampleSeconds
	look := float64(o.RiskSamples) * sample / 2
	if o.Limit {
		look += compareSeconds + lookSeconds*float64(m.N)
	}
	return float64(m.Steps)*float64(m.Batch)*sample + float64(len(o.Steps))*look
}

// runBytes is the memory that a run needs in this process, and the key that asks for most of it.
func runBytes(run *experiment.Run, backend Backend) (bytes float64, key string) {
	m, o := &run.Model, &run.Observe
	pathBytes := 8 * float64(m.Width()) * float64(len(o.Steps)+1) // one particle at every time
	state := float64(backend.LocalBytes(m)) + 8*float64(len(m.Init.Rows))
	paths, key := pathBytes*float64(o.Tracers), "observe.tracers"
	if o.Terms {
		paths, key = paths+2*pathBytes*float64(m.N), "observe.terms"
	}
	if state > paths {
		key = "network.particles"
	}
	return state + paths, key
}

// termsSeconds returns, for each run, the time on one core that observe.terms adds. It fails if
// that is past the limit.
func termsSeconds(e *experiment.Experiment) ([]float64, error) {
	seconds, known := make([]float64, len(e.Runs)), map[string]float64{}
	for i, run := range e.Runs {
		if !run.Observe.Terms {
			continue
		}
		m := &run.Model
		same := fmt.Sprint(m.Data, m.Activation, m.N, m.Steps)
		if known[same] == 0 {
			var err error
			if known[same], err = limit.TermsSeconds(m); err != nil {
				return nil, e.Errorf(i, "observe.terms", "%v", err)
			}
		}
		if seconds[i] = known[same]; seconds[i] > limit.MaxTermsSeconds*run.Limit.Effort {
			return nil, e.Errorf(i, "observe.terms", "would take about %s of one core with %d particles, and the limit is %s; use fewer particles, or raise limit.effort",
				roughly(seconds[i]), m.N, roughly(limit.MaxTermsSeconds*run.Limit.Effort))
		}
	}
	return seconds, nil
}

// CheckCost returns the most bytes that the experiment needs in this process. It fails, naming
// the key at fault, if that is more than allowed, or if observe.terms would take too long.
func CheckCost(e *experiment.Experiment, o Options, allowed int64) (peak int64, err error) {
	for i, run := range e.Runs {
		if err := o.Backend.CheckFit(&run.Model); err != nil {
			return 0, e.Errorf(i, "network.particles", "%v", err)
		}
		bytes, key := runBytes(run, o.Backend)
		if runsWhole(e, run) {
			bytes *= float64(min(o.Threads, len(e.Runs)))
		}
		if bytes += baseBytes; bytes > float64(allowed) {
			return 0, e.Errorf(i, key, "needs %s of memory with %d particles in dimension %d, but this machine or container has %s",
				size(bytes), run.Model.N, run.Model.Data.Dim, size(float64(allowed)))
		}
		peak = max(peak, int64(bytes))
	}
	_, err = termsSeconds(e)
	return peak, err
}

// WritePlan lists the runs with rough estimates of their time and memory.
func WritePlan(w io.Writer, e *experiment.Experiment, o Options) error {
	terms, err := termsSeconds(e)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tparticles\tepsilon\tsteps\tthreads\ttime\tmemory\tswept")
	limits, keys := map[string]bool{}, e.LimitKeys()
	var total, longest float64
	for i, run := range e.Runs {
		threads := o.Threads
		if runsWhole(e, run) {
			threads = 1
		}
		// A small run gains little from more threads.
		seconds := coreSeconds(run) / min(float64(threads), max(1, layout.Of(&run.Model).StepWork()/1e5))
		seconds += terms[i] / float64(o.Threads)
		bytes, _ := runBytes(run, o.Backend)
		fmt.Fprintf(table, "%d\t%d\t%.3g\t%d\t%d\t%s\t%s\t%s\n", i+1, run.Model.N, run.Model.Epsilon, run.Model.Steps,
			threads, roughly(seconds), size(bytes+baseBytes), store.Describe(e.Plan.Axes, e.Plan.ValuesAt(i)))
		total, longest = total+seconds*float64(threads)/float64(o.Threads), max(longest, seconds)
		if run.Observe.Limit {
			limits[keys[i]] = true
		}
	}
	fmt.Fprintf(table, "\n%s: about %s on %s, plus %s to solve.\n", english.Plural(len(e.Runs), "run", ""),
		roughly(max(total, longest)), english.Plural(o.Threads, "thread", ""), english.Plural(len(limits), "limit", ""))
	return table.Flush()
}

func size(bytes float64) string { return humanize.IBytes(uint64(bytes)) }

func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds*float64(time.Second), math.MaxInt64/2))
}

func roughly(seconds float64) time.Duration {
	if seconds < 10 {
		return duration(seconds).Round(10 * time.Millisecond)
	}
	return duration(seconds).Round(time.Second)
}
