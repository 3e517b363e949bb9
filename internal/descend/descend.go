// Package descend measures gradient descent and SGD against their convergence theorems,
// on objectives whose constants are known exactly.
//
// Each study is a struct of its constants, tagged as command-line flags. A verdict comes from the
// measurements alone; the hypotheses that the constants break are listed beside it.
package descend

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Study is one experiment.
type Study interface {
	// Help gives an example command.
	Help() string
	// Validate names the flags that are out of range.
	Validate() error
	Measure(ctx context.Context) (*Outcome, error)
}

func example(arguments string) string {
	return "Example:\n\n\tcoordinator descend " + arguments + " --out results"
}

// maxWork limits a study to some minutes: it counts coordinates moved, or terms summed.
const maxWork = 2e10

// within checks one flag. It refuses NaN too.
func within[T int64 | float64](flag string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return fmt.Errorf("--%s must be between %v and %v, not %v", flag, low, high, value)
}

func affordable(flags string, factors ...int64) error {
	work := 1.0
	for _, factor := range factors {
		work *= float64(factor)
	}
	if work > maxWork {
		return fmt.Errorf("%s is %.3g, above the limit of %g", flags, work, float64(maxWork))
	}
	return nil
}

// stream returns independent random numbers for each list of indices, whatever thread asks.
func stream(seed uint64, indices ...int) *rand.Rand {
	r := rand.New(rand.NewPCG(seed, 0))
	for _, i := range indices {
		r = rand.New(rand.NewPCG(r.Uint64(), r.Uint64()+uint64(i)))
	}
	return r
}

// logSpaced returns distinct counts from 1 to last, about perDecade in each decade.
func logSpaced(last int64, perDecade float64) []int64 {
	var counts []int64
	for i := 0.0; ; i++ {
		count := int64(math.Round(math.Pow(10, i/perDecade)))
		if count >= last {
			return append(slices.Compact(counts), last)
		}
		counts = append(counts, count)
	}
}

// raisedTo writes an exponent, unless it is 1.
func raisedTo(exponent float64) string {
	if exponent == 1 {
		return ""
	}
	return fmt.Sprintf("^%g", exponent)
}

func reals(counts []int64) []float64 {
	values := make([]float64, len(counts))
	for i, count := range counts {
		values[i] = float64(count)
	}
	return values
}
