package cpu

import (
	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/commitlog"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
	"github.com/meanfield/meanfield/pkg/model"
)

// region names an array that has a fixed number of floats for each tile.
type region uint8

const (
	stateRegion   region = iota // the particles, at the commit log's Step
	historyRegion               // a·σ′ and σ at each sample of the current block
	valuesRegion                // those σ, if the layout Walks; the historyRegion then lacks them
	zRegion                     // ⟨w,x⟩ + b for that block
	spareRegion                 // the particles at the end of a window that was tried
	regions
)

// part is some slabs of a shard, with all that one thread needs to step them.
type part struct {
	model        layout.Layout
	span         span
	firstSlab    int
	slabTiles    []int // the first tile of each slab, and the end, counted within the part
	record       layout.Record
	rows         model.Layout // of a tile's parameters
	outputs      int
	summed       buffers // what a try adds to its buffers, so that its sums can be found
	mode         kernel.Mode
	running      int // floats before a tile's history
	sampleBytes  int // of that history
	fusesProduct bool
	walks        bool
	walkForm     kernel.Form
	group        int  // tiles that go through a plan together
	features     span // those of 1, x1 … xd that matter
	policy       layout.Policy

	kernels *kernel.Set
	packed  *kernel.Packed // if the layout PacksSlopes
	builder *block.Builder

	memory   [regions][]float32
	floats   [regions]int // for each tile
	releases []func()

	log            *commitlog.Log
	kept           buffers        // how much there is of the history that the log has recorded
	blocks, unused []*block.Block // the first is the current one
	plan           plan
	work           workspace
	forecaster     forecaster

	_   [cacheLine]byte // another core reads the answer
	out engine.Outcome
	err error
	_   [cacheLine]byte
}

func newPart(m layout.Layout, slabs span, step int64, kernels *kernel.Set, policy layout.Policy) *part {
	p := &part{
		model: m, span: m.SlabSpan(slabs.From, slabs.To), firstSlab: slabs.From, record: m.Record(), mode: m.Mode(),
		fusesProduct: m.FusesProduct(), group: m.GroupTiles(), policy: policy, kernels: kernels,
		log: commitlog.New(m, step), walks: m.Walks(), rows: m.Layout(), outputs: m.Outputs(),
	}
	if p.outputs > 1 {
		p.summed = slabHistory
	}
	for slab := slabs.From; slab <= slabs.To; slab++ {
		p.slabTiles = append(p.slabTiles, m.SlabTile(slab)-p.span.From/tileSize)
		p.forecaster.present = p.forecaster.present || (slab < slabs.To && m.InPilot(slab))
	}
	p.running, p.sampleBytes = m.RunningRows()*tileSize, p.mode.HistoryRows()*kernel.RowBytes
	z, history := m.BlockBuffers()
	if m.PacksSlopes() {
		p.packed = &kernels.Packed
		history = p.packed.Rows(m.BlockSamples())
	}
	values := 0
	if p.walks {
		values, p.sampleBytes = m.BlockSamples(), kernel.RowBytes
	}
	p.floats = [regions]int{
		stateRegion: p.record.Size, spareRegion: p.record.Size,
		zRegion: z * tileSize, historyRegion: (history - values) * tileSize, valuesRegion: values * tileSize,
	}
	p.work = p.newWorkspace()
	return p
}

// open takes the part's memory and streams, and draws its particles if asked to.
// Large regions cost nothing until they are written.
func (p *part) open(draw bool) (err error) {
	p.builder, err = block.NewBuilder(p.model, p.kernels)
	if err != nil {
		return err
	}
	p.walkForm = p.builder.Unit.WalkForm()
	wanted := [regions]bool{
		stateRegion: true, zRegion: p.policy.KeepsZ, spareRegion: p.policy.KeepsTries,
		historyRegion: p.policy.KeepsZ && p.model.TriesLeaveHistory(), valuesRegion: p.policy.KeepsZ && p.walks,
	}
	for r := range regions {
		if !wanted[r] {
			continue
		}
		floats, release, err := pages.Map(p.tiles() * p.floats[r])
		if err != nil {
			return err
		}
		p.memory[r], p.releases = floats, append(p.releases, release)
	}
	if draw {
		for index := range p.tiles() {
			t, particles := p.tile(index)
			t.start(p.model.Model, particles)
		}
		p.inspect()
	}
	return nil
}

func (p *part) read(start engine.Start) error {
	for chunk := range p.span.Chunks(p.model.Width()) {
		state, err := start.StateOf(p.model.Model, chunk)
		if err != nil {
			return err
		}
		for i := chunk.From - p.span.From; len(state) > 0; i++ {
			t := tileAt(p.record, p.memory[stateRegion], i/tileSize)
			for at := i % tileSize; at < len(t.high); at += tileSize {
				t.high[at], t.low[at] = engine.GetValue(state)
				state = state[engine.ValueBytes:]
			}
		}
	}
	p.inspect()
	return nil
}

// inspect marks the lanes that hold particles and not padding. It also drops the bias from the features if it is 0 and
// untrained.
func (p *part) inspect() {
	p.features = span{From: 1, To: p.model.Data.Dim + 1}
	for index := range p.tiles() {
		t, particles := p.tile(index)
		if p.model.Train.B || !engine.AllZero(t.high[p.rows.B.From*tileSize:][:tileSize]) {
			p.features.From = 0
		}
		for lane := range min(p.record.High, particles.Len()) {
			p.memory[stateRegion][index*p.record.Size+lane] = 1
		}
	}
}

func (p *part) slabs() int { return len(p.slabTiles) - 1 }
func (p *part) tiles() int { return p.slabTiles[p.slabs()] }

// slab returns the tiles of one of the part's slabs.
func (p *part) slab(index int) span { return span{From: p.slabTiles[index], To: p.slabTiles[index+1]} }

// tile returns a tile of the part, and the particles in it.
func (p *part) tile(index int) (tile, span) {
	return tileAt(p.record, p.memory[stateRegion], index), p.model.TileSpan(p.span.From/tileSize + index)
}

func (p *part) release() {
	for _, release := range p.releases {
		release()
	}
	p.releases = nil
}

// prepare sees that the blocks reach a step.
func (p *part) prepare(to int64) error {
	from := p.log.Step()
	if ready := len(p.blocks); ready > 0 {
		from = p.blocks[ready-1].To
	}
	for from < to {
		b := p.newBlock()
		if err := p.builder.Training(b, from, p.model.BlockEnd(from)); err != nil {
			return err
		}
		p.blocks, from = append(p.blocks, b), b.To
	}
	return nil
}

func (p *part) newBlock() *block.Block {
	last := len(p.unused) - 1
	if last < 0 {
		return new(block.Block)
	}
	b := p.unused[last]
	p.unused = p.unused[:last]
	return b
}

func (p *part) answer(c *call) {
	var err error
	if len(p.out.Feedback) > 0 { // a needless write would evict the line from the other core's cache
		p.out.Feedback = nil
	}
	if c.heldOut.Len() > 0 {
		err = p.evaluate(c.ctx, c.heldOut)
	} else {
		err = p.exchange(c)
	}
	if err != nil {
		p.err = err
	}
}

// expect clears the answer, and sizes it for so many sums.
func (p *part) expect(sums int) {
	if len(p.out.Sums) != sums { // likewise: write only if it differs
		p.out.Labels, p.out.Sums = engine.Resized(p.out.Labels, sums), engine.Resized(p.out.Sums, sums)
	}
	clear(p.out.Sums)
}
