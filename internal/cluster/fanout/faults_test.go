package fanout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// plainModel has so many slabs, the last of them not full.
func plainModel(slabs int, steps int64) *model.Model {
	m := &model.Model{
		Seed: 1, N: 1, Epsilon: 1e-4, Steps: steps,
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 5, Informative: 5, Delta: 0.5},
		Activation: model.Activation{Kind: model.Tanh},
		Train:      model.Groups{A: true, W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
	for layout.Of(m).Slabs() < slabs {
		m.N += 7
	}
	return m
}

func normals(random *rand.Rand, count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = random.NormFloat64() / 2
	}
	return values
}

func withTable(m *model.Model, random *rand.Rand, rows int) {
	table := &samples.Table{X: normals(random, rows*m.Data.Dim), Y: normals(random, rows)}
	m.Data = samples.Law{Kind: samples.File, Dim: m.Data.Dim, Table: table}
}

// randomModel has any of the settings, and up to nine slabs.
func randomModel(random *rand.Rand) *model.Model {
	m := enginetest.VariedModel(random.IntN(1 << 20))
	m.Epsilon, m.Every = min(m.Epsilon, 1e-4), 0
	m.Steps = max((300+random.Int64N(600))/int64(m.BatchSize()), 6)
	m.Stops = []int64{1 + random.Int64N(m.Steps/3), m.Steps/3 + 1 + random.Int64N(m.Steps/3)}
	for slabs := 1 + random.IntN(9); layout.Of(m).Slabs() < slabs; {
		m.N += 14
	}
	if random.IntN(4) == 0 {
		m.Init.Rows = normals(random, m.N*m.Width())
	}
	if m.Seed%3 == 0 {
		m.Blocks = model.Blocks{Steps: 7, PilotStride: 3}
	}
	return m
}

// severalOutputs has any of the settings, and three slabs. It is in many dimensions, where a slab is small.
func severalOutputs(random *rand.Rand) *model.Model {
	for {
		m := enginetest.SeveralOutputs(random.IntN(1 << 20))
		if m.Data.Dim < 60 || m.Outputs() > 20 || m.Batch > 5 {
			continue
		}
		m.Every, m.Stops = 0, []int64{m.Steps / 3}
		for layout.Of(m).Slabs() < 3 {
			m.N += 14
		}
		return m
	}
}

