package report

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// runPage reports on one run. The limit may be nil.
func (s *subject) runPage(run *store.Run, limit *store.Limit) *figure.Page {
	samples, cell := rates.Samples(run, limit), rates.Alone(run, limit)
	sizes := fmt.Sprintf("N = %s, d = %d, ε = %s", exact(float64(run.N)), run.Dim, exact(run.Epsilon))
	page := &figure.Page{
		Title:    s.runTitle(limit),
		Subtitle: s.subtitle(sizes, rates.ParticlesKey, rates.EpsilonKey, "data.dim"),
		Answer:   s.runAnswer(run, samples),
	}
	if len(samples) == 0 {
		return page
	}
	s.chooseTimeAxis(cell)
	addSection(page, figure.Section{Heading: "Risk", Figures: s.riskFigures(cell)})
	addSection(page, s.predictionSection(run, samples))
	addSection(page, s.pathSection(samples))
	addSection(page, s.lawSection(samples, limit))
	addSection(page, s.distanceSection(cell, samples))
	addSection(page, figure.Section{Heading: "Means", Figures: s.meanFigures(cell)})
	return page
}

func (s *subject) runTitle(limit *store.Limit) string {
	trained := "SGD"
	if s.flow {
		trained = "The flow of N particles"
	}
	switch {
	case limit == nil:
		return trained + " on a wide network"
	case s.ownFlow():
		return trained + " beside the particles' own flow"
	}
	return trained + " beside its mean-field limit"
}

func (s *subject) runAnswer(run *store.Run, samples []rates.Sample) []string {
	var answer []string
	switch run.Status {
	case store.Diverged:
		when := fmt.Sprintf(" at step %d (t = %s)", run.DivergedStep, num(float64(run.DivergedStep)*run.Epsilon))
		if s.flow {
			when = ""
		}
		const diverged = "The run diverged%s: %s. The report shows what was observed before that."
		answer = append(answer, fmt.Sprintf(diverged, when, run.Remedy()))
	case store.Running:
		answer = append(answer, "The run is not finished. The report shows what has been observed so far.")
	}
	if len(samples) == 0 {
		return answer
	}
	end := last(samples)
	answer = append(answer, s.riskAnswer(end)...)
	answer = append(answer, s.meansAnswer(end)...)
	answer = append(answer, flowNoiseAnswer(*run)...)
	if end.Comparison == nil || end.Limit == nil {
		if len(samples) == 1 {
			return answer
		}
		return append(answer, s.sinceAnswer(samples, func(q rates.Quantity) rates.Reading { return q.Run }, 3))
	}
	answer = append(answer, s.distanceAnswer(end)...)
	if run.Status == store.Finished {
		answer = append(answer, staticAnswer(end.Limit)...)
	}
	return answer
}

func (s *subject) riskAnswer(end rates.Sample) []string {
	when := fmt.Sprintf("After %s (t = %s)", count(end.Step, "step"), exact(end.T))
	if s.flow {
		when = "After flowing at ε = 0 to t = " + exact(end.T)
	}
	sentence := fmt.Sprintf("%s the network of %s has %s %s",
		when, count(end.Run.N, "particle"), s.risk().Name, solved(end.Risk, end.RiskSE))
	if end.State == nil || end.Comparison == nil {
		return []string{sentence + "."}
	}
	c := comparison{at: end, run: end.Risk, limit: end.State.Risk, gap: end.Comparison.RiskGap}
	c.err = rates.RiskGap().Noise(end)
	sentence += fmt.Sprintf(", and %s has %s: %s.", s.theLimit(), solved(c.limit, end.State.RiskError), c.verdict())
	return append([]string{sentence}, s.causeAnswer(c)...)
}

// mostInWords is how many means get a sentence. The figures have them all.
const mostInWords = 6

// meansAnswer states the final scores, and the experiment's own means.
func (s *subject) meansAnswer(end rates.Sample) []string {
	var answer []string
	for _, q := range s.asked(rates.Means([]rates.Sample{end})) {
		ofRun, ofLimit := q.Run(end), q.Limit(end)
		name := "The " + q.Name
		if q.Kind == rates.OwnMean {
			name = "The mean " + q.Name
		}
		network, limit := solved(ofRun, q.Sampling(end)), solved(ofLimit, q.Solver(end))
		switch {
		case math.IsNaN(ofLimit):
			answer = append(answer, fmt.Sprintf("%s is %s.", name, network))
		case math.IsNaN(ofRun):
			answer = append(answer, fmt.Sprintf("%s is %s.", name, limit))
		default:
			answer = append(answer, fmt.Sprintf("%s is %s, and %s has %s.", name, network, s.theLimit(), limit))
		}
	}
	return answer[:min(len(answer), mostInWords)]
}

// asked keeps the quantities that only this experiment has, under their full names.
func (s *subject) asked(means []rates.Quantity) []rates.Quantity {
	return each(only(means, func(q rates.Quantity) bool { return q.Kind != rates.StandardMean }), s.quantity)
}

