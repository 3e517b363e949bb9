package worker

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/pages"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// sharedTable is kept after its last user has gone, until a shard opens that does not want it.
type sharedTable struct {
	*samples.Table
	release func()
	users   atomic.Int32
}

// table gives the first reply to an Open order, and returns its table, if any, with one more user.
func (h *Host) table(ctx context.Context, open *pb.Open, law samples.Law, stream Stream) (*sharedTable, error) {
	h.fetching.Lock()
	defer h.fetching.Unlock()
	digest, rows := string(open.GetTableDigest()), open.GetTableRows()
	for other, table := range h.tables {
		if other != digest && table.users.Load() == 0 {
			delete(h.tables, other)
			table.release()
		}
	}
	wanted := rows > 0 && h.tables[digest] == nil
	if err := stream.Send(&pb.Reply{WantsTable: wanted}); err != nil || rows <= 0 {
		return nil, err
	}
	if wanted {
		table, err := h.fetch(ctx, rows, law, stream)
		if err != nil {
			return nil, err
		}
		h.tables[digest] = table
	}
	h.tables[digest].users.Add(1)
	return h.tables[digest], nil
}

// fetch keeps the table outside the Go heap, where it would let as much garbage again pile up.
func (h *Host) fetch(ctx context.Context, rows int64, law samples.Law, stream Stream) (*sharedTable, error) {
	width := law.Dim + law.OutputCount()
	bytes := 8 * float64(rows) * float64(width)
	if err := h.reserve(ctx, "a table", bytes); err != nil {
		return nil, err
	}
	count := int(rows) * width
	halves, unmap, err := pages.Map(2 * count)
	if err != nil {
		h.memory.Release(int64(bytes))
		return nil, err
	}
	release := func() {
		unmap()
		h.memory.Release(int64(bytes))
	}
	values := unsafe.Slice((*float64)(unsafe.Pointer(&halves[0])), count)
	table, err := wire.ReadTable(&chunks{stream: stream}, values, int(rows)*law.Dim)
	if err != nil {
		release()
		return nil, err
	}
	return &sharedTable{Table: table, release: release}, nil
}
