package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

// singleAnswer describes one run at its last observed time, or one limit that has no run.
func (s *subject) singleAnswer(c *rates.Cell) []string {
	samples := only(c.Samples, trained)
	if len(samples) == 0 {
		ofLimit := func(q rates.Quantity, at rates.Sample) (float64, float64) { return q.Limit(at), q.Solver(at) }
		return slices.Concat([]string{capital(s.limitsEnd(c))}, s.meansAnswer(last(c.Samples)),
			s.sinceAnswer(c.Samples, ofLimit), staticAnswer(c))
	}
	end := last(samples)
	answer := append(s.riskAnswer(c, len(samples)-1), s.meansAnswer(end)...)
	if !comparedAt(c, len(samples)-1) {
		ofRun := func(q rates.Quantity, at rates.Sample) (float64, float64) { return q.Run(at), runError(q, at) }
		return append(answer, s.sinceAnswer(samples, ofRun)...)
	}
	answer = append(answer, s.distanceAnswer(end)...)
	if end.Run.Status == store.Finished {
		answer = append(answer, staticAnswer(c)...)
	}
	return answer
}

// riskAnswer states a run's risk at its i-th observed time, and compares it with the limit's.
func (s *subject) riskAnswer(cell *rates.Cell, i int) []string {
	risk, at := s.risk(), cell.Samples[i]
	when := fmt.Sprintf("After %s (t = %s)", count(at.Step, "step"), exact(at.T))
	if s.flow {
		when = "After flowing at ε = 0 to t = " + exact(at.T)
	}
	sentence := fmt.Sprintf("%s the network of %s has %s %s",
		when, count(at.Run.N, "particle"), risk.Symbol, measured(risk.Run(at), runError(risk, at)))
	if !comparedAt(cell, i) {
		return []string{sentence + "."}
	}
	limit := measured(risk.Limit(at), risk.Solver(at))
	sentence = fmt.Sprintf("%s, and %s has %s.", sentence, s.theLimit(), limit)
	return append([]string{sentence}, s.verdictAnswer([]*rates.Cell{cell})...)
}

// meansAnswer states the final scores, and the experiment's own means.
func (s *subject) meansAnswer(end rates.Sample) []string {
	var answer []string
	for _, q := range s.asked(rates.Means([]rates.Sample{end})) {
		ofRun, ofLimit := q.Run(end), q.Limit(end)
		name := "The " + q.Symbol
		if q.Kind == observe.OwnMean {
			name = "The mean " + q.Symbol
		}
		network, limit := measured(ofRun, runError(q, end)), limitValue(q, end, ofLimit, q.Solver(end))
		switch {
		case math.IsNaN(ofLimit):
			answer = append(answer, fmt.Sprintf("%s is %s.", name, network))
		case math.IsNaN(ofRun):
			answer = append(answer, fmt.Sprintf("%s is %s.", name, limit))
		default:
			answer = append(answer, fmt.Sprintf("%s is %s, and %s has %s.", name, network, s.theLimit(), limit))
		}
	}
	return answer[:min(len(answer), mostMeans)]
}

// sinceAnswer says where a run, or a limit, has come from.
func (s *subject) sinceAnswer(
	samples []rates.Sample, read func(rates.Quantity, rates.Sample) (value, err float64),
) []string {
	if len(samples) < 2 {
		return nil
	}
	first, end := samples[0], last(samples)
	write := func(q rates.Quantity, at rates.Sample) string { return measured(read(q, at)) }
	start := fmt.Sprintf("t = %s, when the %s was %s", exact(first.T), s.risk().Symbol, write(s.risk(), first))
	for _, q := range rates.Means(samples) {
		from, fromError := read(q, first)
		to, toError := read(q, end)
		if q.Kind == observe.StandardMean && math.Abs(to-from) > fromError+toError && write(q, first) != write(q, end) {
			const since = "Since %s, %s has gone from %s to %s."
			return []string{fmt.Sprintf(since, start, q.Symbol, write(q, first), write(q, end))}
		}
	}
	return []string{"It began at " + start + "."}
}

// distanceAnswer states each main distance of one run.
func (s *subject) distanceAnswer(end rates.Sample) []string {
	var answer []string
	for _, d := range mainDistances(s.distances(rates.Distances([]rates.Sample{end}))) {
		value := distanceAt(d, end)
		sentence := fmt.Sprintf("The %s is %s.", d.Symbol, value)
		switch d.Name {
		case observe.Coupling:
			sentence = s.couplingAnswer(end)
		case observe.FunctionDistance:
			sentence = "The function distance, the root mean square gap between the two predictions, is " + value + "."
		case observe.NormW2:
			sentence = s.lawAnswer(d, end)
		case observe.SlicedW2:
			continue // it would say much the same as the law of ‖w‖
		}
		if d.Lost(end) {
			sentence = fmt.Sprintf("The %s is inconclusive: at %s, it is lost in %s.", d.Symbol, value, d.Cause(end))
		}
		answer = append(answer, sentence)
	}
	return append(answer, termsAnswer(end)...)
}

func (s *subject) lawAnswer(d rates.Quantity, end rates.Sample) string {
	sentence := fmt.Sprintf("The law of ‖w‖ lies at W₂ = %s from that of %s", distanceAt(d, end), s.theLimit())
	if !(d.Floor(end) > 0) {
		return sentence + "."
	}
	draws := count(end.Run.N, "independent draw")
	if s.mirrored {
		draws = count(end.Run.N/2, "mirrored pair")
	}
	return sentence + fmt.Sprintf("; %s from the limit would give about %s.", draws, figure.Digits(d.Floor(end), 2))
}

func (s *subject) couplingAnswer(end rates.Sample) string {
	mean, among := distanceAt(rates.Named(observe.Coupling), end), ""
	// The solver estimates the error of a typical tracer, and not of the farthest.
	largest := figure.Digits(end.Records.Value(observe.CouplingMax), 2)
	if end.Traced < end.Run.N {
		among = fmt.Sprintf(" of the first %d", end.Traced)
	}
	return fmt.Sprintf("A particle lies on average %s from its tracer, which starts at the same point and follows %s; "+
		"the farthest%s lies about %s away.", mean, s.theLimit(), among, largest)
}

func termsAnswer(end rates.Sample) []string {
	if !end.Records.Has(observe.CouplingNoise) || end.Run.Epsilon == 0 {
		return nil
	}
	noise := "sample noise gives"
	if rates.SizesOf(end.Run)[measure.SampleNoise] == 0 {
		noise = "taking the rows in turn gives"
	}
	term := func(name string) string { return distanceAt(rates.Named(name), end) }
	return []string{fmt.Sprintf("Of the coupling, %s %s, the time step %s, and finite N %s.",
		noise, term(observe.CouplingNoise), term(observe.CouplingTimeStep), term(observe.CouplingParticles))}
}

// staticAnswer says how far the limit ends above the least risk that any law can have, if that is known.
func staticAnswer(c *rates.Cell) []string {
	least, end := leastRisk(c), last(c.Samples)
	above := rates.Risk().Limit(end) - least
	if !present(above) {
		return nil
	}
	err, side := math.Hypot(rates.Risk().Solver(end), leastError(c)), " above it"
	if above < 0 {
		side = " below it"
	}
	excess := figure.Measured(math.Abs(above), err, 2) + side
	if math.Abs(above) <= max(significant*err, negligible) {
		excess = "within " + figure.Digits(math.Abs(above)+significant*err, 2) + " of that"
	}
	const sentence = "The least risk over all laws is %s, and the limit ends %s."
	return []string{fmt.Sprintf(sentence, measured(least, leastError(c)), excess)}
}