// sinceAnswer says where a run, or a limit, has come from.
func (s *subject) sinceAnswer(samples []rates.Sample, side func(rates.Quantity) rates.Reading, digits int) string {
	first, end := samples[0], last(samples)
	write := func(q rates.Quantity, at rates.Sample) string { return figure.Digits(side(q)(at), digits) }
	start := fmt.Sprintf("t = %s, when the %s was %s", exact(first.T), s.risk().Name, write(s.risk(), first))
	for _, q := range rates.Means(samples) {
		if q.Kind == rates.StandardMean && write(q, first) != write(q, end) {
			return fmt.Sprintf("Since %s, %s has gone from %s to %s.", start, q.Name, write(q, first), write(q, end))
		}
	}
	return "It began at " + start + "."
}

func (s *subject) distanceAnswer(end rates.Sample) []string {
	var answer []string
	for _, d := range withKeys(s.distances(rates.Distances([]rates.Sample{end})), leadingKeys...) {
		var sentence string
		switch d.Key {
		case rates.CouplingKey:
			sentence = s.couplingAnswer(end)
		case rates.FunctionKey:
			sentence = fmt.Sprintf("The function distance, the root mean square gap between the two predictions, is "+
				"%s.",
				solved(d.Value(end), d.Sampling(end)))
		case rates.NormKey:
			sentence = s.lawAnswer(d, end)
		default:
			continue
		}
		if d.Lost(end) {
			const lost = "The %s is inconclusive: %s is within %d times %s, %s. To resolve it, %s."
			value, noise := figure.Digits(d.Value(end), 2), figure.Digits(d.Noise(end), 2)
			sentence = fmt.Sprintf(lost, d.Name, value, rates.Resolved, d.Cause(end), noise, d.Remedy(end))
		}
		answer = append(answer, sentence)
	}
	return append(answer, termsAnswer(end)...)
}

func (s *subject) mirrored() bool { return s.settings["init.mirror"] == "true" }

func (s *subject) lawAnswer(d rates.Distance, end rates.Sample) string {
	sentence := fmt.Sprintf("The law of ‖w‖ lies at W₂ = %s from that of %s", num(d.Value(end)), s.theLimit())
	if d.Floor == nil || !(d.Floor(end) > 0) {
		return sentence + "."
	}
	draws := count(end.Run.N, "independent draw")
	if s.mirrored() {
		draws = count(end.Run.N/2, "mirrored pair")
	}
	return sentence + fmt.Sprintf(", %s times the %s that %s from the limit would give.",
		ratio(d.Value(end)/d.Floor(end)), num(d.Floor(end)), draws)
}

func (s *subject) couplingAnswer(end rates.Sample) string {
	c, among := end.Comparison.Coupling, ""
	if c.Particles < end.Run.N {
		among = fmt.Sprintf(" of the first %d", c.Particles)
	}
	return fmt.Sprintf("A particle lies on average %s from its tracer, which starts at the same point and follows %s; "+
		"the farthest%s lies %s away.", num(c.Mean), s.theLimit(), among, num(c.Max))
}

// flowNoiseAnswer says so if a population flow had too few samples.
func flowNoiseAnswer(runs ...store.Run) []string {
	noise := 0.0
	for _, run := range runs {
		for _, o := range run.Observations {
			noise = max(noise, o.FlowNoise)
		}
	}
	if noise == 0 {
		return nil
	}
	const noisy = "The population flow is not good to a tenth: even on the most samples, their noise is %s times the " +
		"finite-N term, which therefore reads up to %s times too high. Fewer particles may get the exact drift."
	return []string{fmt.Sprintf(noisy, figure.Digits(noise, 2), figure.Digits(math.Hypot(1, noise), 3))}
}

func termsAnswer(end rates.Sample) []string {
	t, epsilon := end.Comparison.Terms, end.Run.Epsilon
	if t == nil || epsilon == 0 {
		return nil
	}
	return []string{fmt.Sprintf(
		"Taken apart, sample noise gives %s = %s √ε, the time step %s = %s ε, and finite N %s = %s/√N.",
		num(t.Noise), num(t.Noise/math.Sqrt(epsilon)), num(t.TimeStep), num(t.TimeStep/epsilon),
		num(t.Particles), num(t.Particles*math.Sqrt(float64(end.Run.N))))}
}

func staticAnswer(limit *store.Limit) []string {
	if limit.LeastRisk == nil {
		return nil
	}
	end := last(limit.States)
	excess := figure.Digits(max(end.Risk-*limit.LeastRisk, 0), 2) + " above it"
	if end.Risk-*limit.LeastRisk < sure*end.RiskError {
		excess = "within its own error of that"
	}
	least := figure.Digits(*limit.LeastRisk, 5)
	return []string{fmt.Sprintf("The least risk over all laws is %s, and the limit ends %s.", least, excess)}
}
