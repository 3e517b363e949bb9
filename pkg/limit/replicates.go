package limit

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// This file has what the user's means over particles and over the data share. Both are averaged over independent
// quasi-random samples, called replicates, whose scatter gives the sampling error.

// ofReplicates returns the mean of the replicates' means. Its error is that of sampling.
func ofReplicates(means []float64) Estimate {
	if len(means) == 1 {
		return Estimate{Value: means[0]}
	}
	mean, deviation := stat.MeanStdDev(means, nil)
	return Estimate{mean, policy.RandomMargin * deviation / math.Sqrt(float64(len(means)))}
}

// unseen is the least error of a mean with a kink or a step over so many points. All of them may lie on one side of
// it, or all replicates may have as many on each side, and their scatter then shows nothing.
func unseen(mean float64, points int) float64 {
	return policy.UnseenPoints * max(1, math.Abs(mean)) / float64(points)
}

// shift returns how much a function changes when one of its variables is off by a step, averaged over the two signs.
// A step that leaves the function's domain does not count.
func shift(f func([]float64) float64, variables []float64, variable int, step float64) (change float64) {
	at, value := variables[variable], f(variables)
	for _, moved := range [2]float64{at - step, at + step} {
		variables[variable] = moved
		if difference := math.Abs(f(variables) - value); difference < math.Inf(1) {
			change += difference / 2
		}
	}
	variables[variable] = at
	return change
}
