package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// errLost means that a shard's stream has ended.
var errLost = errors.New("the shard was lost")

// failure is a worker's word that it cannot carry out an order, or a reply that makes no sense.
type failure struct {
	message string
	unfit   bool // the worker knows that the fault is its own
}

func (f *failure) Error() string { return f.message }

// maxUploads is how many shards get chunks at once, so that buffers do not grow with the workers.
const maxUploads = 8

// place is the slabs first … end−1 on a worker.
type place struct {
	worker     Worker
	first, end int
}

// shard is the coordinator's handle on some particles.
type shard struct {
	place
	span    model.Span
	stream  Stream
	applied int // how much of the log it has committed
}

// givesLabels is true of one shard, since all have the same labels.
func (s *shard) givesLabels() bool { return s.first == 0 }

func (s *shard) send(order *pb.Order) error {
	if s.stream.Send(order) != nil {
		return errLost
	}
	return nil
}

func (s *shard) receive() (*pb.Reply, error) {
	reply, err := s.stream.Recv()
	if err != nil {
		return nil, errLost
	}
	if reply.GetFailure() != "" {
		return nil, &failure{message: reply.GetFailure(), unfit: reply.GetUnfit()}
	}
	return reply, nil
}

func (s *shard) call(order *pb.Order) (*pb.Reply, error) {
	if err := s.send(order); err != nil {
		return nil, err
	}
	return s.receive()
}

// Write sends one chunk.
func (s *shard) Write(chunk []byte) (int, error) {
	return len(chunk), s.send(&pb.Order{Kind: &pb.Order_Chunk{Chunk: chunk}})
}

// build makes a shard from the base and brings it up to date. Several may run at once.
func (e *Engine) build(ctx context.Context, at place) (*shard, error) {
	span := e.layout.SlabSpan(at.first, at.end)
	stream, err := e.fleet.Connect(ctx, at.worker, span.Len())
	if err != nil {
		return nil, errLost
	}
	s := &shard{place: at, span: span, stream: stream}
	stop := context.AfterFunc(ctx, s.stream.Close)
	err = e.open(s)
	if err == nil {
		err = e.catchUp(s)
	}
	if !stop() {
		err = errLost
	}
	if err != nil {
		s.stream.Close()
		return nil, err
	}
	return s, nil
}

func (e *Engine) open(s *shard) error {
	open := &pb.Open{
		Model: e.encodedModel, FirstSlab: int64(s.first), EndSlab: int64(s.end), Step: e.base.Step,
		HasState: e.base.State != nil || e.layout.Init.Rows != nil, Progress: e.baseProgress,
	}
	table := e.layout.Data.Table
	if table != nil {
		open.TableRows, open.TableDigest = int64(e.layout.Data.Rows()), e.tableDigest
	}
	reply, err := s.call(&pb.Order{Kind: &pb.Order_Open{Open: open}})
	if err == nil {
		err = e.upload(s, table != nil && reply.GetWantsTable(), open.HasState)
	}
	if err == nil {
		_, err = s.receive()
	}
	return err
}

func (e *Engine) upload(s *shard, table, state bool) (err error) {
	e.uploads <- struct{}{}
	defer func() { <-e.uploads }()
	if table {
		err = wire.WriteTable(s, e.layout.Data.Table)
	}
	if err == nil && state {
		err = e.sendState(s)
	}
	return err
}

func (e *Engine) sendState(s *shard) error {
	size := e.layout.StateSize()
	var buffer []byte
	for part := range s.span.Pieces(wire.RowsPerChunk(size)) {
		if e.base.State == nil {
			buffer = particles.EncodeRows(e.layout.StartRows(part))
		} else {
			buffer = slices.Grow(buffer[:0], part.Len()*size)[:part.Len()*size]
			section := io.NewSectionReader(e.base.State, int64(part.From)*int64(size), int64(len(buffer)))
			if _, err := io.ReadFull(section, buffer); err != nil {
				return fmt.Errorf("reading the particles of step %d: %w", e.base.Step, err)
			}
		}
		if _, err := s.Write(buffer); err != nil {
			return err
		}
	}
	return nil
}
