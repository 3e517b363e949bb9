package fanout

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// logLimit is how many residuals are kept before a copy of the particles takes their place.
const logLimit = 1 << 21

// Job is a run to place on workers.
type Job struct {
	Model *particles.Model
	// Start.State is read again, by several goroutines, whenever a shard is rebuilt.
	Start particles.Start
	// TableDigest is wire.TableDigest of the model's table, if it has one.
	TableDigest []byte
}

// Engine is a particles.Engine whose shards live on workers. Its calls outlast the loss of any
// worker, and wait while there is none.
type Engine struct {
	fleet        Fleet
	model        *particles.Model
	encodedModel []byte
	tableDigest  []byte
	batch        int

	// The particles are those of base, moved by the residuals in log.
	base         particles.Start
	baseProgress []byte // of a whole run
	own          File
	log          []float64
	logLimit     int
	step         int64
	catchUp      func(*shard) error // takes a new shard from base to step

	shards   []*shard // in order of their slabs
	builds   int
	uploads  chan struct{} // a semaphore
	kernels  []string
	balancer *balancer
	moving   bool // the slabs are to be shared out afresh at the next rest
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
		fleet: fleet, model: job.Model, encodedModel: encoded, tableDigest: job.TableDigest, batch: max(job.Model.Batch, 1),
		base: job.Start, step: job.Start.Step, logLimit: logLimit, balancer: newBalancer(), uploads: make(chan struct{}, maxUploads),
	}, nil
}

func (e *Engine) start(ctx context.Context) error {
	err := e.repair(ctx)
	if err != nil {
		e.dropAll()
	}
	return err
}

