package model

import "cmp"

// FlowTick is the unit in which a population flow counts time, since it takes no steps of its own. Its times keep six
// decimals.
const FlowTick = 1e-6

// Flows reports whether ε is 0, so that the particles follow their population flow and see no samples.
func (m *Model) Flows() bool { return m.Epsilon == 0 }

// StepTime is the time that one of Steps and Stops stands for: ε, or FlowTick in a flow.
func (m *Model) StepTime() float64 { return cmp.Or(m.Epsilon, FlowTick) }

// Stepped returns a copy whose ε is the StepTime. Engines refuse ε = 0, and with this copy one can hold the particles
// of a flow in order to observe them.
func (m *Model) Stepped() *Model {
	stepped := *m
	stepped.Epsilon = m.StepTime()
	return &stepped
}
