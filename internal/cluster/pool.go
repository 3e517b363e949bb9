// Package cluster is the coordinator's pool of workers. It admits them over gRPC, notices when they
// are gone, and opens engines on them.
package cluster

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	"github.com/meanfield/meanfield/internal/cluster/secure"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

const (
	// farewell is how long the workers present get to hear that they may exit.
	farewell = 2 * time.Second
	// redialTime is enough for every worker that is already waiting to join.
	redialTime = wire.RedialEvery * 3 / 2
)

var errClosed = errors.New("the pool of workers is closed")

type (
	// Engine is a particles.Engine sharded over all workers.
	Engine = fanout.Engine
	// SerialRun is a small run that one thread of one worker trains by itself.
	SerialRun = fanout.SerialRun
)

// Config says where and for whom a pool listens.
type Config struct {
	Address string // HOST:PORT
	Token   string // empty means secure.Token
	Scratch string // a folder for temporary copies of the particles; empty means the system's
	Log     *zap.Logger

	// Quorum is how many workers are expected. Patience, if it is set, is how long after the port was opened they
	// are: Admit waits no longer for them, and Finish and Refuse wait that long to tell them.
	Quorum   int
	Patience time.Duration
}

// Status describes a worker.
type Status struct {
	Name      string
	Kernel    string
	Threads   int
	Particles int // in all its shards
	Runs      int // serial runs
}

// Pool is the workers that are present. It is safe for concurrent use.
type Pool struct {
	config  Config
	server  *grpc.Server
	address net.Addr
	opened  time.Time
	life    context.Context
	end     context.CancelCauseFunc

	firstSuspension time.Duration
	gathered        atomic.Bool
	dismissed       atomic.Int64 // workers that were told to exit

	mutex   sync.Mutex
	members []*member     // oldest first
	changed chan struct{} // closed and replaced whenever the members change
	serial  uint64        // the last ID or ticket
	tickets map[uint64]*stream
	warned  chan struct{} // the value of changed when waiting was last logged

	tableMutex  sync.Mutex
	table       *samples.Table
	tableDigest []byte
}

// Listen opens the port that workers join.
func Listen(config Config) (*Pool, error) {
	if config.Token == "" {
		token, err := secure.Token()
		if err != nil {
			return nil, err
		}
		config.Token = token
	}
	// Anyone who reaches the port can be refused, so these lines are thinned out.
	strangers := config.Log.WithOptions(zap.WrapCore(fewLines))
	server, listener, err := secure.Listen(config.Address, config.Token, func(peer net.Addr) {
		strangers.Warn("refused a connection with another token", zap.Stringer("from", peer))
	})
	if err != nil {
		return nil, err
	}
	p := &Pool{
		config: config, server: server, address: listener.Addr(), opened: time.Now(),
		firstSuspension: firstSuspension, changed: make(chan struct{}), tickets: map[uint64]*stream{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	pb.RegisterClusterServiceServer(server, service{Pool: p})
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { p.end(server.Serve(listener)) }()
	config.Log.Info("listening for workers", zap.Stringer("address", p.address))
	return p, nil
}

// Addr is the address that the pool listens on.
func (p *Pool) Addr() net.Addr { return p.address }

// until returns when the condition holds. It is tested with the mutex held, after each change.
func (p *Pool) until(ctx context.Context, condition func() bool) error {
	for {
		p.mutex.Lock()
		met, changed := condition(), p.changed
		p.mutex.Unlock()
		if met {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.life.Done():
			return errClosed
		}
	}
}

// Workers describes those present, oldest first.
func (p *Pool) Workers() []Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	statuses := make([]Status, len(p.members))
	for i, m := range p.members {
		statuses[i] = Status{Name: m.Name, Kernel: m.Kernel, Threads: m.Threads, Particles: m.particles, Runs: m.runs}
	}
	return statuses
}

// Threads is how many serial runs the present workers can train at once.
func (p *Pool) Threads() (threads int) {
	for _, w := range p.Workers() {
		threads += w.Threads
	}
	return threads
}

// Open shards a model over the workers. start.State must stay readable until Checkpointed or Close.
func (p *Pool) Open(ctx context.Context, m *model.Model, start particles.Start) (*Engine, error) {
	return fanout.Open(ctx, fleet{p}, p.job(m, start))
}

// OpenSerial places a run on the least busy worker. start.State must stay readable until
// Checkpointed or Close.
func (p *Pool) OpenSerial(
	ctx context.Context, m *model.Model, start particles.Start, progress particles.Progress,
) (*SerialRun, error) {
	return fanout.OpenSerial(ctx, oneThread{fleet{p}}, p.job(m, start), progress)
}

func (p *Pool) job(m *model.Model, start particles.Start) fanout.Job {
	job := fanout.Job{Model: m, Start: start}
	if table := m.Data.Table; table != nil {
		p.tableMutex.Lock()
		defer p.tableMutex.Unlock()
		if p.table != table { // the runs of a sweep share one
			p.table, p.tableDigest = table, wire.TableDigest(table)
		}
		job.TableDigest = p.tableDigest
	}
	return job
}

// Finish tells the workers that there is no more to do, so that they exit 0, and closes the pool.
func (p *Pool) Finish() { p.dismiss(errFinished) }

// Refuse tells the workers that the coordinator's input is bad, so that they exit, and closes the pool.
func (p *Pool) Refuse(cause error) { p.dismiss(refusal{cause}) }

func (p *Pool) dismiss(cause error) {
	p.end(cause)
	// After a short run, workers that were started first may not even have joined yet.
	time.Sleep(time.Until(p.opened.Add(redialTime)))
	deadline := p.opened.Add(p.config.Patience)
	for round := 0; p.dismissed.Load() < int64(p.config.Quorum) && time.Now().Before(deadline); round++ {
		if round == 1 { // those present have heard by now
			p.config.Log.Info("staying to tell more workers that they are not needed", zap.NamedError("because", cause))
		}
		time.Sleep(redialTime)
	}
	timer := time.AfterFunc(farewell, p.server.Stop)
	defer timer.Stop()
	p.server.GracefulStop()
}

// Close hangs up on the workers, which then wait for the next coordinator.
func (p *Pool) Close() {
	p.end(errClosed)
	p.server.Stop()
}
