package sgd

import "math"

// Schedule gives the size of step k = 0, 1, ….
type Schedule interface {
	Size(k int64) float64
}

// Scaled is the mean-field schedule sₖ = ε·ξ((k+1)ε).
type Scaled struct {
	Epsilon float64
	Xi      func(t float64) float64
}

// Size implements Schedule.
func (s Scaled) Size(k int64) float64 { return s.Epsilon * s.Xi(float64(k+1)*s.Epsilon) }

// ClosedForm is a schedule whose formula is known, so that its sums over all steps are known too.
// The formulas count steps as t = k+1 = 1, 2, ….
type ClosedForm interface {
	Schedule
	// RobbinsMonro reports whether Σγₜ = ∞ and Σγₜ² < ∞, which makes ‖∇f‖ → 0 on almost every path.
	RobbinsMonro() bool
}

// Constant is the step size γₜ = γ.
type Constant float64

// Size implements Schedule.
func (c Constant) Size(int64) float64 { return float64(c) }

// RobbinsMonro implements ClosedForm: the squares of a constant never have a finite sum.
func (Constant) RobbinsMonro() bool { return false }

// Tuned is the constant step min(1/L, α/(σ√T)) for a run of T steps, for which [AverageBound] holds.
func Tuned(smoothness, sigma, alpha float64, steps int64) Constant {
	return Constant(min(1/smoothness, alpha/(sigma*math.Sqrt(float64(steps)))))
}

// Power is the schedule γₜ = α/tᵖ.
type Power struct{ Alpha, Exponent float64 }

// Size implements Schedule.
func (p Power) Size(k int64) float64 { return p.Alpha / math.Pow(float64(k+1), p.Exponent) }

// RobbinsMonro implements ClosedForm: the conditions hold for ½ < p ≤ 1.
func (p Power) RobbinsMonro() bool { return p.Alpha > 0 && p.Exponent > 0.5 && p.Exponent <= 1 }

// RootLog is the schedule γₜ = α/(√t·ln(t+1)^q). The usual one has q = 1.
type RootLog struct{ Alpha, LogExponent float64 }

// Size implements Schedule.
func (r RootLog) Size(k int64) float64 {
	t := float64(k + 1)
	return r.Alpha / (math.Sqrt(t) * math.Pow(math.Log(t+1), r.LogExponent))
}

// RobbinsMonro implements ClosedForm: the conditions hold for q > ½. So α/√(t·ln(t+1)), which is sometimes
// given as an example, just fails: its squares sum like ln ln t.
func (r RootLog) RobbinsMonro() bool { return r.Alpha > 0 && r.LogExponent > 0.5 }