// ask has each particle of the span answer once, rebuilding and asking again where a shard is
// lost. order and take get a shard and its part of the span.
func (e *Engine) ask(ctx context.Context, span particles.Span,
	order func(*shard, particles.Span) *pb.Order, take func(*shard, particles.Span, *pb.Reply) error,
) error {
	answered := make(map[*shard]bool, len(e.shards))
	for left := span.Len(); left > 0; {
		if err := e.repair(ctx); err != nil {
			return err
		}
		asked := slices.DeleteFunc(slices.Clone(e.shards), func(s *shard) bool {
			return answered[s] || overlap(s.span, span).Len() <= 0
		})
		stop := context.AfterFunc(ctx, func() {
			for _, s := range asked {
				s.link.Close()
			}
		})
		for _, s := range asked {
			if s.send(order(s, overlap(s.span, span))) != nil {
				s.link.Close() // so that receiving fails too
			}
		}
		var fatal error
		for _, s := range asked {
			part := overlap(s.span, span)
			reply, err := s.receive()
			if err == nil {
				err = take(s, part, reply)
			}
			if err == nil {
				answered[s], left = true, left-part.Len()
				continue
			}
			e.drop(s)
			if !errors.Is(err, errLost) {
				fatal = err
			}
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

func (e *Engine) all() particles.Span { return particles.Span{To: e.model.N} }

// Exchange implements particles.Engine.
func (e *Engine) Exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	if len(commit)%e.batch != 0 {
		return fmt.Errorf("%d residuals are not whole batches of %d", len(commit), e.batch)
	}
	if max(len(commit), len(guess)) > wire.MaxSamples {
		return fmt.Errorf("window × batch is %d samples, and a cluster takes at most %d", max(len(commit), len(guess)), wire.MaxSamples)
	}
	if e.balancer.due() && !e.moving {
		e.moving = e.worthMoving()
	}
	if e.moving || len(e.log) > e.logLimit {
		if toRest := (layout.Of(e.model).RestAfter(e.step) - e.step) * int64(e.batch); toRest <= int64(len(commit)) {
			if err := e.exchange(ctx, commit[:toRest], nil, out); err != nil {
				return err
			}
			if err := e.tidy(ctx); err != nil {
				return err
			}
			commit = commit[toRest:]
		}
	}
	return e.exchange(ctx, commit, guess, out)
}

func (e *Engine) exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	// Logging first means that a shard rebuilt during this call has the commit already.
	e.log = append(e.log, commit...)
	e.step += int64(len(commit) / e.batch)
	e.balancer.steps += int64(len(commit) / e.batch)
	reset(out, len(guess))
	err := e.ask(ctx, e.all(), func(s *shard, _ particles.Span) *pb.Order {
		exchange := &pb.Exchange{Commit: e.log[s.applied:], Guess: guess, Labels: s.first == 0}
		s.applied = len(e.log)
		return &pb.Order{Kind: &pb.Order_Exchange{Exchange: exchange}}
	}, func(s *shard, _ particles.Span, reply *pb.Reply) error {
		e.balancer.record(s.worker.ID, float64(max(reply.GetBusyNanoseconds(), 0))/1e9)
		out.AddFeedback(reply.GetFeedback())
		return mergeOutcome(out.Labels, out.Sums, s, reply)
	})
	if err != nil {
		e.dropAll() // some may have missed the commit
	}
	return err
}

// Evaluate implements particles.Engine.
func (e *Engine) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	reset(out, count)
	for part := range split(particles.Span{To: count}, wire.RowsPerChunk(24)) {
		err := e.ask(ctx, e.all(), func(s *shard, _ particles.Span) *pb.Order {
			evaluate := &pb.Evaluate{First: int64(first + part.From), Count: int64(part.Len()), Labels: s.first == 0}
			return &pb.Order{Kind: &pb.Order_Evaluate{Evaluate: evaluate}}
		}, func(s *shard, _ particles.Span, reply *pb.Reply) error {
			return mergeOutcome(out.Labels[part.From:part.To], out.Sums[part.From:part.To], s, reply)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Summarise implements particles.Engine.
func (e *Engine) Summarise(ctx context.Context) (particles.Summary, error) {
	var total particles.Summary
	err := e.ask(ctx, e.all(), func(*shard, particles.Span) *pb.Order {
		return &pb.Order{Kind: &pb.Order_Summarise{Summarise: &pb.Summarise{}}}
	}, func(_ *shard, part particles.Span, reply *pb.Reply) error {
		summary, err := wire.DecodeSummary(reply, part.Len(), len(e.model.Means()))
		total.Merge(summary)
		return err
	})
	return total, err
}

// Project implements particles.Engine.
func (e *Engine) Project(ctx context.Context, span particles.Span, onto particles.Projection) ([]float64, error) {
	return gather(ctx, e, span, onto.Width(), 8*onto.Width(), (*pb.Reply).GetRows, func(_ *shard, part particles.Span) *pb.Order {
		return &pb.Order{Kind: &pb.Order_Project{Project: wire.EncodeProject(part, onto)}}
	})
}

// Export implements particles.Engine.
func (e *Engine) Export(ctx context.Context, span particles.Span) ([]byte, error) {
	size := layout.Of(e.model).StateSize()
	return gather(ctx, e, span, size, size, (*pb.Reply).GetState, func(_ *shard, part particles.Span) *pb.Order {
		return &pb.Order{Kind: &pb.Order_Export{Export: wire.EncodeSpan(part)}}
	})
}

// gather collects a row of width values for each particle of the span, a chunk at a time.
func gather[T any](ctx context.Context, e *Engine, span particles.Span, width, rowBytes int,
	field func(*pb.Reply) []T, order func(*shard, particles.Span) *pb.Order,
) ([]T, error) {
	if span.Len() < 0 || overlap(span, e.all()) != span {
		return nil, fmt.Errorf("particles %d to %d are not among the %d", span.From, span.To, e.model.N)
	}
	rows := make([]T, span.Len()*width)
	for chunk := range split(span, wire.RowsPerChunk(rowBytes)) {
		err := e.ask(ctx, chunk, order, func(_ *shard, part particles.Span, reply *pb.Reply) error {
			return fill(rows[(part.From-span.From)*width:(part.To-span.From)*width], field(reply))
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Kernel names every tier that has computed, joined by "+". Tiers agree only to rounding.
func (e *Engine) Kernel() string { return strings.Join(e.kernels, "+") }

// Checkpointed offers the state of the present step, so that lost shards need be replayed only
// from here. Its State must stay readable until the next call, or Close.
func (e *Engine) Checkpointed(start particles.Start) { e.rebase(start, nil) }

// Close frees the shards.
func (e *Engine) Close() error {
	e.dropAll()
	e.rebase(particles.Start{}, nil)
	return nil
}

func reset(out *particles.Outcome, samples int) {
	out.Labels = slices.Grow(out.Labels[:0], samples)[:samples]
	out.Sums = slices.Grow(out.Sums[:0], samples)[:samples]
	clear(out.Sums)
	out.Feedback = out.Feedback[:0]
}

func mergeOutcome(labels []float64, sums []particles.Sum, from *shard, reply *pb.Reply) error {
	if from.first == 0 {
		if err := fill(labels, reply.GetLabels()); err != nil {
			return err
		}
	}
	return wire.MergeSums(sums, reply.GetSums())
}

func fill[T any](into, values []T) error {
	if len(values) != len(into) {
		return fmt.Errorf("a worker sent %d values instead of %d", len(values), len(into))
	}
	copy(into, values)
	return nil
}

func overlap(a, b particles.Span) particles.Span {
	return particles.Span{From: max(a.From, b.From), To: min(a.To, b.To)}
}

func split(span particles.Span, most int) iter.Seq[particles.Span] {
	return func(yield func(particles.Span) bool) {
		for from := span.From; from < span.To; from += most {
			if !yield(particles.Span{From: from, To: min(from+most, span.To)}) {
				return
			}
		}
	}
}
