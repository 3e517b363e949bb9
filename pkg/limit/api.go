// Package limit solves the N → ∞, ε → 0 limit of mean-field SGD.
package limit

import (
	"context"
	"errors"

	"github.com/meanfield/meanfield/pkg/particles"
)

// DefaultTolerance is the error that a solver aims for unless told otherwise.
const DefaultTolerance = 1e-6

// Options tunes a solver. The zero value is the default.
type Options struct {
	Tolerance float64 // the error to aim for, relative to the larger of 1 and the quantity
	Effort    float64 // multiplies the work after which a solver stops refining; 0 means 1
	Threads   int     // 0 means all; results do not depend on it
}

// Point describes the limit at one time.
type Point struct {
	T, Risk                                   float64
	MeanNorm, MeanNorm2, MeanA, MeanB, MeanW1 float64
	RiskError, MeanError                      float64 // estimates of the solver's error; MeanError holds for all five means
}

// Axis is one coordinate of the reduced space.
type Axis struct {
	Key    string // for column names, such as "w1" or "norm_rest"
	Label  string // for readers, such as "‖w3…w8‖"
	Column int    // in a row of Solution.Projection
}

// Solution is the limit at the times that were asked for. It is safe for concurrent use.
type Solution struct {
	Solver     string // such as "reduced"
	Converged  bool   // every error estimate is within the tolerance
	Points     []Point
	Projection particles.Projection
	Axes       []Axis   // the columns of Projection in which particles differ: the reduced space
	LeastRisk  *float64 // the least risk over all laws, where it can be computed
}

// Cloud is a law in the reduced space, as weighted points.
type Cloud struct {
	Rows    []float64 // Projection.Width() numbers a point
	Weights []float64 // positive, with sum 1
	// NormError estimates W2 between the cloud's law of ‖w‖ and the limit's.
	NormError float64
}

var errPending = errors.New("limit: the solver is being written")

// Solve returns the limit at the given times, which must not decrease.
func Solve(ctx context.Context, m *particles.Model, times []float64, o Options) (*Solution, error) {
	return nil, errPending
}

// Key is equal for two calls of Solve that give the same Solution.
func Key(m *particles.Model, times []float64, o Options) string { return "" }

// Clouds returns the limit's law at each time. The first call computes it; do not change the result.
func (s *Solution) Clouds(ctx context.Context) ([]Cloud, error) { return nil, errPending }

// ErrNoTracers says that the temperature is positive, so that the limit has no tracers.
var ErrNoTracers = errors.New("tracers need temperature 0")

// Trace moves the given rows a, b, w1 … wd along the limit, and returns them at each time.
func (s *Solution) Trace(ctx context.Context, rows []float64) ([][]float64, error) {
	return nil, errPending
}

// Flow moves the given rows by the gradient flow of their own population risk, and returns them at each time.
func Flow(ctx context.Context, m *particles.Model, rows, times []float64, o Options) ([][]float64, error) {
	return nil, errPending
}

// Descend moves the given rows by gradient descent on their population risk, with the model's
// step sizes, and returns them after each of the given numbers of steps.
func Descend(ctx context.Context, m *particles.Model, rows []float64, steps []int64, o Options) ([][]float64, error) {
	return nil, errPending
}

// Risk is the population risk R of the network whose particles are the given rows.
func Risk(ctx context.Context, m *particles.Model, rows []float64) (float64, error) {
	return 0, errPending
}
