package report

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

const runTitle = "SGD beside its mean-field limit"

// runPage reports on one run. The limit may be nil.
func runPage(run *store.Run, limit *store.Limit) *figure.Page {
	samples := rates.Samples(run, limit)
	page := &figure.Page{
		Title:    runTitle,
		Subtitle: fmt.Sprintf("N = %s, d = %d, ε = %s, seed %d", exact(float64(run.N)), run.Dim, num(run.Epsilon), run.Seed),
		Answer:   runAnswer(run, samples),
	}
	if limit == nil {
		page.Title = "Mean-field SGD"
	}
	if len(samples) == 0 {
		return page
	}
	addSection(page, figure.Section{Heading: "Risk", Figures: riskFigures(samples, limit)})
	addSection(page, lawSection(samples, limit))
	addSection(page, distanceSection(run, samples))
	addSection(page, figure.Section{Heading: "Moments", Figures: momentFigures(samples, limit)})
	return page
}

func runAnswer(run *store.Run, samples []rates.Sample) []string {
	var answer []string
	switch run.Status {
	case store.Diverged:
		answer = append(answer, fmt.Sprintf("The run diverged at step %d (t = %s): %s. The report shows what was observed before that.",
			run.DivergedStep, num(float64(run.DivergedStep)*run.Epsilon), run.Remedy()))
	case store.Running:
		answer = append(answer, "The run is not finished. The report shows what has been observed so far.")
	}
	if len(samples) == 0 {
		return answer
	}
	end := last(samples)
	answer = append(answer, riskAnswer(run, end))
	if end.Comparison == nil || end.Limit == nil {
		if len(samples) == 1 {
			return answer
		}
		return append(answer, fmt.Sprintf("Since t = %s, when the risk was %s, E‖w‖ has gone from %s to %s.",
			exact(samples[0].T), num(samples[0].Risk), num(samples[0].Norm), num(end.Norm)))
	}
	answer = append(answer, distanceAnswer(run, end)...)
	if run.Status == store.Finished {
		answer = append(answer, staticAnswer(end.Limit)...)
	}
	return answer
}

func riskAnswer(run *store.Run, end rates.Sample) string {
	sentence := fmt.Sprintf("After %s (t = %s) the network of %s has risk %s",
		count(end.Step, "step"), exact(end.T), count(run.N, "particle"), withError(end.Risk, end.RiskSE))
	gap := rates.RiskGap()
	if end.State == nil || end.Comparison == nil {
		return sentence + "."
	}
	ofLimit := figure.Digits(end.State.Risk, 5)
	if end.State.RiskError > 1e-4*end.State.Risk {
		ofLimit = withError(end.State.Risk, end.State.RiskError)
	}
	sentence += ", and the limit has " + ofLimit
	if gap.Value(end) <= 2*gap.Noise(end) {
		return sentence + ": they agree within twice the error."
	}
	side := "above"
	if end.Comparison.RiskGap < 0 {
		side = "below"
	}
	return fmt.Sprintf("%s: the network lies %s %s it.", sentence, figure.Digits(gap.Value(end), 2), side)
}

func distanceAnswer(run *store.Run, end rates.Sample) []string {
	var answer []string
	if all := end.Comparison.Distances; len(all) > 0 {
		sentence := fmt.Sprintf("The law of ‖w‖ lies at W₂ = %s from the limit's", num(all[0].W2))
		if floor := all[0].W2Floor; floor > 0 {
			sentence += fmt.Sprintf(", %s times the %s that %s from the limit would give",
				ratio(all[0].W2/floor), num(floor), count(run.N, "independent draw"))
		}
		if all[0].W2 < rates.Resolved*end.State.NormError {
			sentence += fmt.Sprintf("; the limit's law is itself resolved only to about %s", figure.Digits(end.State.NormError, 2))
		}
		answer = append(answer, sentence+".")
	}
	if c := end.Comparison.Coupling; c != nil {
		answer = append(answer, fmt.Sprintf("A particle lies on average %s from its tracer, which starts at the same point and follows the limit; the farthest%s lies %s away.",
			num(c.Mean), among(run, c), num(c.Max)))
	}
	if t := end.Comparison.Terms; t != nil {
		answer = append(answer, fmt.Sprintf("Taken apart, sample noise gives %s = %s √ε, the time step %s = %s ε, and finite N %s = %s/√N.",
			num(t.Noise), num(t.Noise/math.Sqrt(run.Epsilon)), num(t.TimeStep), num(t.TimeStep/run.Epsilon),
			num(t.Particles), num(t.Particles*math.Sqrt(float64(run.N)))))
	}
	return answer
}

// among names the subset on which the coupling was measured, if it was one.
func among(run *store.Run, c *store.Coupling) string {
	if c.Particles >= run.N {
		return ""
	}
	return fmt.Sprintf(" of the first %d", c.Particles)
}

func staticAnswer(limit *store.Limit) []string {
	if limit.LeastRisk == nil {
		return nil
	}
	return []string{fmt.Sprintf("The least risk over all laws is %s, and the limit ends %s above it.",
		figure.Digits(*limit.LeastRisk, 5), figure.Digits(max(last(limit.States).Risk-*limit.LeastRisk, 0), 2))}
}
