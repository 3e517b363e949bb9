package particles

import (
	"io"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/internal/pages"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// part is some slabs of a shard, with all that one thread needs to step them.
type part struct {
	model             layout.Layout
	span              Span
	slabTiles         []int // the first tile of each slab, and the end, counted within the part
	record            record
	zTile, slopesTile int // floats for each tile
	keptTile          int // the same for kept z, which is followed by its gates
	findsZ            bool
	group             int  // tiles that go through a plan together
	features          Span // those of 1, x1 … xd that matter
	trained           Span
	layout.Policy

	kernels  *kernel.Set
	gates    *kernel.Gates    // if the model is gated
	overlaps *kernel.Overlaps // if it feeds back
	unit     kernel.Unit
	schedule sgd.Schedule
	training *samples.Stream
	heldOut  *samples.Stream

	state    []float32 // a record for each tile, as of step closed
	spare    []float32 // the same, at the end of a window that was tried
	z        []float32 // for each tile, ⟨w,x⟩ of the open block
	slopes   []float32 // and its history
	releases []func()

	ledger
	blocks, unused []*block
	plan           plan
	work           workspace

	_      [64]byte // another core reads the answer
	out    Outcome
	counts []uint32 // the overlaps, if the try counted them
	err    error
	_      [64]byte
}

func newPart(m layout.Layout, slabs Span, step int64, kernels *kernel.Set, policy layout.Policy) *part {
	p := &part{
		model: m, span: m.SlabSpan(slabs.From, slabs.To), record: recordOf(m),
		findsZ: m.FindsZ(), group: m.GroupTiles(), trained: m.TrainedFeatures(), Policy: policy,
		kernels: kernels, ledger: ledger{closed: step},
	}
	for slab := slabs.From; slab <= slabs.To; slab++ {
		p.slabTiles = append(p.slabTiles, m.SlabTile(slab)-p.span.From/tileSize)
	}
	z, slopes := m.BlockBuffers()
	p.zTile, p.slopesTile, p.keptTile = z*tileSize, slopes*tileSize, z*tileSize
	if m.Gated() {
		p.gates = &kernels.Gates
		p.slopesTile = p.gates.Rows(m.BlockRows()) * tileSize
		p.keptTile += p.slopesTile
	}
	if feedsBack(m) {
		p.overlaps = p.gates.NewOverlaps(m.BlockRows())
	}
	p.work = p.newWorkspace()
	return p
}

func (p *part) openStreams() (err error) {
	m := p.model
	if p.unit, err = tabulate.Activation(m.Activation); err != nil {
		return err
	}
	if p.schedule, err = m.Sizes(); err != nil {
		return err
	}
	if p.training, err = m.Samples(samples.Training); err != nil {
		return err
	}
	p.heldOut, err = m.Samples(samples.HeldOut)
	return err
}

// open takes the part's memory and streams, and draws its particles if asked to.
func (p *part) open(draw bool) (err error) {
	if err = p.openStreams(); err != nil {
		return err
	}
	if p.state, err = p.allocate(p.record.size); err != nil {
		return err
	}
	if p.KeepsZ {
		if p.z, err = p.allocate(p.keptTile); err != nil {
			return err
		}
		if p.gates != nil {
			p.slopes = p.z[p.zTile:]
		} else if p.slopes, err = p.allocate(p.slopesTile); err != nil {
			return err
		}
	}
	if p.KeepsTries {
		if p.spare, err = p.allocate(p.record.size); err != nil {
			return err
		}
	}
	// Pages cost nothing until they are written. Those that a run is sure to use are taken now.
	clear(p.z)
	if draw {
		for index := range p.tiles() {
			t, span := p.tile(index)
			t.start(p.model, span)
			clearPadding(t.high, span.Len())
			clearPadding(t.low, span.Len())
		}
		p.inspect()
	}
	return nil
}

func (p *part) read(state io.Reader) error {
	row := make([]byte, p.model.StateSize())
	for i := range p.span.Len() {
		if _, err := io.ReadFull(state, row); err != nil {
			return err
		}
		t := p.record.tile(p.state, i/tileSize)
		for column := range p.model.Width() {
			at := column*tileSize + i%tileSize
			t.high[at], t.low[at] = getValue(row[column*valueBytes:])
		}
	}
	p.inspect()
	return nil
}

// inspect marks the padding, and leaves out a bias that is 0 for good.
func (p *part) inspect() {
	p.features = Span{From: 1, To: p.model.Data.Dim + 1}
	for index := range p.tiles() {
		t, span := p.tile(index)
		if p.model.Train.B || !allZero(t.high[ColumnB*tileSize:][:tileSize]) {
			p.features.From = 0
		}
		for lane := range min(p.record.high, span.Len()) {
			p.state[index*p.record.size+lane] = 1
		}
	}
}

func allZero[T float32 | float64](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != 0 })
}

func (p *part) slabs() int { return len(p.slabTiles) - 1 }
func (p *part) tiles() int { return p.slabTiles[p.slabs()] }

// tile returns a tile of the part, and the particles in it.
func (p *part) tile(index int) (tile, Span) {
	return p.record.tile(p.state, index), p.model.TileSpan(p.span.From/tileSize + index)
}

func (p *part) allocate(floatsPerTile int) ([]float32, error) {
	floats, release, err := pages.Map(p.tiles() * floatsPerTile)
	if err == nil {
		p.releases = append(p.releases, release)
	}
	return floats, err
}

func (p *part) release() {
	for _, release := range p.releases {
		release()
	}
	p.releases = nil
}

func (p *part) answer(c call) {
	var err error
	if p.counts != nil { // a needless write would cost the other core its copy
		p.counts = nil
	}
	if c.heldOut.Len() > 0 {
		err = p.evaluate(c.ctx, c.heldOut)
	} else {
		err = p.exchange(c.ctx, c.commit, c.guess)
	}
	if err != nil {
		p.err = err
	}
}
