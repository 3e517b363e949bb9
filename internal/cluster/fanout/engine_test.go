package fanout

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

var onCluster = particles.Progress{Link: particles.Cluster}

func steadyWorld(workers int) *world {
	w := &world{}
	for range workers {
		w.add(1e-6, plenty)
	}
	return w
}

func open(t *testing.T, w *world, m *model.Model) *Engine {
	t.Helper()
	e, err := Open(t.Context(), w, jobOf(m))
	check(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func train(t *testing.T, m *model.Model, e *Engine) {
	t.Helper()
	follow(t, m, onCluster, e, particles.NewTrainer(m, e, onCluster), func(particles.Start) {})
}

func TestSpareWorkersStayIdle(t *testing.T) {
	w, m := steadyWorld(7), plainModel(3, 200)
	train(t, m, open(t, w, m))
	if w.working() != 3 {
		t.Errorf("%d workers hold 3 slabs", w.working())
	}
}

func TestALateJoinerIsUsedWithNoStopOrCheckpoint(t *testing.T) {
	w, m := steadyWorld(1), plainModel(8, 5000)
	e := open(t, w, m)
	w.add(1e-6, plenty)
	train(t, m, e)
	if w.working() != 2 {
		t.Error("the second worker got nothing")
	}
}

func TestFasterWorkersGetMore(t *testing.T) {
	w, m := &world{}, plainModel(16, 5000)
	fast, slow := w.add(1e-6, plenty), w.add(3e-6, plenty)
	train(t, m, open(t, w, m))
	if ratio := float64(fast.particles) / float64(slow.particles); ratio < 2 || ratio > 5 {
		t.Errorf("a worker three times as fast holds %d particles against %d", fast.particles, slow.particles)
	}
}

func TestEqualWorkersAreLeftAlone(t *testing.T) {
	w, m := steadyWorld(3), plainModel(10, 5000)
	e := open(t, w, m)
	train(t, m, e)
	if e.builds != 1 {
		t.Errorf("shards were built %d times", e.builds)
	}
}

func TestTheLogStaysShortWithoutCheckpoints(t *testing.T) {
	m := plainModel(2, 50_000)
	e := open(t, steadyWorld(2), m)
	e.logLimit = 10_000
	train(t, m, e)
	if cap(e.log.commit) > 3*e.logLimit {
		t.Errorf("the log grew to %d residuals", cap(e.log.commit))
	}
}

func TestSharesRespectMemory(t *testing.T) {
	w, m := &world{}, plainModel(10, 100)
	small := w.add(1e-6, layout.Of(m).ShardBytes(layout.Of(m).SlabSpan(0, 2).Len()))
	large := w.add(1e-6, plenty)
	e := open(t, w, m)
	train(t, m, e)
	if small.particles == 0 || layout.Of(m).ShardBytes(small.particles) > small.Memory {
		t.Errorf("the small worker holds %d particles", small.particles)
	}
	large.dead = true
	if _, err := e.Summarise(t.Context()); !errors.Is(err, errWaiting) {
		t.Errorf("with too little memory left the engine should wait, not give %v", err)
	}
}

func TestAWorkerWhosePartOfAMachineShrinksIsNotCountedTwice(t *testing.T) {
	w, m := &world{}, plainModel(10, 100)
	m.N = 200_000
	machine := layout.Of(m).ShardBytes(m.N * 2 / 3)
	staying, leaving := w.add(1e-6, machine), w.add(1e-6, machine)
	e := open(t, w, m)
	leaving.dead = true
	staying.Memory = machine / 2
	w.add(1e-6, machine/2)
	if _, err := e.Summarise(t.Context()); !errors.Is(err, errWaiting) {
		t.Errorf("one machine cannot hold the run, so the engine should wait, not give %v", err)
	}
}

func TestTrafficDoesNotGrowWithTheParticles(t *testing.T) {
	var traffic [2]int
	for i, slabs := range []int{2, 40} {
		w, m := steadyWorld(2), plainModel(slabs, 100)
		e := open(t, w, m)
		w.traffic = 0
		check(t, e.Exchange(t.Context(), make([]float64, 32), nil, make([]float64, 32), new(particles.Outcome)))
		traffic[i] = w.traffic
	}
	if math.Abs(float64(traffic[1]-traffic[0])) > 8 { // the durations in the replies vary in length
		t.Errorf("an exchange took %d bytes, and %d with twenty times the particles", traffic[0], traffic[1])
	}
}

func TestLargeTablesAndStartsTravelInChunksAndTablesOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	w, m := steadyWorld(2), plainModel(1, 50)
	m.N = 100_000
	withTable(m, random, 60_000)
	m.Init.Rows = normals(random, m.N*m.Width())
	train(t, m, open(t, w, m))
	open(t, w, m)
	if sent := w.machines[0].tablesSent; sent != 1 {
		t.Errorf("the table was sent %d times", sent)
	}
}

func TestErrorsThatNoWorkerCanMendAreReturned(t *testing.T) {
	m := plainModel(2, 100)
	job := jobOf(m)
	job.Start.State = bytes.NewReader(make([]byte, 10))
	w := steadyWorld(2)
	_, err := Open(t.Context(), w, job)
	if err == nil || !strings.Contains(err.Error(), "reading the particles") || w.streams != 0 {
		t.Errorf("a short state gave %v, and left %d streams", err, w.streams)
	}
	_, err = open(t, w, m).Project(t.Context(), model.Span{To: 1}, model.Projection{Coordinates: []int{99}})
	if err == nil || !strings.Contains(err.Error(), "no coordinate 99") || len(w.Workers()) != 2 {
		t.Errorf("a bad projection gave %v, and left %d workers", err, len(w.Workers()))
	}
}

func TestDivergenceComesBackAsSuch(t *testing.T) {
	m := plainModel(2, 1000)
	m.Epsilon, m.Activation = 10, model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 0, 1}}
	w := steadyWorld(1)
	serial, err := OpenSerial(t.Context(), w, jobOf(m), particles.Progress{Link: particles.Embedded})
	check(t, err)
	defer serial.Close()
	for _, trainer := range []advancer{serial, particles.NewTrainer(m, open(t, steadyWorld(2), m), onCluster)} {
		err := trainer.Advance(t.Context(), m.Steps)
		if _, diverged := errors.AsType[*particles.DivergedError](err); !diverged {
			t.Errorf("%T gave %v", trainer, err)
		}
	}
}

func TestKernelNamesEveryInstructionSetUsed(t *testing.T) {
	w := steadyWorld(2)
	w.machines[0].Kernel, w.machines[1].Kernel = "avx512", "neon"
	if got := open(t, w, plainModel(2, 1)).Kernel(); got != "avx512+neon" {
		t.Errorf("Kernel() = %q", got)
	}
}

// Dealing slabs out one by one, each to whoever would finish it first, is optimal.
func TestApportionIsAsGoodAsDealing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for range 2000 {
		speeds, room := make([]float64, 1+random.IntN(8)), []int{}
		var finishes []float64
		for i := range speeds {
			speeds[i], room = float64(1+random.IntN(20))/4, append(room, 1+random.IntN(40))
			for slab := range room[i] {
				finishes = append(finishes, float64(slab+1)/speeds[i])
			}
		}
		slices.Sort(finishes)
		slabs := 1 + random.IntN(len(finishes))
		shares := apportion(slabs, speeds, room)
		for i, share := range shares {
			if sum(shares) != slabs || share > room[i] || float64(share)/speeds[i] > finishes[slabs-1] {
				t.Fatalf("apportion(%d, %v, %v) = %v", slabs, speeds, room, shares)
			}
		}
	}
}
