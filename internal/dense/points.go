package dense

import (
	"math"
	"sync"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// shortChunk is how many points are taken at once for one output. Their values and slopes on a tile fit the first
// cache.
const shortChunk = 8 * kernel.PanelRows

// Points is a set of inputs x, laid out for the kernels. It is safe for concurrent use.
type Points struct {
	count  int
	x      []float64    // as given, for the Plain loops
	layout model.Layout // of a particle
	inputs int          // of each point: a 1 for the bias, and then x
	chunk  int          // with several outputs it is a tile, so that the points can lie in the lanes
	// byInput holds, for each chunk, each input of all its points.
	byInput []float32
	// byPoint returns the inputs of each point in turn. Only gradients need that.
	byPoint func() []float32
}

// NewPoints takes points that lie one after another, for particles of a layout. They must not change while it is used.
func NewPoints(x []float64, layout model.Layout) *Points {
	dim, chunk := layout.W.Len(), shortChunk
	if layout.A.Len() > 1 {
		chunk = kernel.Tile
	}
	p := &Points{count: len(x) / dim, x: x, inputs: dim + 1, layout: layout, chunk: chunk}
	p.byInput = make([]float32, p.chunks()*chunk*p.inputs)
	for k := range p.count {
		point := p.byInput[p.place(k):]
		point[0] = 1
		for j, value := range x[k*dim:][:dim] {
			point[(j+1)*chunk] = flush(value)
		}
	}
	p.byPoint = sync.OnceValue(p.transpose)
	return p
}

// Len is the number of points.
func (p *Points) Len() int { return p.count }

func (p *Points) outputs() int { return p.layout.A.Len() }

func (p *Points) transpose() []float32 {
	byPoint := make([]float32, p.count*p.inputs)
	for k := range p.count {
		point := p.byInput[p.place(k):]
		for j := range p.inputs {
			byPoint[k*p.inputs+j] = point[j*p.chunk]
		}
	}
	return byPoint
}

// place is where a point's first input lies in byInput.
func (p *Points) place(k int) int { return k/p.chunk*p.chunk*p.inputs + k%p.chunk }

func (p *Points) chunks() int { return (p.count + p.chunk - 1) / p.chunk }

// flush rounds to float32, and to 0 a number so small that a product of two would be subnormal, and slow.
func flush(value float64) float32 {
	const tiny = 0x1p-63
	if math.Abs(value) < tiny { // one test, so that the sign does not upset the branch predictor
		return 0
	}
	return float32(value)
}
