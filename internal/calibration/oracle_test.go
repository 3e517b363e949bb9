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

// predictor is a network or a limit as a function of x.
type predictor func(x []float64) float64

// predictor is the function of some particles. Nil weights are equal.
func (s *setting) predictor(rows, weights []float64) predictor {
	if weights == nil {
		weights = slices.Repeat([]float64{float64(s.width()) / float64(len(rows))}, len(rows)/s.width())
	}
	return func(x []float64) (sum float64) {
		for i, weight := range weights {
			row := rows[i*s.width():][:s.width()]
			value, _ := s.unit.at(row[1] + floats.Dot(row[2:], x))
			sum += weight * row[0] * value
		}
		return s.alpha * sum
	}
}

// particleMeans averages over weighted particles.
func (s *setting) particleMeans(rows, weights []float64) map[string]float64 {
	means := map[string]float64{}
	sums := make([]float64, 7)
	for i, weight := range weights {
		row := rows[i*s.width():][:s.width()]
		norm2, above := floats.Dot(row[2:], row[2:]), (1+sign(row[2]-s.threshold))/2
		terms := []float64{row[0], row[1], row[2], norm2, math.Sqrt(norm2), math.Abs(row[2]), above}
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

// score adds the risk, the accuracy and the means over the data to some values, and returns the predictions. The
// accuracy is for labels of ±1.
func (s *setting) score(values map[string]float64, data []sample, f predictor) (predictions []float64) {
	risk, accuracy, fit, size := s.noise*s.noise, 0.0, 0.0, 0.0
	for _, p := range data {
		prediction := f(p.x)
		loss, _ := s.lossAt(p.y, prediction)
		risk += p.weight * loss
		accuracy += p.weight * (1 + p.y*sign(prediction)) / 2
		fit += p.weight * prediction * p.y
		size += p.weight * math.Abs(prediction)
		predictions = append(predictions, prediction)
	}
	values[observe.Risk], values["fit"], values["size"] = risk, fit, size
	if s.noise == 0 && !slices.ContainsFunc(data, func(p sample) bool { return math.Abs(p.y) != 1 }) {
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
			square += data[k].weight * (prediction - ofLimit[k]) * (prediction - ofLimit[k])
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
