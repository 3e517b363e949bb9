package calibration

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/observe"
)

// answers holds the true values at one time, by the names of the product's records.
type answers struct {
	limit, network map[string]float64
	// grain is the largest weight of a node. The mean of a step moves in such jumps, so runs often agree on it exactly.
	grain float64
}

// oracle finds the answers at each time, given the network's particles at those that it reached. Its cost is about
// proportional to work. It returns nil if it cannot finish.
type oracle func(s *setting, networks [][]float64, work float64, random *rand.Rand) []answers

// truth is an oracle's value with its own error.
type truth struct{ value, error float64 }

// truthOf takes the value of the finest of several runs of an oracle. Its error is the largest difference from another
// run. Two runs may agree by chance, so the error is at least a third of the largest at any time.
func truthOf(runs [][]answers, i int, read func(answers) float64) truth {
	finest := runs[len(runs)-1]
	value := read(finest[i])
	t := truth{value, 1e-12 * (1 + math.Abs(value))}
	for j := range finest {
		share := 1. / 3
		if j == i {
			share = 1
		}
		for _, run := range runs {
			t.error = max(t.error, share*math.Abs(read(finest[j])-read(run[j])))
		}
	}
	return t
}

// predictor is a network or a limit as a function of x. It gives a number for each output.
type predictor func(x []float64) []float64

func oneOutput(f func(x []float64) float64) predictor {
	return func(x []float64) []float64 { return []float64{f(x)} }
}

// split returns the parts of the i-th particle.
func (s *setting) split(rows []float64, i int) (a []float64, b float64, w []float64) {
	row := rows[i*s.width():][:s.width()]
	return row[:s.outputs], row[s.outputs], row[s.outputs+1:]
}

// predictor is the function of some particles. Nil weights are equal.
func (s *setting) predictor(rows, weights []float64) predictor {
	if weights == nil {
		weights = slices.Repeat([]float64{float64(s.width()) / float64(len(rows))}, len(rows)/s.width())
	}
	return func(x []float64) []float64 {
		sums := make([]float64, s.outputs)
		for i, weight := range weights {
			a, b, w := s.split(rows, i)
			value, _ := s.unit.at(b + floats.Dot(w, x))
			for c := range a {
				sums[c] += s.alpha * weight * a[c] * value
			}
		}
		return sums
	}
}

// particleMeans averages over weighted particles.
func (s *setting) particleMeans(rows, weights []float64) map[string]float64 {
	means := map[string]float64{}
	sums := make([]float64, 7)
	for i, weight := range weights {
		a, b, w := s.split(rows, i)
		norm2, above := floats.Dot(w, w), (1+sign(w[0]-s.threshold))/2
		terms := []float64{floats.Sum(a) / float64(len(a)), b, w[0], norm2, math.Sqrt(norm2), math.Abs(w[0]), above}
		floats.AddScaled(sums, weight, terms)
	}
	for j, name := range []string{"mean_a", "mean_b", "mean_w1", "mean_norm2", "mean_norm", "kink", "jump"} {
		means[name] = sums[j]
	}
	return means
}

// sign takes what is within rounding of 0 for a tie.
func sign(x float64) float64 {
	if math.Abs(x) < 1e-11 {
		return 0
	}
	return math.Copysign(1, x)
}

// accuracyOf is for a label of ±1, or a one-hot one.
func accuracyOf(labels, predictions []float64) float64 {
	if len(labels) == 1 {
		return (1 + labels[0]*sign(predictions[0])) / 2
	}
	var right, ties float64
	for c, prediction := range predictions {
		if sign(prediction-slices.Max(predictions)) == 0 {
			right, ties = right+labels[c], ties+1
		}
	}
	return right / ties
}

// score adds the risk, the accuracy and the means over the data to some values, and returns the predictions.
func (s *setting) score(values map[string]float64, data []sample, f predictor) (predictions [][]float64) {
	risk, accuracy, fit, size := s.noise*s.noise, 0.0, 0.0, 0.0
	for _, p := range data {
		prediction := f(p.x)
		loss, _ := s.lossOf(p.labels(), prediction)
		risk += p.weight * loss
		accuracy += p.weight * accuracyOf(p.labels(), prediction)
		fit += p.weight * prediction[0] * p.labels()[0]
		size += p.weight * math.Abs(prediction[s.outputs-1])
		predictions = append(predictions, prediction)
	}
	values[observe.Risk], values["fit"], values["size"] = risk, fit, size
	signs := !slices.ContainsFunc(data, func(p sample) bool { return math.Abs(p.y) != 1 })
	if s.classes || s.outputs == 1 && s.noise == 0 && signs {
		values[observe.Accuracy] = accuracy
	}
	return predictions
}

// answersOver completes the limit's means by what is a sum over the data, for it and for the network at time i.
func (s *setting) answersOver(
	data []sample, means map[string]float64, limit predictor, networks [][]float64, i int,
) answers {
	found := answers{limit: means, network: map[string]float64{}}
	ofLimit := s.score(found.limit, data, limit)
	if s.test != nil {
		onTest := map[string]float64{}
		s.score(onTest, s.test, limit)
		found.limit[observe.TestRisk] = onTest[observe.Risk]
		if accuracy, has := onTest[observe.Accuracy]; has {
			found.limit[observe.TestAccuracy] = accuracy
		}
	}
	if i < len(networks) {
		square := 0.0
		for k, prediction := range s.score(found.network, data, s.predictor(networks[i], nil)) {
			square += data[k].weight * math.Pow(floats.Distance(prediction, ofLimit[k], 2), 2)
		}
		found.compare(square)
	}
	return found
}

// compare adds the gap between the two risks, and the function distance whose square is given.
func (a answers) compare(square float64) {
	a.network[observe.RiskGap] = a.network[observe.Risk] - a.limit[observe.Risk]
	a.network[observe.FunctionDistance] = math.Sqrt(max(square, 0))
}
