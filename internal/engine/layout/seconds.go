package layout

import "github.com/meanfield/meanfield/internal/kernel"

// Costs are seconds of one core, as measured on a Zen 5 with AVX-512. They choose among ways to compute, and feed
// estimates; no clock is ever read for them.
const (
	// MultiplyAddSeconds is one float32 multiply-add in the kernels.
	MultiplyAddSeconds = 1e-11
	// ThreadSeconds is the least work for which a thread saves more than it costs to call.
	ThreadSeconds = 1e-6

	sampleSeconds  = 1e-7  // to draw a sample and settle its residual, whatever N
	normalSeconds  = 7e-10 // to draw a normal and add it to a weight
	gateShare      = 0.35  // what a lookup costs, over the multiply-adds that it replaces
	straightOps    = 6     // operations in a piecewise linear or polynomial unit
	smoothExtraOps = 25    // and more in any other
)

// StepSeconds estimates the cost of a step of all particles.
func (m Layout) StepSeconds() float64 {
	tries := 2.0
	if m.HasPilot() {
		tries = 1.5 // more at large ε
	}
	seconds := float64(m.BatchSize()) * (m.lanes()*(m.ProductSeconds()+tries*m.TrySeconds()) + sampleSeconds)
	if m.Temperature > 0 {
		seconds += m.lanes() * float64(m.Width()) * normalSeconds
	}
	return seconds
}

// LookSeconds estimates the cost of predicting one held-out sample.
func (m Layout) LookSeconds() float64 {
	return m.lanes()*MultiplyAddSeconds*(float64(m.Data.Dim)+m.unitOps()) + sampleSeconds
}

// lanes counts the particles with their padding. Relating the samples to each other costs as much as one more tile.
func (m Layout) lanes() float64 { return float64(m.Tiles()+1) * kernel.Tile }

// ProductSeconds is what one particle spends on one sample in opening and closing blocks.
func (m Layout) ProductSeconds() float64 {
	closing := 1.0
	if m.Gated() {
		closing = gateShare
	}
	return MultiplyAddSeconds * (1 + closing) * float64(m.Data.Dim)
}

// TrySeconds is what one particle spends on one sample in one try, besides the matrix products.
func (m Layout) TrySeconds() float64 {
	history := 0.5 * float64(m.BlockSamples()-m.BatchSize()) * float64(m.Mode().LinkParts())
	if m.Gated() {
		history *= gateShare
	}
	return MultiplyAddSeconds * (m.unitOps() + history)
}

func (m Layout) unitOps() float64 {
	if m.smooth {
		return straightOps + smoothExtraOps
	}
	return straightOps
}

// StepWork is StepSeconds in multiply-adds.
func (m Layout) StepWork() float64 { return m.StepSeconds() / MultiplyAddSeconds }
