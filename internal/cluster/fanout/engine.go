package fanout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// logLimit is how many residuals are logged before a copy of the particles takes their place: 16 MB.
const logLimit = 1 << 20

// enoughAgreeing is how many workers must fail alike for the fault to lie with the run, as with a target
// that is not finite. Asking all of a large cluster would take long.
const enoughAgreeing = 3

// Job is a run to place on workers.
type Job struct {
	Model *model.Model
	// Start.State is read again, by several goroutines, whenever a shard is rebuilt.
	Start particles.Start
	// TableDigest is wire.TableDigest of the model's table, if it has one.
	TableDigest []byte
}

// Engine is a particles.Engine whose shards live on workers. Its calls outlast the loss or failure of any
// worker, and wait while there is none.
type Engine struct {
	fleet        Fleet
	layout       layout.Layout
	encodedModel []byte
	tableDigest  []byte

	// The particles are those of base, moved by the residuals in log.
	base         particles.Start
	baseProgress []byte // of a serial run
	baseFile     File   // nil unless the engine made the base itself
	log          residuals
	logLimit     int
	step         int64
	catchUp      func(*shard) error // takes a new shard from base to step

	shards   []*shard // in order of their slabs
	builds   int
	uploads  chan struct{} // a semaphore
	kernels  []string
	balancer *balancer
	moving   bool // the slabs are to be shared out afresh at the next rest

	failedAlike map[string][]uint64 // the workers that gave each failure
}

// Open shares the job's particles among the fleet's workers.
func Open(ctx context.Context, fleet Fleet, job Job) (*Engine, error) {
	e, err := newEngine(fleet, job)
	if err != nil {
		return nil, err
	}
	e.catchUp = e.replay
	if err := e.start(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

func newEngine(fleet Fleet, job Job) (*Engine, error) {
	if err := job.Model.Validate(); err != nil {
		return nil, err
	}
	encoded, err := wire.EncodeModel(job.Model)
	if err != nil {
		return nil, err
	}
	return &Engine{
		fleet:        fleet,
		layout:       layout.Of(job.Model),
		encodedModel: encoded,
		tableDigest:  job.TableDigest,
		base:         job.Start,
		step:         job.Start.Step,
		logLimit:     logLimit,
		balancer:     newBalancer(),
		uploads:      make(chan struct{}, maxUploads),
		failedAlike:  map[string][]uint64{},
	}, nil
}

func (e *Engine) start(ctx context.Context) error {
	err := e.repair(ctx)
	if err != nil {
		e.dropAll()
	}
	return err
}

// question is what to ask of some particles. Both functions get a shard and its part of the span.
type question struct {
	span  model.Span
	order func(*shard, model.Span) *pb.Order
	take  func(*shard, model.Span, *pb.Reply) error // must change nothing if it fails
}

// ask has each particle of the span answer once, rebuilding and asking again where a shard is lost.
func (e *Engine) ask(ctx context.Context, q question) error {
	answered := make(map[*shard]bool, len(e.shards))
	for left := q.span.Len(); left > 0; {
		if err := e.repair(ctx); err != nil {
			return err
		}
		asked := slices.DeleteFunc(slices.Clone(e.shards), func(s *shard) bool {
			return answered[s] || overlap(s.span, q.span).Len() <= 0
		})
		stop := context.AfterFunc(ctx, func() {
			for _, s := range asked {
				s.stream.Close()
			}
		})
		for _, s := range asked {
			if s.send(q.order(s, overlap(s.span, q.span))) != nil {
				s.stream.Close() // so that receiving fails too
			}
		}
		var fatal error
		for _, s := range asked {
			part := overlap(s.span, q.span)
			if err := q.collect(s, part); err != nil {
				e.drop(s)
				fatal = cmp.Or(fatal, e.classify(s.worker, err))
				continue
			}
			answered[s] = true
			left -= part.Len()
		}
		if !stop() {
			e.dropAll()
			return ctx.Err()
		}
		if fatal != nil {
			return fatal
		}
	}
	return nil
}

func (q question) collect(s *shard, part model.Span) error {
	reply, err := s.receive()
	if err != nil {
		return err
	}
	if err := q.take(s, part, reply); err != nil {
		return &failure{message: err.Error()}
	}
	return nil
}

// classify returns nil if building the shard again elsewhere may mend an error. A failure is taken to be the
// worker's fault, until several workers have given it, or the last one has.
func (e *Engine) classify(from Worker, err error) error {
	if errors.Is(err, errLost) {
		return nil
	}
	failed, fromWorker := errors.AsType[*failure](err)
	if !fromWorker {
		return err
	}
	e.fleet.Suspend(from, failed)
	if failed.unfit {
		return nil
	}
	if !slices.Contains(e.failedAlike[failed.message], from.ID) {
		e.failedAlike[failed.message] = append(e.failedAlike[failed.message], from.ID)
	}
	if len(e.failedAlike[failed.message]) < enoughAgreeing && len(e.fleet.Workers()) > 0 {
		return nil
	}
	return fmt.Errorf("worker %s: %w", from.Name, failed)
}

func (e *Engine) all() model.Span { return model.Span{To: e.layout.N} }

// Kernel names every kernel that has computed, joined by "+". Different ones agree only to rounding.
func (e *Engine) Kernel() string {
	if e.layout.Unsupported() != nil {
		return particles.Plain
	}
	return strings.Join(e.kernels, "+")
}

// Checkpointed offers the state of the present step, so that lost shards need be replayed only
// from here. Its State must stay readable until the next call, or Close.
func (e *Engine) Checkpointed(start particles.Start) { e.rebase(start, nil) }

// Close frees the shards.
func (e *Engine) Close() error {
	e.dropAll()
	e.rebase(particles.Start{}, nil)
	return nil
}

func overlap(a, b model.Span) model.Span {
	return model.Span{From: max(a.From, b.From), To: min(a.To, b.To)}
}