func jobOf(m *model.Model) Job {
	job := Job{Model: m}
	if m.Data.Table != nil {
		job.TableDigest = wire.TableDigest(m.Data.Table)
	}
	return job
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// view is everything that can be asked of an engine at a stop.
type view struct {
	Summary particles.Summary
	HeldOut particles.Outcome
	Rows    []float64
	State   []byte
}

func observe(t *testing.T, m *model.Model, e particles.Engine) (v view) {
	t.Helper()
	var err error
	v.Summary, err = e.Summarise(t.Context())
	check(t, err)
	check(t, e.Evaluate(t.Context(), 3, 20, &v.HeldOut))
	onto := model.Projection{Coordinates: []int{0}, Blocks: [][]int{{0, m.Data.Dim - 1}}, Outputs: m.Outputs()}
	v.Rows, err = e.Project(t.Context(), model.Span{From: m.N / 3, To: m.N}, onto)
	check(t, err)
	v.State, err = e.Export(t.Context(), model.Span{To: m.N})
	check(t, err)
	return v
}

type advancer interface {
	Advance(ctx context.Context, stop int64) error
	Progress() particles.Progress
}

// follow trains beside one undisturbed shard, and demands the same bits at every stop.
func follow(
	t *testing.T, m *model.Model, begin particles.Progress, e particles.Engine, trainer advancer,
	atStop func(particles.Start),
) {
	t.Helper()
	reference, err := particles.NewShard(m, model.Span{To: m.N}, particles.Start{}, particles.Options{Threads: 1})
	check(t, err)
	defer reference.Close()
	undisturbed := particles.NewTrainer(m, reference, begin)
	for step := int64(0); step < m.Steps; {
		step = m.StopAfter(step)
		check(t, undisturbed.Advance(t.Context(), step))
		check(t, trainer.Advance(t.Context(), step))
		got := observe(t, m, e)
		if !reflect.DeepEqual(got, observe(t, m, reference)) {
			t.Fatalf("the particles differ at step %d", step)
		}
		if got, want := trainer.Progress().LabelError, undisturbed.Progress().LabelError; got != want {
			t.Fatalf("the label error is %g, not %g", got, want)
		}
		atStop(particles.Start{Step: step, State: bytes.NewReader(got.State)})
	}
}

func sometimes(random *rand.Rand, do func(particles.Start)) func(particles.Start) {
	return func(start particles.Start) {
		if random.IntN(3) == 0 {
			do(start)
		}
	}
}

// followThroughFaults trains on workers that come and go, and returns their world.
func followThroughFaults(t *testing.T, random *rand.Rand, m *model.Model, window int) (*world, particles.Progress) {
	lifetime := func() int { return random.IntN(4 << random.IntN(8)) }
	w := &world{random: random, arrivals: 0.2, lifetime: lifetime}
	for range random.IntN(8) {
		w.addRandom()
	}
	e, err := Open(t.Context(), w, jobOf(m))
	check(t, err)
	e.logLimit = 1 << random.IntN(12)
	begin := particles.Progress{Link: particles.Cluster, Window: window}
	trainer := particles.NewTrainer(m, e, begin)
	follow(t, m, begin, e, trainer, sometimes(random, e.Checkpointed))
	check(t, e.Close())
	if w.streams != 0 || w.files != 0 {
		t.Errorf("%d streams and %d files are left open", w.streams, w.files)
	}
	return w, trainer.Progress()
}

func TestRandomFaultsLeaveTheBitsAlone(t *testing.T) {
	var deaths, copies int
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w, _ := followThroughFaults(t, random, randomModel(random), []int{0, 0, 1, 7, 24, 64}[random.IntN(6)])
			deaths, copies = deaths+w.deaths, copies+w.copies
		})
	}
	if deaths < 300 || copies < 50 {
		t.Errorf("the schedules are too tame: %d deaths and %d copies", deaths, copies)
	}
}

func TestSeveralOutputsOutlastFaults(t *testing.T) {
	var deaths, copies int
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 4))
			w, _ := followThroughFaults(t, random, severalOutputs(random), []int{0, 0, 1, 7, 24}[seed%5])
			deaths, copies = deaths+w.deaths, copies+w.copies
		})
	}
	if deaths < 30 || copies < 5 {
		t.Errorf("the schedules are too tame: %d deaths and %d copies", deaths, copies)
	}
}

func TestThePlainEngineOutlastsFaults(t *testing.T) {
	deaths := 0
	for seed := range uint64(4) {
		m := plainModel(3, 120)
		m.Activation, m.Stops = model.Activation{Kind: model.Formula, Formula: "sin(z^2)"}, []int64{50}
		w, _ := followThroughFaults(t, rand.New(rand.NewPCG(seed, 3)), m, []int{0, 7}[seed%2])
		deaths += w.deaths
		if got := open(t, steadyWorld(2), m).Kernel(); got != particles.Plain {
			t.Errorf("the kernel is %s", got)
		}
	}
	if deaths == 0 {
		t.Error("no worker died")
	}
}

func TestBlocksThatAreTriedOnceOutlastFaults(t *testing.T) {
	var deaths, triedOnce int
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			m := randomModel(random)
			m.Init.Rows, m.Temperature, m.Batch, m.Epsilon, m.Schedule = nil, 0, 1, 1e-7, ""
			for !layout.Of(m).HasPilot() {
				m.N += 1000
			}
			block := layout.Of(m).BlockSteps()
			m.Steps, m.Stops = 20*block, []int64{11*block + 1}
			w, progress := followThroughFaults(t, random, m, int(block))
			deaths += w.deaths
			if progress.Rounds < 2*m.Steps/block {
				triedOnce++
			}
		})
	}
	if deaths < 20 || triedOnce < 4 {
		t.Errorf("the schedules are too tame: %d deaths, and %d runs with blocks tried once", deaths, triedOnce)
	}
}

