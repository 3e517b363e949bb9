package particles

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
	"github.com/meanfield/meanfield/pkg/particles/internal/pages"
	"github.com/meanfield/meanfield/pkg/particles/internal/team"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Options say how a shard computes. The zero value is the fastest choice.
type Options struct {
	Threads int    // at most GOMAXPROCS are used; they never change the bits
	Kernel  string // one of Kernels()
}

// Kernels lists the tiers that this CPU runs, best first. Tiers agree to rounding.
func Kernels() (names []string) {
	for _, set := range kernel.Tiers {
		names = append(names, set.Name)
	}
	return names
}

// Shard is an Engine that holds a span of the particles in this process's memory.
// After an Exchange that was cancelled, it can only be closed.
type Shard struct {
	model      *Model
	span       Span
	slabTiles  []int // the first tile of each slab, and the end, counted within the shard
	record     record
	blockSteps int64
	zTile      int // floats of z for each tile
	group      int
	features   Span // those of 1, x1 … xd that matter
	trained    Span

	kernels  *kernel.Set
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
	team           *team.Team
	threads        []*thread
}

var _ Engine = (*Shard)(nil)

// NewShard makes the particles of a span, which must be whole slabs. The model must not change
// while the shard is open.
func NewShard(m *Model, span Span, start Start, o Options) (*Shard, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if span.From < 0 || span.From >= span.To || span.To > m.N || m.SlabSpan(m.slabAt(span.From), m.slabAt(span.To)) != span {
		return nil, fmt.Errorf("particles %d to %d are not whole slabs", span.From, span.To)
	}
	if m.RestAfter(start.Step) != start.Step || (start.Step != 0 && start.State == nil) {
		return nil, fmt.Errorf("no shard can start at step %d", start.Step)
	}
	s := &Shard{
		model: m, span: span, record: m.record(), blockSteps: m.blockSteps(), trained: m.trainedFeatures(),
		zTile: m.heldOutRows() * tileSize, group: m.groupTiles(),
		unit: m.Activation.unit(), ledger: ledger{closed: start.Step},
	}
	for slab := m.slabAt(span.From); slab <= m.slabAt(span.To); slab++ {
		s.slabTiles = append(s.slabTiles, m.slabTile(slab)-span.From/tileSize)
	}
	if err := s.connect(o); err != nil {
		return nil, err
	}
	if err := s.load(start.State); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Shard) connect(o Options) (err error) {
	m := s.model
	if s.kernels, err = kernel.Named(o.Kernel); err != nil {
		return err
	}
	xi, err := m.Xi()
	if err != nil {
		return err
	}
	s.schedule = sgd.Scaled{Epsilon: m.Epsilon, Xi: xi}
	if s.training, err = samples.NewStream(m.Data, m.Seed, samples.Training); err != nil {
		return err
	}
	if s.heldOut, err = samples.NewStream(m.Data, m.Seed, samples.HeldOut); err != nil {
		return err
	}
	threads := runtime.GOMAXPROCS(0)
	if o.Threads > 0 {
		threads = min(threads, o.Threads)
	}
	// One thread more than slabs still helps to make samples.
	for range min(threads, s.slabs()+1) {
		s.threads = append(s.threads, s.newThread())
	}
	s.team = team.New(len(s.threads))
	s.plan.runSlab = s.runSlab
	return nil
}

func (s *Shard) slabs() int { return len(s.slabTiles) - 1 }
func (s *Shard) tiles() int { return s.slabTiles[s.slabs()] }

// tile returns a tile of the shard, and the particles in it.
func (s *Shard) tile(index int) (tile, Span) {
	return s.record.tile(s.state, index), s.model.tileSpan(s.span.From/tileSize + index)
}

func (s *Shard) allocate(floatsPerTile int) ([]float32, error) {
	floats, release, err := pages.Map(s.tiles() * floatsPerTile)
	if err == nil {
		s.releases = append(s.releases, release)
	}
	return floats, err
}

func (s *Shard) load(state io.ReaderAt) (err error) {
	m := s.model
	if s.state, err = s.allocate(s.record.size); err != nil {
		return err
	}
	if m.keepsBlocks(s.span.Len()) {
		if s.z, err = s.allocate(s.zTile); err != nil {
			return err
		}
		if s.slopes, err = s.allocate(s.zTile * m.historyRows()); err != nil {
			return err
		}
	}
	s.team.Run(len(s.threads), s.slabs(), func(_, slab int) {
		for index := s.slabTiles[slab]; index < s.slabTiles[slab+1]; index++ {
			if t, span := s.tile(index); state == nil {
				m.startTile(span.From/tileSize, t)
				clearPadding(t.high, span.Len())
				clearPadding(t.low, span.Len())
			}
			if s.z != nil {
				clear(s.z[index*s.zTile:][:s.zTile]) // takes the page faults now
			}
		}
	})
	if state != nil {
		if err := s.read(state); err != nil {
			return fmt.Errorf("reading the starting particles: %w", err)
		}
	}
	s.features = Span{1, m.Data.Dim + 1}
	for index := range s.tiles() {
		t, span := s.tile(index)
		if m.Train.B || !allZero(t.high[ColumnB*tileSize:][:tileSize]) {
			s.features.From = 0
		}
		for lane := range min(s.record.high, span.Len()) {
			s.state[index*s.record.size+lane] = 1
		}
	}
	return nil
}

func allZero[T float32 | float64](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != 0 })
}

func (s *Shard) read(state io.ReaderAt) error {
	size := s.model.StateSize()
	section := io.NewSectionReader(state, int64(s.span.From)*int64(size), int64(s.span.Len())*int64(size))
	reader, row := bufio.NewReaderSize(section, min(s.span.Len()*size, 1<<20)), make([]byte, size)
	for i := range s.span.Len() {
		if _, err := io.ReadFull(reader, row); err != nil {
			return err
		}
		t := s.record.tile(s.state, i/tileSize)
		for column := range s.model.Width() {
			at := column*tileSize + i%tileSize
			t.high[at], t.low[at] = getValue(row[column*valueBytes:])
		}
	}
	return nil
}

// Kernel implements Engine.
func (s *Shard) Kernel() string { return s.kernels.Name }

// Close implements Engine.
func (s *Shard) Close() error {
	s.team.Close()
	for _, release := range s.releases {
		release()
	}
	s.releases, s.broken = nil, errors.New("the shard is closed")
	return nil
}
