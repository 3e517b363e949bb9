package sgd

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
