package sgd_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/meanfield/meanfield/pkg/sgd"
)

// Gradient descent on f(x) = (x − 3)², until x is within 10⁻⁶ of the minimum.
func Example() {
	gradient := sgd.GradientFunc(func(dst, x []float64) { dst[0] = 2 * (x[0] - 3) })
	run := sgd.New([]float64{0}, gradient, sgd.Constant(0.25))
	status := run.Run(context.Background(), 1000, func(x []float64) bool { return math.Abs(x[0]-3) < 1e-6 })
	fmt.Printf("%v at x = %.4f after %d steps\n", status, run.X[0], run.Steps)
	// Output: converged at x = 3.0000 after 22 steps
}

// Adam on the same function, with noisy gradients and a Robbins–Monro schedule.
func ExampleAdam() {
	exact := sgd.GradientFunc(func(dst, x []float64) { dst[0] = 2 * (x[0] - 3) })
	schedule := sgd.Power{Alpha: 1, Exponent: 0.75}
	run := sgd.New([]float64{0}, sgd.Noisy{Exact: exact, Sigma: 0.1, Rand: rand.New(rand.NewPCG(1, 2))}, schedule)
	run.Method = sgd.NewAdam(1)
	run.Run(context.Background(), 10_000, nil)
	fmt.Printf("x = %.1f, Robbins–Monro: %v\n", run.X[0], schedule.RobbinsMonro())
	// Output: x = 3.0, Robbins–Monro: true
}
