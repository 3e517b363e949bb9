package experiment

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/meanfield/meanfield/pkg/model"
)

// This file reads [sgd], but for the rates.

func (r *reader) step(run *Run) {
	m := &run.Model
	m.Epsilon = r.nonNegative("sgd.epsilon")
	r.duration(run)
	r.batch(m)
	m.Schedule = r.inTime("sgd.schedule", m)
	if m.Schedule == "1" {
		m.Schedule = ""
	}
	m.Decay = r.nonNegative("sgd.decay")
	typed, _ := r.settings["sgd.temperature"].value.(string)
	if timeVariable.MatchString(typed) {
		m.Temperature, m.Cooling = 1, r.inTime("sgd.temperature", m)
	} else {
		m.Temperature = r.nonNegative("sgd.temperature")
	}
	if !m.Flows() {
		return
	}
	if m.Temperature > 0 {
		r.failf("sgd.temperature", "must be 0 with sgd.epsilon = 0: the population flow has no noise")
	}
	if m.Batch > 1 {
		r.noEffect("sgd.epsilon", "sgd.batch")
	}
	if m.Data.Cyclic {
		r.noEffect("sgd.epsilon", "data.order")
	}
	m.Batch, m.Data.Cyclic = 1, false
}

var batchSizes = wholeNumbers{1, maxBatch}.String() + `, or "full" on a table`

// isFull reports whether a value of sgd.batch asks for every row in each step.
func isFull(batch any) bool {
	_, full := asChoice("full")(batch)
	return full
}

// batch reads the number of samples in a step. A full batch takes all the rows in their order.
func (r *reader) batch(m *model.Model) {
	if !isFull(r.settings["sgd.batch"].value) {
		m.Batch = int(read(r, "sgd.batch", nil, batchSizes, r.asCount(1, maxBatch)))
		return
	}
	r.used["sgd.batch"] = "full"
	if m.Data.Table == nil {
		r.failf("sgd.batch", `is "full", which needs a table; give data.samples to draw one from the data law`)
	}
	if !m.Data.Cyclic {
		r.noEffect("sgd.batch", "data.order")
	}
	if !m.Flows() { // the flow follows the gradient over all rows as it is
		m.Batch, m.Data.Cyclic = m.Data.Rows(), true
	}
}

// duration reads the number of steps, and the time at which the run was asked to end.
func (r *reader) duration(run *Run) {
	m := &run.Model
	switch {
	case !r.has("sgd.steps") && !r.has("sgd.time"):
		r.failf("sgd.time", "is missing; give it, or else sgd.steps")
	case !r.has("sgd.steps"):
	case r.has("sgd.time"):
		r.failf("sgd.steps", "cannot be given together with sgd.time")
	case m.Flows():
		r.failf("sgd.steps", "has no meaning with sgd.epsilon = 0; give sgd.time")
	default:
		m.Steps = r.count("sgd.steps", 0, maxSteps)
		r.end = run.Time(m.Steps)
		return
	}
	r.end = r.nonNegative("sgd.time")
	steps := math.Round(r.end / m.StepTime())
	tooLong, tooShort := !(steps <= maxSteps), steps == 0 && r.end > 0
	switch {
	case m.Flows() && (tooLong || tooShort):
		r.failf("sgd.time", "must lie between %g and %g with sgd.epsilon = 0", m.StepTime(), m.StepTime()*maxSteps)
	case tooLong:
		const problem = "needs %.3g steps at sgd.epsilon = %g; the limit is %g"
		r.failf("sgd.time", problem, steps, m.Epsilon, float64(maxSteps))
	case tooShort:
		r.failf("sgd.time", "is less than half a step of sgd.epsilon = %g", m.Epsilon)
	default:
		m.Steps = int64(steps)
	}
}

var timeVariable = regexp.MustCompile(`\b[tT]\b`)

// inTime reads a formula in t, and checks it at the first step, the last, and evenly between them.
func (r *reader) inTime(key string, m *model.Model) string {
	const checks = 64
	text := strings.TrimSpace(r.formula(key))
	f, err := r.inputs.inTime(text)
	if !r.check(key, err) {
		return text
	}
	valid := func(t float64) bool { return f(t) >= 0 && !outOfRange(f(t)) }
	// Rounding may carry the last step past the end that was asked for, where a formula such as sqrt(1 − t/3) stops.
	last := float64(m.Steps) * m.StepTime()
	if last > r.end && !valid(last) {
		text = timeVariable.ReplaceAllString(text, fmt.Sprintf("min(t, %g)", r.end))
		f, err = r.inputs.inTime(text)
	}
	for i := int64(0); i <= checks && r.check(key, err); i++ {
		t := float64(max(1, m.Steps*i/checks)) * m.StepTime()
		if !valid(t) {
			r.failf(key, "must be finite and not negative, but is %g at t = %g", f(t), RoundTime(t))
		}
	}
	return text
}
