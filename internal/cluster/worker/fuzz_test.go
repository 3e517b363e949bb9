package worker

import (
	"bytes"
	"context"
	"io"
	"math"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

const testMemory = 256 << 20

// script is a Stream that reads its orders from bytes.
type script struct {
	orders  *bytes.Reader
	failure string // the first one, apart from the script's end
	unfit   bool
}

func (s *script) Recv() (*pb.Order, error) {
	order := new(pb.Order)
	if (protodelim.UnmarshalOptions{MaxSize: int64(s.orders.Len())}).UnmarshalFrom(s.orders, order) != nil {
		return nil, io.ErrClosedPipe
	}
	return order, nil
}

func (s *script) Send(reply *pb.Reply) error {
	if failure := reply.GetFailure(); s.failure == "" && failure != io.ErrClosedPipe.Error() {
		s.failure, s.unfit = failure, reply.GetUnfit()
	}
	_, err := proto.Marshal(reply)
	return err
}

func encode(orders ...*pb.Order) []byte {
	var encoded bytes.Buffer
	for _, order := range orders {
		_, _ = protodelim.MarshalTo(&encoded, order)
	}
	return encoded.Bytes()
}

// play gives the orders to a new host and returns the failure, if any.
func play(ctx context.Context, t *testing.T, orders []byte) string {
	device, err := CPU("", 1, testMemory)
	if err != nil {
		t.Fatal(err)
	}
	large := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(large)
	before := large[0].Value.Uint64()
	stream := &script{orders: bytes.NewReader(orders)}
	if err := NewHost(device).Hold(ctx, stream, func() {}); err != nil {
		t.Errorf("the orders broke the device: %v", err)
	}
	metrics.Read(large)
	if large[0].Value.Uint64() > before+4*testMemory {
		t.Errorf("the process grew by %d MB", (large[0].Value.Uint64()-before)>>20)
	}
	return stream.failure
}

func opening(change func(*model.Model, *pb.Open)) *pb.Order {
	m := &model.Model{
		N: 20, Epsilon: 0.01, Steps: 100, Stops: []int64{2},
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 2, Target: "x1"},
		Activation: model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0, 0}, {1, 1}}},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
	open := &pb.Open{EndSlab: 1}
	change(m, open)
	open.Model, _ = wire.EncodeModel(m)
	return &pb.Order{Kind: &pb.Order_Open{Open: open}}
}

func exchange(commit, guess []float64) *pb.Order {
	return &pb.Order{Kind: &pb.Order_Exchange{Exchange: &pb.Exchange{Commit: commit, Guess: guess, Labels: true}}}
}

func evaluate(first, count int64) *pb.Order {
	return &pb.Order{Kind: &pb.Order_Evaluate{Evaluate: &pb.Evaluate{First: first, Count: count}}}
}

func export(from, to int64) *pb.Order {
	return &pb.Order{Kind: &pb.Order_Export{Export: &pb.Span{From: from, To: to}}}
}

func project(coordinate, inBlock int) *pb.Order {
	onto := model.Projection{Coordinates: []int{coordinate}, Blocks: [][]int{{inBlock}}}
	return &pb.Order{Kind: &pb.Order_Project{Project: wire.EncodeProject(model.Span{To: 3}, onto)}}
}

func advance(stop int64) *pb.Order {
	return &pb.Order{Kind: &pb.Order_Advance{Advance: &pb.Advance{Stop: stop}}}
}

func chunk(size int) *pb.Order { return &pb.Order{Kind: &pb.Order_Chunk{Chunk: make([]byte, size)}} }

var (
	plain  = opening(func(*model.Model, *pb.Open) {})
	serial = opening(func(_ *model.Model, o *pb.Open) {
		o.Progress = []byte(`{"link":"embedded","window":0,"passes":[1,3]}`)
	})
	longWindow = opening(func(_ *model.Model, o *pb.Open) { o.Progress = []byte(`{"window":1000000000000}`) })
	summarise  = &pb.Order{Kind: &pb.Order_Summarise{Summarise: &pb.Summarise{}}}
	withState  = opening(func(_ *model.Model, o *pb.Open) { o.HasState, o.Step = true, 2 })
	withTable  = opening(func(m *model.Model, o *pb.Open) { m.Data.Kind, o.TableRows = samples.File, 3 })
)

var goodScripts = map[string][]byte{
	"shard": encode(plain, exchange(nil, []float64{0, 0}), exchange([]float64{1, 2}, nil), evaluate(0, 5), summarise,
		project(0, 1), export(0, 20)),
	"whole": encode(serial, advance(2), advance(100), summarise),
	"long":  encode(longWindow, advance(100)),
	"state": encode(withState, chunk(20*4*8), exchange([]float64{1}, []float64{1})),
	"table": encode(withTable, chunk(3*3*8), evaluate(0, 3)),
	"NaN":   encode(plain, exchange([]float64{math.NaN(), math.Inf(1)}, []float64{1}), exchange(nil, []float64{1})),
}

