package study

import (
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
)

// Memory in bytes, from the peaks of real runs.
const (
	programBytes = 40 << 20 // the code, its fonts and a report
	// spareBytes is the garbage that the collector may leave, beside as much as the records take.
	spareBytes       = 128 << 20
	observationBytes = 600     // in the record of a run
	comparisonBytes  = 600     // and more if it is compared
	lawBytes         = 1 << 20 // a solved limit, for each time
	keptLaws         = 128     // and for so many at most
	flowCopies       = 14      // of all particles, in the population flow
	numberBytes      = 8
)

// Memory is what an experiment needs in this process, in bytes.
type Memory struct {
	Inputs  float64 // the tables, the starts and the plan
	Runs    float64 // those that train at once
	Records float64 // what has been observed
}

// Live is all that is in use at the peak.
func (m Memory) Live() float64 { return programBytes + m.Inputs + m.Runs + m.Records }

// GCPercent holds garbage to spareBytes, where the collector would let it grow as large as the particles. Records are
// full of pointers and slow to collect, so they get the usual room.
func (m Memory) GCPercent() int {
	const least = 2 // so that the collector never runs without a break
	return int(max(100*(spareBytes+m.Records)/m.Live(), least))
}

// runBytes is the memory that a run needs in this process, and the key that asks for most of it.
func runBytes(run *experiment.Run, backend Backend) (bytes float64, key string) {
	m, o := &run.Model, &run.Observe
	rowBytes := numberBytes * float64(m.Width())
	state := float64(backend.LocalBytes(m))
	paths, key := rowBytes*float64(len(o.Steps)+1)*float64(o.Tracers), "observe.tracers"
	switch flow := flowCopies * rowBytes * float64(m.N); {
	case run.Flow:
		state = flow
	case o.Terms:
		paths, key = paths+flow, "observe.terms"
	}
	if state > paths {
		key = "network.particles"
	}
	return state + paths, key
}

func recordBytes(run *experiment.Run) float64 {
	bytes := float64(observationBytes)
	if run.Observe.Limit {
		bytes += comparisonBytes
	}
	return bytes * float64(len(run.Observe.Steps))
}

// solvedBytes is what a solved limit holds for as long as its runs train.
func solvedBytes(run *experiment.Run) float64 {
	return lawBytes * float64(min(len(run.Observe.Steps), keptLaws))
}

// heapBytes is what the process holds now. Once an experiment has been read, that is its inputs.
func heapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// CheckCost returns the memory that the experiment needs in this process, beside its limits. It fails, naming the key
// at fault, if that is more than allowed, or if observe.terms would take too long.
func CheckCost(e *experiment.Experiment, o Options, allowed int64) (Memory, error) {
	need, err := memoryOf(e, o, float64(allowed))
	if err != nil {
		return need, err
	}
	_, err = flowSeconds(e)
	return need, err
}

func memoryOf(e *experiment.Experiment, o Options, allowed float64) (Memory, error) {
	need := Memory{Inputs: heapBytes()}
	for _, run := range e.Runs {
		need.Records += recordBytes(run)
	}
	const tooMuch = "needs %s of memory with %d particles in dimension %d, but this machine or container has %s"
	if e.Plan.Kind == store.KindSweep && need.Records > allowed {
		const problem = "makes records of %s over all runs, but this machine or container has %s of memory"
		return need, e.Errorf(0, "observe.times", problem, size(need.Records), size(allowed))
	}
	for i, run := range e.Runs {
		if err := o.Backend.CheckFit(&run.Model); err != nil {
			return need, e.Errorf(i, "network.particles", "%v", err)
		}
		bytes, key := runBytes(run, o.Backend)
		if runsWhole(e, run) {
			bytes *= float64(min(o.Threads, len(e.Runs)))
		}
		need.Runs = max(need.Runs, bytes)
		if need.Live() > allowed {
			return need, e.Errorf(i, key, tooMuch, size(need.Live()), run.Model.N, run.Model.Data.Dim, size(allowed))
		}
	}
	return need, nil
}

func size(bytes float64) string { return humanize.IBytes(uint64(bytes)) }
