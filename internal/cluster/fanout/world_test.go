package fanout

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// world is a Fleet of real hosts behind streams in memory. Its workers die after a set number of
// messages, and its replies report made-up durations, so a seed fixes everything that happens.
type world struct {
	random *rand.Rand
	// lifetime gives the number of messages that the next worker survives; nil means for ever.
	lifetime func() int
	// arrivals is the chance that a worker has joined whenever the engine looks.
	arrivals float64
	// single offers one worker at a time, as a serial run needs.
	single bool

	mutex    sync.Mutex
	machines []*machine
	deaths   int
	files    int // open scratch files
	copies   int
	streams  int // open ones
	traffic  int // bytes
}

type machine struct {
	Worker
	host       *worker.Host
	life       int
	dead       bool
	slowness   float64 // seconds for a particle and a sample
	particles  int
	tablesSent int
	spoil      func(*pb.Reply) // if set, changes each reply
}

func (w *world) add(slowness float64, memory int64) *machine {
	device, err := worker.CPU("", 1, memory)
	if err != nil {
		panic(err)
	}
	m := &machine{host: worker.NewHost(device), slowness: slowness, life: -1}
	m.Worker = Worker{ID: uint64(len(w.machines) + 1), Name: "test", Kernel: device.Kernel, Threads: 1, Memory: memory}
	if w.lifetime != nil {
		m.life = w.lifetime()
	}
	w.machines = append(w.machines, m)
	return m
}

const plenty = 1 << 32

func (w *world) addRandom() { w.add(1e-6*(1+4*w.random.Float64()), plenty) }

func (w *world) Workers() (workers []Worker) {
	if w.arrivals > 0 && w.random.Float64() < w.arrivals {
		w.addRandom()
	}
	for _, m := range w.machines {
		if !m.dead {
			workers = append(workers, m.Worker)
		}
	}
	if w.single {
		return workers[:min(len(workers), 1)]
	}
	return workers
}

var errWaiting = errors.New("the engine is waiting for workers")

func (w *world) Await(_ context.Context, enough func([]Worker) bool) ([]Worker, error) {
	for {
		if workers := w.Workers(); enough(workers) {
			return workers, nil
		}
		if w.random == nil {
			return nil, errWaiting
		}
		w.addRandom()
	}
}

func (w *world) Connect(_ context.Context, to Worker, particles int) (Stream, error) {
	p := &pipe{
		world: w, machine: w.machines[to.ID-1], particles: particles,
		orders: make(chan *pb.Order), replies: make(chan *pb.Reply, 2),
	}
	if !p.survives(nil) {
		return nil, io.ErrClosedPipe
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.streams++
	p.machine.particles += particles
	p.life, p.end = context.WithCancel(context.Background())
	go func() { _ = p.machine.host.Hold(p.life, farEnd{p}, func() {}) }() // a CPU never breaks
	return p, nil
}

func (w *world) Suspend(failed Worker, _ error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.machines[failed.ID-1].dead = true
}

func (w *world) Scratch() (File, error) {
	w.files++
	w.copies++
	return &memoryFile{world: w}, nil
}

type memoryFile struct {
	bytes.Buffer
	world *world
}

func (f *memoryFile) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(into, offset)
}

func (f *memoryFile) Close() error {
	f.Reset()
	f.world.files--
	return nil
}

// pipe is a Stream. Messages are copied through it, as through a network.
type pipe struct {
	world     *world
	machine   *machine
	particles int
	samples   int // of the last order
	life      context.Context
	end       context.CancelFunc
	closing   sync.Once
	orders    chan *pb.Order
	replies   chan *pb.Reply
}

func (p *pipe) survives(message proto.Message) bool {
	p.world.mutex.Lock()
	defer p.world.mutex.Unlock()
	if p.machine.life == 0 && !p.machine.dead {
		p.machine.dead = true
		p.world.deaths++
	}
	p.machine.life--
	p.world.traffic += proto.Size(message)
	return !p.machine.dead
}

func (p *pipe) Send(order *pb.Order) error {
	if !p.survives(order) {
		return io.ErrClosedPipe
	}
	p.samples = len(order.GetExchange().GetCommit()) + len(order.GetExchange().GetGuess())
	return put(p.life, p.orders, proto.CloneOf(order))
}

// Recv can lose a reply after its order has been carried out.
func (p *pipe) Recv() (*pb.Reply, error) {
	reply, err := take(p.life, p.replies)
	if err != nil || !p.survives(reply) {
		return nil, io.ErrClosedPipe
	}
	reply.BusyNanoseconds = int64(1e9 * p.machine.slowness * float64(p.particles*p.samples))
	if p.machine.spoil != nil {
		p.machine.spoil(reply)
	}
	if reply.GetWantsTable() {
		p.machine.tablesSent++
	}
	return reply, nil
}

func (p *pipe) Close() {
	p.closing.Do(func() {
		p.end()
		p.world.mutex.Lock()
		defer p.world.mutex.Unlock()
		p.world.streams--
		p.machine.particles -= p.particles
	})
}

type farEnd struct{ *pipe }

func (f farEnd) Send(reply *pb.Reply) error { return put(f.life, f.replies, proto.CloneOf(reply)) }
func (f farEnd) Recv() (*pb.Order, error)   { return take(f.life, f.orders) }

func put[T any](ctx context.Context, channel chan T, message T) error {
	select {
	case channel <- message:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func take[T any](ctx context.Context, channel chan T) (message T, err error) {
	select {
	case message = <-channel:
		return message, nil
	case <-ctx.Done():
		return message, ctx.Err()
	}
}

func (w *world) working() int {
	return len(slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return m.particles == 0 }))
}
