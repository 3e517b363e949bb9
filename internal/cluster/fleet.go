package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// answerTimeout is how long a worker may take to act on a ticket, which costs it no computing.
const answerTimeout = 30 * time.Second

var errGone = errors.New("the worker is gone")

// fleet is the pool as a sharded engine sees it.
type fleet struct{ *Pool }

func (f fleet) Workers() []fanout.Worker {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.present()
}

func (f fleet) present() (workers []fanout.Worker) {
	for _, m := range f.members {
		if m.stay.Err() == nil {
			workers = append(workers, m.Worker)
		}
	}
	return workers
}

func (f fleet) Await(ctx context.Context, enough func([]fanout.Worker) bool) (workers []fanout.Worker, err error) {
	err = f.until(ctx, func() bool {
		workers = f.present()
		return enough(workers) || f.sayWaiting()
	})
	return workers, err
}

// sayWaiting logs once, however many engines wait, and returns false.
func (f fleet) sayWaiting() bool {
	if f.warned != f.changed && f.life.Err() == nil {
		f.warned = f.changed
		if len(f.present()) == 0 {
			f.config.Log.Warn("no workers are left: waiting for one to join")
		} else {
			f.config.Log.Warn("the workers have too little memory for the particles: waiting for more to join")
		}
	}
	return false
}

func (f fleet) Connect(ctx context.Context, to fanout.Worker, particles int) (fanout.Link, error) {
	return f.connect(ctx, to, particles, 0)
}

func (f fleet) Scratch() (fanout.File, error) {
	file, err := os.CreateTemp(f.config.Scratch, ".particles-*")
	if err != nil {
		return nil, err
	}
	// Unlinked now, the file is gone however the process ends. Windows refuses while it is open.
	if os.Remove(file.Name()) == nil {
		return file, nil
	}
	return removedOnClose{file}, nil
}

type removedOnClose struct{ *os.File }

func (f removedOnClose) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }

// seat is the pool as a whole run sees it: one thread of one worker.
type seat struct{ fleet }

// Await books a thread on the least busy worker, so that runs opened at once spread out.
func (s seat) Await(ctx context.Context, enough func([]fanout.Worker) bool) ([]fanout.Worker, error) {
	var best *member
	err := s.until(ctx, func() bool {
		for _, m := range s.members {
			lessBusy := best == nil || (m.runs+1)*best.Threads < (best.runs+1)*m.Threads
			if lessBusy && m.stay.Err() == nil && enough([]fanout.Worker{m.Worker}) {
				best = m
			}
		}
		if best == nil {
			return s.sayWaiting()
		}
		best.runs++
		return true
	})
	if err != nil {
		return nil, err
	}
	return []fanout.Worker{best.Worker}, nil
}

// Connect takes the thread that Await booked.
func (s seat) Connect(ctx context.Context, to fanout.Worker, particles int) (fanout.Link, error) {
	return s.connect(ctx, to, particles, 1)
}

// checkMemory refuses a model that the workers now present cannot hold.
func (p *Pool) checkMemory(m *particles.Model, whole bool) error {
	workers := fleet{p}.Workers()
	var total, most int64
	for _, w := range workers {
		free := max(w.Memory-wire.TableBytes(m), 0)
		total, most = total+free, max(most, free)
	}
	if whole {
		total = most
	}
	if need := layout.Of(m).ShardBytes(m.N); len(workers) > 0 && need > total {
		return fmt.Errorf("network.particles: %d particles need %.3g GB, and the workers have %.3g GB for them",
			m.N, float64(need)/1e9, float64(total)/1e9)
	}
	return nil
}

// link is a Hold stream.
type link struct {
	pool   *Pool
	member *member
	life   context.Context
	end    context.CancelFunc
	ready  chan struct{} // closed once stream is set
	stream pb.ClusterService_HoldServer

	particles, runs int // its part of the member's counts, guarded by the pool's mutex
}

// connect has a worker open a stream for a new shard.
func (p *Pool) connect(ctx context.Context, to fanout.Worker, particles, runs int) (fanout.Link, error) {
	l, ticket := p.issue(to, particles, runs)
	if l == nil {
		return nil, errGone
	}
	defer p.redeem(ticket)
	timer := time.AfterFunc(answerTimeout, l.member.leave)
	defer timer.Stop()
	for offer := l.member.tickets; ; offer = nil {
		select {
		case offer <- ticket:
			continue
		case <-l.ready:
			return l, nil
		case <-l.life.Done():
		case <-ctx.Done():
		}
		l.Close()
		return nil, errGone
	}
}

func (p *Pool) issue(to fanout.Worker, particles, runs int) (l *link, ticket uint64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i := slices.IndexFunc(p.members, func(m *member) bool { return m.ID == to.ID })
	if i < 0 {
		return nil, 0
	}
	l = &link{pool: p, member: p.members[i], ready: make(chan struct{}), particles: particles, runs: runs}
	l.life, l.end = context.WithCancel(l.member.stay)
	l.member.particles += particles
	p.serial++
	p.tickets[p.serial] = l
	return l, p.serial
}

// redeem returns a ticket's link the first time, and nil after that.
func (p *Pool) redeem(ticket uint64) *link {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	l := p.tickets[ticket]
	delete(p.tickets, ticket)
	return l
}

func (l *link) Send(order *pb.Order) error { return l.check(l.stream.Send(order)) }

func (l *link) Recv() (*pb.Reply, error) {
	reply, err := l.stream.Recv()
	return reply, l.check(err)
}

// check drops the worker if a link fails that nobody has closed.
func (l *link) check(err error) error {
	if err != nil && l.life.Err() == nil {
		l.member.leave()
	}
	return err
}

func (l *link) Close() {
	l.end()
	l.pool.mutex.Lock()
	defer l.pool.mutex.Unlock()
	l.member.particles -= l.particles
	l.member.runs -= l.runs
	l.particles, l.runs = 0, 0
}
