package study

import (
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

// Memory in bytes, from the peaks of real runs.
const (
	programBytes     = 32 << 20 // the code, its fonts and a report
	observationBytes = 1450     // in the record of a run
	comparisonBytes  = 2450     // and more if it is compared
	flowCopies       = 20       // of all particles, in the population flow
	numberBytes      = 8
)

// memory is the most that an experiment needs in this process, beside its limits, in bytes.
type memory struct {
	inputs  float64 // the tables, the starts and the plan
	runs    float64 // those that train at once
	records float64 // what has been observed
}

func (m memory) total() float64 { return programBytes + m.inputs + m.runs + m.records }

// runBytes is the memory that a run needs in this process, and the key that asks for most of it. Its engine takes so
// many bytes.
func runBytes(run *experiment.Run, state float64) (bytes float64, key string) {
	m, o := &run.Model, &run.Observe
	rowBytes := numberBytes * float64(m.Width())
	paths, key := rowBytes*float64(len(o.Steps)+1)*float64(o.Tracers), "observe.tracers"
	switch flow := flowCopies * rowBytes * float64(m.N); {
	case run.Model.Flows():
		state = flow
	case o.Terms:
		paths, key = paths+flow, "observe.terms"
	}
	if state > paths {
		key = "network.particles"
	}
	return state + paths + predictionBytes(run), key
}

// predictionBytes is what one observation holds of the rows that it scores.
func predictionBytes(run *experiment.Run) float64 {
	const copies = 3 // of the predictions, while they are summed or put in order
	data, numbers := run.Model.Data, 0
	if data.IsTable() {
		numbers = copies * data.OutputCount() * int(heldOutSamples(run)/float64(len(run.Observe.Steps)))
	}
	if run.Test != nil {
		numbers += len(run.Test.X) / 2 // as float32
	}
	return numberBytes * float64(numbers)
}

func recordBytes(run *experiment.Run) float64 {
	bytes := float64(observationBytes)
	if run.Observe.Limit {
		bytes += comparisonBytes
	}
	return bytes * float64(len(run.Observe.Steps))
}

// heapBytes is what the process holds now. Once an experiment has been read, that is its inputs.
func heapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// CheckCost fails, naming the key at fault, if the experiment needs more memory in this process than is allowed, or if
// observe.terms would take too long.
func CheckCost(e *experiment.Experiment, o Options, allowed int64) error {
	_, err := memoryOf(e, o, float64(allowed))
	if err != nil {
		return err
	}
	_, err = flowSeconds(e)
	return err
}

func memoryOf(e *experiment.Experiment, o Options, allowed float64) (memory, error) {
	need := memory{inputs: heapBytes()}
	for _, run := range e.Runs {
		need.records += recordBytes(run)
	}
	const tooMuch = "needs %s of memory with %d particles in dimension %d, but this machine or container has %s"
	if e.Plan.Kind == store.KindSweep && need.records > allowed {
		const problem = "makes records of %s over all runs, but this machine or container has %s of memory"
		return need, e.Errorf(0, "observe.times", problem, size(need.records), size(allowed))
	}
	for i, run := range e.Runs {
		if err := o.Backend.CheckFit(o.withBlocks(run.Model)); err != nil {
			return need, e.Errorf(i, refusedKey(err), "%v", err)
		}
		bytes, key := runBytes(run, float64(o.Backend.LocalBytes(o.withBlocks(run.Model))))
		if key == "network.particles" && o.batchTakesMostMemory(run.Model) {
			key = "sgd.batch"
		}
		if runsSerially(e, run) {
			bytes *= float64(min(o.Threads, len(e.Runs)))
		}
		need.runs = max(need.runs, bytes)
		if need.total() > allowed {
			return need, e.Errorf(i, key, tooMuch, size(need.total()), run.Model.N, run.Model.Data.Dim, size(allowed))
		}
	}
	return need, nil
}

// batchTakesMostMemory reports whether single samples would more than halve an engine's memory, as they may for a full
// batch of a large table.
func (o Options) batchTakesMostMemory(m model.Model) bool {
	single := m
	single.Batch = 1
	return o.Backend.LocalBytes(o.withBlocks(m)) > 2*o.Backend.LocalBytes(o.withBlocks(single))
}

func size(bytes float64) string { return humanize.IBytes(uint64(bytes)) }
