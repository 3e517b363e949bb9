package layout

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// BlockSteps is the length of a block: the steps that are applied to w together, in one matrix product.
func (m Layout) BlockSteps() int64 { return m.blockSteps }

// ChosenBlocks is the model's Blocks, with nothing left to choose. A model that has them gets this layout again,
// whatever the costs are then taken to be.
func (m Layout) ChosenBlocks() model.Blocks {
	return model.Blocks{Steps: m.blockSteps, PilotStride: m.stride}
}

// longestBlock is the most samples in a block of several steps. Every engine takes every length up to it.
const longestBlock = 48

// blockLengths are the choices, in samples.
var blockLengths = []int{8, 12, 16, 24, 32, 36, 48}

// Beyond freeBlockBytes, a block's z and history may take only a share of what the particles do, since memory limits N.
const freeBlockBytes, blockShare = 2 << 30, 0.75

// withBestBlocks chooses the length of a block and the size of the pilot, unless the model gives them. A longer block
// moves w through memory less often, but has more history for each step, and needs a larger pilot or more tries.
func (m Layout) withBestBlocks() Layout {
	m.blockSteps, m.stride = 1, usualStride
	// A block is one step where the recurrence on z does not hold. Noise moves w out of the span of the samples.
	// The plain engine has no blocks either, and the recurrence on a sphere is for one output.
	if m.Temperature > 0 || m.unsupported != nil || (m.Sphere > 0 && m.Outputs() > 1) {
		return m
	}
	lengths := blockLengths
	if m.Sphere > 0 { // a single step need not track ‖w‖, and takes one try
		lengths = slices.Concat(lengths, []int{1})
	}
	if m.Blocks.Steps > 0 {
		lengths = []int{int(min(m.Blocks.Steps, int64(longestBlock/m.BatchSize()))) * m.BatchSize()}
	}
	best, least := m, math.Inf(1)
	for _, samples := range lengths {
		for _, stride := range pilotStrides {
			m.blockSteps, m.stride = int64(max(samples/m.BatchSize(), 1)), stride
			seconds := m.sampleSeconds()
			fits := samples == lengths[0] || m.BlockBytes(m.N) <= max(freeBlockBytes, blockShare*m.StateBytes(m.N))
			if seconds < least && fits && (stride <= usualStride || m.N/stride >= leastSparsePilot) {
				best, least = m, seconds
			}
		}
	}
	best.stride = cmp.Or(m.Blocks.PilotStride, best.stride)
	return best
}

// BlockSamples is the most samples in a block.
func (m Layout) BlockSamples() int { return int(m.blockSteps) * m.BatchSize() }

// HeldOutSamples is the length of a block of held-out samples.
func (m Layout) HeldOutSamples() int { return max(m.BlockSamples(), kernel.PanelRows) }

// SummedSamples is the most samples whose sums are found together, if there are several outputs.
const SummedSamples = longestBlock

// WindowSamples is the most samples that one exchange tries.
func (m Layout) WindowSamples() int {
	const most, mostFloats = 4096, 1 << 21 // of samples and effects, for each thread
	return max(min(most, mostFloats/(m.Width()+kernel.Tile)), m.BlockSamples())
}

// BlockEnd returns where the block that holds a step ends.
func (m Layout) BlockEnd(step int64) int64 {
	return min((step/m.blockSteps+1)*m.blockSteps, m.StopAfter(step))
}

// BoundaryFrom returns the first step, from the given one on, at which a block ends. An engine can be exported there.
func (m Layout) BoundaryFrom(step int64) int64 {
	if step <= 0 {
		return 0
	}
	return m.BlockEnd(step - 1)
}

// PacksSlopes says whether the history is one bit for each sample and particle: see kernel.Packed.
func (m Layout) PacksSlopes() bool { return m.ramp && m.Mode() == kernel.FixedA && m.Sphere == 0 }

// BlocksOnSphere says whether w is on a sphere and blocks have several steps, so that the recurrence must track ‖w‖.
func (m Layout) BlocksOnSphere() bool { return m.Sphere > 0 && m.blockSteps > 1 }

// SplitsBias says whether b and w are both trained, but by different rules. Otherwise b is one more weight.
func (m Layout) SplitsBias() bool {
	rates := m.GroupRates()
	return m.Train.B && m.Train.W && (m.Sphere > 0 || rates.B != rates.W)
}

// JointFeatures is the range of 1, x1 … xd whose weights b, w1 … wd are trained together.
func (m Layout) JointFeatures() model.Span {
	features := model.Span{From: 1, To: 1}
	if m.Train.B && !m.SplitsBias() {
		features.From = 0
	}
	if m.Train.W {
		features.To += m.Data.Dim
	}
	return features
}

// Mode is the kernel that runs a block's recurrence from any sample on.
func (m Layout) Mode() kernel.Mode {
	switch {
	case m.BlocksOnSphere():
		return kernel.OnSphere
	case m.Train.A || m.Outputs() > 1: // even a fixed a then gives each sample its own ⟨a,r⟩
		return kernel.MovingA
	}
	return kernel.FixedA
}

// Walks says whether the recurrence is a kernel.Walk, and not the Steps of the Mode.
func (m Layout) Walks() bool {
	return m.Mode() == kernel.MovingA && m.BatchSize() == 1 && m.Decay == 0 && m.blockSteps > 1 && m.Outputs() == 1
}

// TriesLeaveHistory says whether a try can leave a history that is of use later. With several outputs, that of a step
// has the step's own residuals in it, which a single step does not know when it is tried.
func (m Layout) TriesLeaveHistory() bool { return m.Outputs() == 1 || m.blockSteps > 1 }

// KeepsValuesOnly says whether the try of a whole block keeps only its values: see kernel.Update. That
// goes through w several times, so it does not pay for a large d, beside which the history is small anyway.
func (m Layout) KeepsValuesOnly() bool { return m.Walks() && m.hasUpdate && m.Data.Dim <= cachedDim }
