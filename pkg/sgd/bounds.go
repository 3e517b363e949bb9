package sgd

import "math"

// The bounds are for an f with an L-Lipschitz gradient (L is its smoothness) and infimum f*,
// and an unbiased gradient estimate g with E‖g − ∇f‖² ≤ σ².

// DescentBound is the least that one step of gradient descent lowers f: γ(1 − γL/2)‖∇f‖².
// It is negative, and promises no descent, for γ > 2/L.
func DescentBound(smoothness, step, gradientNorm float64) float64 {
	return step * (1 - step*smoothness/2) * gradientNorm * gradientNorm
}

// ConvexBound is the most that f(xₜ) − f* can be after t steps of gradient descent on a convex f
// with γ ≤ 1/L: ‖x₀−x*‖²/(2γt).
func ConvexBound(distance, step float64, steps int64) float64 {
	return distance * distance / (2 * step * float64(steps))
}

// AverageBound is the most that the mean of E‖∇f(xₜ)‖² over t ≤ T can be under the [Tuned] step:
// 2LΔ/T + (2Δ/α + Lα)σ/√T, where the gap Δ is f(x₁) − f*. It also bounds E‖∇f‖² after [Optimizer.RunRandom].
func AverageBound(smoothness, sigma, alpha, gap float64, steps int64) float64 {
	t := float64(steps)
	return 2*smoothness*gap/t + (2*gap/alpha+smoothness*alpha)*sigma/math.Sqrt(t)
}

// BatchVariance is the variance of the mean of m distinct terms out of n, over that of one term: (n−m)/(m(n−1)).
func BatchVariance(terms, batch int) float64 {
	if batch == terms {
		return 0
	}
	return float64(terms-batch) / (float64(batch) * float64(terms-1))
}