func opened(change func(*model.Model, *pb.Open)) []byte {
	return encode(opening(change), exchange(nil, []float64{0}))
}

var badScripts = map[string][]byte{
	"no model":            encode(summarise),
	"second open":         encode(plain, plain),
	"empty order":         encode(plain, &pb.Order{}),
	"huge N":              opened(func(m *model.Model, o *pb.Open) { m.N, o.EndSlab = 1<<50, 1<<30 }),
	"largest N":           opened(func(m *model.Model, o *pb.Open) { m.N, o.EndSlab = math.MaxInt, 1<<53 }),
	"huge dimension":      opened(func(m *model.Model, _ *pb.Open) { m.Data.Dim = 1 << 40 }),
	"largest dimension":   opened(func(m *model.Model, _ *pb.Open) { m.Data.Dim = math.MaxInt }),
	"large dimension":     opened(func(m *model.Model, _ *pb.Open) { m.Data.Dim = 3 << 20 }),
	"huge batch":          opened(func(m *model.Model, _ *pb.Open) { m.Batch = 1 << 40 }),
	"largest batch":       opened(func(m *model.Model, _ *pb.Open) { m.Batch = math.MaxInt }),
	"huge table":          opened(func(_ *model.Model, o *pb.Open) { o.TableRows = 1 << 60 }),
	"largest table":       opened(func(_ *model.Model, o *pb.Open) { o.TableRows = math.MaxInt64 }),
	"negative slab":       opened(func(_ *model.Model, o *pb.Open) { o.FirstSlab = -1 }),
	"negative step":       opened(func(_ *model.Model, o *pb.Open) { o.Step = -1 }),
	"missing chunk":       encode(withState, summarise),
	"commit past the end": encode(plain, exchange(make([]float64, 101), nil)),
	"huge evaluation":     encode(plain, evaluate(0, 1<<40)),
	"negative evaluation": encode(plain, evaluate(-1, 1)),
	"backward span":       encode(plain, export(5, 2)),
	"span outside":        encode(plain, export(0, 1<<40)),
	"coordinate outside":  encode(plain, project(2, 0)),
	"block outside":       encode(plain, project(0, -1)),
	"advancing a shard":   encode(plain, advance(2)),
	"advancing backward":  encode(serial, advance(2), advance(1)),
	"residuals for whole": encode(serial, exchange([]float64{1}, nil)),
}

func TestGoodOrdersAreCarriedOut(t *testing.T) {
	for name, orders := range goodScripts {
		if failure := play(t.Context(), t, orders); failure != "" {
			t.Errorf("%s: %s", name, failure)
		}
	}
}

func TestBadOrdersGetAFailure(t *testing.T) {
	for name, orders := range badScripts {
		t.Run(name, func(t *testing.T) {
			if failure := play(t.Context(), t, orders); failure == "" || strings.Contains(failure, "runtime error") {
				t.Errorf("the failure is %q", failure)
			}
		})
	}
}

// FuzzHold demands that no orders cause a panic, or take much more memory than the worker has.
func FuzzHold(f *testing.F) {
	for _, scripts := range []map[string][]byte{goodScripts, badScripts} {
		for _, orders := range scripts {
			f.Add(orders)
		}
	}
	f.Fuzz(fuzz)
}

// FuzzSizes varies the model's numbers, which random bytes in its JSON seldom reach.
func FuzzSizes(f *testing.F) {
	f.Add(20, 2, 1, int64(100), int64(0), int64(0), int64(0), int64(1), uint16(2), uint16(2), 0.0, false)
	f.Add(2000, 40, 3, int64(100), int64(5), int64(5), int64(1), int64(2), uint16(15), uint16(300), 0.1, true)
	f.Fuzz(func(
		t *testing.T, n, dim, batch int, steps, every, step, first, end int64, commit, guess uint16,
		heat float64, serial bool,
	) {
		work := exchange(make([]float64, commit), make([]float64, guess))
		open := opening(func(m *model.Model, o *pb.Open) {
			m.N, m.Data.Dim, m.Batch, m.Steps, m.Every, m.Temperature = n, dim, batch, steps, every, heat
			o.Step, o.FirstSlab, o.EndSlab = step, first, end
			if serial {
				o.Progress, work = []byte(`{"link":"embedded"}`), advance(int64(commit))
			}
		})
		fuzz(t, encode(open, work, work, evaluate(every, int64(guess)), summarise))
	})
}

func fuzz(t *testing.T, orders []byte) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	play(ctx, t, orders)
}