func TestOneBadWorkerNeverEndsARun(t *testing.T) {
	for name, spoil := range map[string]func(*pb.Reply){
		"no memory":       func(r *pb.Reply) { r.Failure, r.Unfit = "cannot allocate memory", true },
		"unknown failure": func(r *pb.Reply) { r.Failure = "something odd" },
		"short replies":   func(r *pb.Reply) { r.Sums, r.Rows, r.State = nil, nil, nil },
		"stray overflow": func(r *pb.Reply) {
			if r.Sums != nil {
				r.Sums.Overflows = []uint32{1 << 30}
			}
		},
	} {
		for _, goodReplies := range []int{0, 1, 2, 7} {
			t.Run(fmt.Sprint(name, goodReplies), func(t *testing.T) {
				w, m := steadyWorld(3), plainModel(3, 100)
				m.Stops = []int64{1, 50}
				bad, replies := w.machines[goodReplies%2], 0
				bad.spoil = func(r *pb.Reply) {
					replies++
					if replies > goodReplies {
						spoil(r)
					}
				}
				train(t, m, open(t, w, m))
				if left := len(w.Workers()); left != 2 || !bad.dead {
					t.Errorf("%d workers are left, and the bad one is among them: %v", left, !bad.dead)
				}
			})
		}
	}
}

func TestAFaultOfTheRunIsNotTriedOnEveryWorker(t *testing.T) {
	w := steadyWorld(10)
	for _, machine := range w.machines {
		machine.spoil = func(r *pb.Reply) { r.Failure = "the target is not finite" }
	}
	_, err := Open(t.Context(), w, jobOf(plainModel(1, 100)))
	if err == nil || !strings.Contains(err.Error(), "not finite") || len(w.Workers()) != 10-enoughAgreeing {
		t.Errorf("got %v, with %d workers left", err, len(w.Workers()))
	}
}

func TestWhenTheLastWorkerHasNoMemoryTheRunWaitsForAnother(t *testing.T) {
	w := steadyWorld(1)
	w.machines[0].spoil = func(r *pb.Reply) { r.Failure, r.Unfit = "cannot allocate memory", true }
	if _, err := Open(t.Context(), w, jobOf(plainModel(2, 100))); !errors.Is(err, errWaiting) {
		t.Errorf("got %v", err)
	}
}

func onAFakeClock(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) { synctest.Test(t, test) }
}

func TestSerialRunsOutlastRandomFaults(t *testing.T) {
	deaths := 0
	for seed := range uint64(30) {
		// On a real clock, a slow machine would need more time slices than any of these workers survives.
		t.Run(fmt.Sprint(seed), onAFakeClock(func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			m, begin := randomModel(random), particles.Progress{Link: particles.Embedded}
			if seed%10 == 9 {
				m = severalOutputs(random)
			}
			w := &world{random: random, single: true, lifetime: func() int { return random.IntN(25) }}
			serial, err := OpenSerial(t.Context(), w, jobOf(m), begin)
			check(t, err)
			defer serial.Close()
			follow(t, m, begin, serial, serial, sometimes(random, serial.Checkpointed))
			deaths += w.deaths
		}))
	}
	if deaths < 60 {
		t.Errorf("the schedules are too tame: %d deaths", deaths)
	}
}

func TestAPausedSerialRunKeepsItsPlaceWhenItsWorkerDies(t *testing.T) {
	m := plainModel(1, 1e12)
	m.Epsilon = 1e-9
	w := &world{random: rand.New(rand.NewPCG(1, 2)), single: true}
	serial, err := OpenSerial(t.Context(), w, jobOf(m), particles.Progress{Link: particles.Embedded})
	check(t, err)
	defer serial.Close()
	serial.Pause()
	check(t, serial.Advance(t.Context(), m.Steps))
	before := observe(t, m, serial)
	w.machines[0].dead = true
	unchanged := reflect.DeepEqual(before, observe(t, m, serial))
	if !unchanged || len(w.machines) != 2 || serial.Progress().Step != serial.Step() {
		t.Errorf("the run did not carry on from step %d on a second worker", serial.Step())
	}
}
