package study

import (
	"math"
	"time"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/pkg/model"
)

// Costs are seconds of one core. They order the runs of a sweep and feed estimates, never a result.
const (
	comparisonSeconds = 2e-3   // for a comparison with the limit, whatever N
	surveySeconds     = 1.5e-7 // for each particle in a comparison
	scoreSeconds      = 2e-8   // for each further output of a sample, in its residual or in its loss and accuracy
	recordSeconds     = 3e-5   // to store an observation, write its row and fit its rates
	seriesRowSeconds  = 2e-5   // to write what observe.every gathers at one step
	reportSeconds     = 0.3    // to draw the figures
	numberSeconds     = 1e-8   // to start, or to write, one number of a particle
)

// A serial run trains on one thread, beside other runs of its sweep. serialSeconds is the most that a sample may cost
// in one. It does not depend on the machine, since on a cluster it decides the windows, and so the last bits.
const serialSeconds = 2e-5

// maxTermsSeconds is the longest that observe.terms may take a core, at an effort of 1.
const maxTermsSeconds = 10 * 3600

func runsSerially(e *experiment.Experiment, run *experiment.Run) bool {
	return len(e.Runs) > 1 && layout.Of(&run.Model).StepSeconds() <= serialSeconds*float64(run.Model.BatchSize())
}

// heldOutSamples is how many held-out samples a run predicts in all.
func heldOutSamples(run *experiment.Run) float64 {
	samples := run.Observe.RiskSamples
	if data := run.Model.Data; data.IsTable() && (data.Rows() < samples || sumsAllRows(run)) {
		samples = data.Rows()
	}
	if run.DrawnFrom != nil {
		samples += run.Observe.RiskSamples
	} else if run.Test != nil {
		samples += run.Test.Rows(run.Model.Data.Dim)
	}
	return float64(samples) * float64(len(run.Observe.Steps))
}

// sampleSeconds is the cost of predicting and scoring one held-out sample.
func sampleSeconds(m *model.Model) float64 {
	return layout.Of(m).PredictSeconds() + outputsSeconds(m)
}

// outputsSeconds is what several outputs add to the cost of a sample, whatever N.
func outputsSeconds(m *model.Model) float64 { return scoreSeconds * float64(m.Outputs()-1) }

// stepsSeconds is the cost of a run's steps, by its sizes alone.
func stepsSeconds(run *experiment.Run) float64 {
	m := &run.Model
	if m.Flows() {
		return 0
	}
	return (layout.Of(m).StepSeconds() + outputsSeconds(m)*float64(m.BatchSize())) * float64(m.Steps)
}

// storingSeconds is the cost of starting a run's particles, and of writing them and its observations.
func storingSeconds(run *experiment.Run) float64 {
	m, o := &run.Model, &run.Observe
	copies := float64(1 + len(o.Snapshots))
	if o.Particles {
		copies++
	}
	return copies*numberSeconds*float64(m.N)*float64(m.Width()) + recordSeconds*float64(len(o.Steps))
}

// coreSeconds is the cost of a run by its sizes alone, without its limit.
func coreSeconds(run *experiment.Run) float64 {
	seconds := stepsSeconds(run) + heldOutSamples(run)*sampleSeconds(&run.Model) + storingSeconds(run)
	if every := run.Model.Every; every > 0 {
		seconds += float64(run.Model.Steps/every) * (seriesRowSeconds + numberSeconds*float64(run.Model.N))
	}
	if run.Observe.Limit {
		seconds += float64(len(run.Observe.Steps)) * (comparisonSeconds + surveySeconds*float64(run.Model.N))
	}
	return seconds
}

func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds*float64(time.Second), math.MaxInt64/2))
}
