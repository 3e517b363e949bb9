package samples

import "github.com/meanfield/meanfield/internal/kernel"

// Gaussian has standard normal x and y = Target(x) + Noise·g.
const Gaussian Kind = "gaussian"

type gaussian struct{ labelled }

func newGaussian(law Law) Distribution { return gaussian{newLabelled(law)} }

func (g gaussian) Symmetry() Symmetry    { return g.unreadRotations() }
func (gaussian) Components() []Component { return []Component{{}} }
func (gaussian) Independent() bool       { return true }

func (g gaussian) sampler(kernel.Source) sampler { return g.samplerOf(func([]float32) {}) }
