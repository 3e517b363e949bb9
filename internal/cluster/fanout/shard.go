package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// errLost marks the failures that rebuilding a shard elsewhere mends.
var errLost = errors.New("the shard was lost")

const (
	// replaySamples is about how many logged residuals one order carries.
	replaySamples = 1 << 16
	// maxUploads is how many shards get chunks at once, so that buffers do not grow with the workers.
	maxUploads = 8
)

// place is the slabs first … end−1 on a worker.
type place struct {
	worker     Worker
	first, end int
}

// shard is the coordinator's handle on some particles.
type shard struct {
	place
	span    particles.Span
	link    Link
	applied int // how much of the log it has committed
}

func (s *shard) send(order *pb.Order) error {
	if s.link.Send(order) != nil {
		return errLost
	}
	return nil
}

func (s *shard) receive() (*pb.Reply, error) {
	reply, err := s.link.Recv()
	if err != nil {
		return nil, errLost
	}
	if reply.GetFailure() != "" {
		return nil, fmt.Errorf("worker %s: %s", s.worker.Name, reply.GetFailure())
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
	s := &shard{place: at, span: layout.Of(e.model).SlabSpan(at.first, at.end)}
	var err error
	if s.link, err = e.fleet.Connect(ctx, at.worker, s.span.Len()); err != nil {
		return nil, errLost
	}
	stop := context.AfterFunc(ctx, s.link.Close)
	if err = e.open(s); err == nil {
		err = e.catchUp(s)
	}
	if !stop() {
		err = errLost
	}
	if err != nil {
		s.link.Close()
		return nil, err
	}
	return s, nil
}

func (e *Engine) open(s *shard) error {
	open := &pb.Open{
		Model: e.encodedModel, FirstSlab: int64(s.first), EndSlab: int64(s.end), Step: e.base.Step,
		HasState: e.base.State != nil || e.model.Init.Rows != nil, Progress: e.baseProgress,
	}
	table := e.model.Data.Table
	if table != nil {
		open.TableRows, open.TableDigest = int64(len(table.Y)), e.tableDigest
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
		err = wire.WriteTable(s, e.model.Data.Table)
	}
	if err == nil && state {
		err = e.sendState(s)
	}
	return err
}

func (e *Engine) sendState(s *shard) error {
	size, width := layout.Of(e.model).StateSize(), e.model.Width()
	var buffer []byte
	for part := range split(s.span, wire.RowsPerChunk(size)) {
		if e.base.State == nil {
			buffer = particles.EncodeRows(e.model.Init.Rows[part.From*width : part.To*width])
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

// replay commits the log on a new shard.
func (e *Engine) replay(s *shard) error {
	for part := range slices.Chunk(e.log, max(replaySamples/e.batch, 1)*e.batch) {
		if _, err := s.call(&pb.Order{Kind: &pb.Order_Exchange{Exchange: &pb.Exchange{Commit: part}}}); err != nil {
			return err
		}
	}
	s.applied = len(e.log)
	return nil
}
