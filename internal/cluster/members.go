package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// firstSuspension is how long a worker is left out after its first failure. Each further one doubles
// that, so that a passing shortage costs little, and a lasting one few moves.
const firstSuspension = 10 * time.Second

// member is a worker that is present. The pool's mutex guards what changes.
type member struct {
	fanout.Worker
	shared  []*pb.SharedMemory
	present context.Context
	leave   context.CancelFunc
	tickets chan uint64

	particles, runs int
	suspended       bool
	suspension      time.Duration // the last one
}

// member returns nil if the worker has gone. The mutex must be held.
func (p *Pool) member(id uint64) *member {
	for _, m := range p.members {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// available lists the workers that may be given shards. The mutex must be held.
func (p *Pool) available() []fanout.Worker {
	return shareMemory(slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool {
		return m.suspended || m.present.Err() != nil
	}))
}

// shareMemory returns the workers, each with its part of any memory that it shares with others. Parts are
// equal, except that what one worker cannot use goes to the rest.
func shareMemory(members []*member) []fanout.Worker {
	workers := make([]fanout.Worker, len(members))
	bytes, users := map[string]int64{}, map[string][]*fanout.Worker{}
	for i, m := range members {
		workers[i] = m.Worker
		for _, shared := range m.shared {
			// A GPU's memory is what was free when the worker started, so the figures may differ.
			bytes[shared.GetId()] = max(bytes[shared.GetId()], shared.GetBytes())
			users[shared.GetId()] = append(users[shared.GetId()], &workers[i])
		}
	}
	// A control group comes before the machine that it is part of.
	smallestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(bytes[a], bytes[b]), cmp.Compare(a, b)) }
	for _, id := range slices.SortedFunc(maps.Keys(bytes), smallestFirst) {
		slices.SortStableFunc(users[id], func(a, b *fanout.Worker) int { return cmp.Compare(a.Memory, b.Memory) })
		left := bytes[id]
		for i, w := range users[id] {
			w.Memory = min(w.Memory, left/int64(len(users[id])-i))
			left -= w.Memory
		}
	}
	return workers
}

func (p *Pool) admit(m *member) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.serial++
	m.ID = p.serial
	p.config.Log.Info("worker joined",
		zap.String("worker", m.Name), zap.Int("threads", m.Threads), zap.String("kernel", m.Kernel))
	if len(p.members) > 0 && p.members[0].Kernel != m.Kernel {
		p.config.Log.Warn("workers have different kernels, so results will repeat only to rounding; "+
			"MEANFIELD_KERNEL picks one", zap.Strings("kernels", []string{p.members[0].Kernel, m.Kernel}))
	}
	p.members = append(p.members, m)
	p.announce()
}

func (p *Pool) evict(m *member) {
	m.leave()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
	if p.life.Err() == nil {
		p.config.Log.Warn("worker lost", zap.String("worker", m.Name), zap.Int("left", len(p.members)))
	}
	p.announce()
}

// suspend keeps the worker connected, so that it still hears when the run is over.
func (p *Pool) suspend(w fanout.Worker, cause error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	m := p.member(w.ID)
	if m != nil && m.suspended {
		return
	}
	p.config.Log.Warn("worker failed, and is left out for a while", zap.String("worker", w.Name), zap.Error(cause))
	if m == nil {
		return
	}
	m.suspended, m.suspension = true, max(2*m.suspension, p.firstSuspension)
	p.announce()
	time.AfterFunc(m.suspension, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		m.suspended = false
		p.announce()
	})
}

// announce wakes those who wait for a change. The mutex must be held.
func (p *Pool) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}
