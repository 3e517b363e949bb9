//go:build unix

package main

import (
	"encoding/json"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/relay"
)

// manyExchanges makes a run last a minute or more over a slow cable, and a moment without.
const manyExchanges = "--window=6"

func TestFaultsLeaveTheBitsAlone(t *testing.T) {
	t.Parallel()
	undisturbed := newSite(t, short, "").run(1, manyExchanges)
	for name, fault := range map[string]func(*site){
		"all workers killed":    killWorkers,
		"frozen and cut off":    freezeAndCut,
		"coordinator restarted": restartCoordinator,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, short, "")
			fault(s)
			s.sameAs(undisturbed, "particles.npy", "trajectory.csv")
		})
	}
}

// slowCable holds a run back, so that a fault lands in the middle of it on any machine.
type slowCable struct {
	*relay.Relay
	released atomic.Bool
}

func (s *site) slowWorker() (*process, *slowCable) {
	cable := new(slowCable)
	cable.Relay = must(relay.New(s.address, func(arrived time.Time, _ int) {
		if !cable.released.Load() {
			time.Sleep(100*time.Millisecond - time.Since(arrived))
		}
	}))
	s.t.Cleanup(func() { cable.Close() })
	return s.worker("--coordinator", cable.Addr().String()), cable
}

func killWorkers(s *site) {
	first := s.worker()
	second, _ := s.slowWorker()
	coordinator := s.coordinator(2, manyExchanges, "--checkpoint-every", "2")
	coordinator.await("a checkpoint", s.checkpointed)
	first.kill()
	coordinator.says(1, "worker lost")
	second.kill()
	coordinator.says(1, "no workers are left")
	late := s.worker()
	coordinator.exits(0, "")
	late.exits(0, "")
}

func freezeAndCut(s *site) {
	frozen := s.worker()
	cut, cable := s.slowWorker()
	coordinator := s.coordinator(2, manyExchanges, "--checkpoint-every", "0")
	coordinator.await("some exchanges", func() bool { return cable.Bytes() > 10_000 })
	frozen.signal(syscall.SIGSTOP)
	cable.Cut(true)
	coordinator.says(2, "worker lost")
	coordinator.says(1, "no workers are left")

	// Each comes back by itself.
	cable.Cut(false)
	coordinator.says(3, "worker joined")
	cut.signal(syscall.SIGSTOP)
	frozen.signal(syscall.SIGCONT)
	coordinator.exits(0, "")
	frozen.exits(0, "")
}

func restartCoordinator(s *site) {
	slow, cable := s.slowWorker()
	workers := []*process{s.worker(), slow}
	first := s.coordinator(2, manyExchanges, "--checkpoint-every", "2")
	first.await("a checkpoint", s.checkpointed)
	first.kill()
	cable.released.Store(true)
	workers = append(workers, s.worker())
	s.coordinator(3, manyExchanges).exits(0, "")
	for _, w := range workers {
		w.exits(0, "")
	}
	var summary struct {
		Resumed int64 `json:"resumed_from_step"`
	}
	if err := json.Unmarshal(s.result("summary.json"), &summary); err != nil || summary.Resumed == 0 {
		s.t.Errorf("the run did not resume: %v", err)
	}
}
