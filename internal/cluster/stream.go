package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// answerTimeout is how long a worker may take to act on a ticket. That costs it no computing, but on a slow
// network the ticket may wait behind wire.FlowWindow bytes.
const answerTimeout = 5 * time.Minute

var errGone = errors.New("the worker is gone")

// stream is the coordinator's end of a Hold call.
type stream struct {
	pool   *Pool
	member *member
	life   context.Context
	end    context.CancelFunc
	ready  chan struct{} // closed once call is set
	call   pb.ClusterService_HoldServer

	particles, runs int // its part of the member's counts, guarded by the pool's mutex
}

// connect has a worker open a stream for a new shard.
func (p *Pool) connect(ctx context.Context, to fanout.Worker, particles, runs int) (fanout.Stream, error) {
	s, ticket := p.issue(to, particles, runs)
	if s == nil {
		return nil, errGone
	}
	defer p.redeem(ticket)
	timer := time.AfterFunc(answerTimeout, s.member.leave)
	defer timer.Stop()
	for offer := s.member.tickets; ; offer = nil {
		select {
		case offer <- ticket:
			continue
		case <-s.ready:
			return s, nil
		case <-s.life.Done():
		case <-ctx.Done():
		}
		s.Close()
		return nil, errGone
	}
}

func (p *Pool) issue(to fanout.Worker, particles, runs int) (s *stream, ticket uint64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	m := p.member(to.ID)
	if m == nil {
		return nil, 0
	}
	s = &stream{pool: p, member: m, ready: make(chan struct{}), particles: particles, runs: runs}
	s.life, s.end = context.WithCancel(s.member.present)
	s.member.particles += particles
	p.serial++
	p.tickets[p.serial] = s
	return s, p.serial
}

// redeem returns a ticket's stream the first time, and nil after that.
func (p *Pool) redeem(ticket uint64) *stream {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	s := p.tickets[ticket]
	delete(p.tickets, ticket)
	return s
}

func (s *stream) Send(order *pb.Order) error { return s.check(s.call.Send(order)) }

func (s *stream) Recv() (*pb.Reply, error) {
	reply, err := s.call.Recv()
	return reply, s.check(err)
}

// check drops the worker if a stream fails that nobody has closed.
func (s *stream) check(err error) error {
	if err != nil && s.life.Err() == nil {
		s.member.leave()
	}
	return err
}

func (s *stream) Close() {
	s.end()
	s.pool.mutex.Lock()
	defer s.pool.mutex.Unlock()
	s.member.particles -= s.particles
	s.member.runs -= s.runs
	s.particles, s.runs = 0, 0
}
