//go:build !nogpu && (amd64 || gpu)

package gpu

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestParticlesMatchPlainLoop(t *testing.T) {
	enginetest.CheckAccuracy(t, particles.GPU, map[string]enginetest.Opener{"cuda": onGPU(t)})
}

func TestEverySettingMatchesPlainLoop(t *testing.T) {
	enginetest.CheckSettings(t, particles.GPU, map[string]enginetest.Opener{"cuda": onGPU(t)})
}

func TestALargeRunMatchesPlainLoop(t *testing.T)           { onGPU(t).CheckLarge(t, particles.GPU) }
func TestTinyStepsAreNotRoundedAway(t *testing.T)          { onGPU(t).CheckTinySteps(t) }
func TestALongBatchIsNotRoundedAway(t *testing.T)          { onGPU(t).CheckLongBatch(t) }
func TestLargeStepsOnASphere(t *testing.T)                 { onGPU(t).CheckLargeStepsOnASphere(t) }
func TestResidualsAloneRebuildTheParticles(t *testing.T)   { onGPU(t).CheckReplay(t) }
func TestResumingAfterEveryPauseKeepsTheBits(t *testing.T) { onGPU(t).CheckResuming(t) }
func TestARunResumesUnderOtherBlocks(t *testing.T)         { onGPU(t).CheckChangingBlocks(t) }
func TestStartsAreThoseOfTheCPU(t *testing.T)              { onGPU(t).CheckStarts(t) }
func TestObservationsMatchPlainLoops(t *testing.T)         { onGPU(t).CheckObservations(t) }
func TestEveryWindowFindsTheSameDivergence(t *testing.T)   { onGPU(t).CheckDivergence(t) }
func TestBadFormulasAreNamed(t *testing.T)                 { onGPU(t).CheckBadFormulas(t) }

// wideModel is a random model whose w is mostly too large for shared memory.
func wideModel(seed int) *model.Model {
	m := enginetest.VariedModel(seed)
	m.N, m.Data = 130+2*seed, enginetest.Isotropic(1, []int{81, 130, 320, 515}[seed%4]).Data
	m.Epsilon /= 10
	return m
}

// scant opens shards with a single spare record, as if the GPU were nearly full.
func scant(open enginetest.Opener) enginetest.Opener {
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		e, err := open(m, span, start)
		if err == nil {
			e.(*Shard).spareTiles = 1
		}
		return e, err
	}
}

func TestLargeDimensionsMatchPlainLoop(t *testing.T) {
	open := onGPU(t)
	for seed := range 24 {
		m := wideModel(seed)
		state, _ := enginetest.Train(t, m, open.All(t, m), particles.Progress{Window: []int{7, 48, 200}[seed%3]})
		if e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m)); !(e < 1e-4) {
			t.Errorf("seed %d: error %.2g of the distance moved", seed, e)
		}
	}
}

// A ramp with a fixed a has recurrences of its own.
func TestUnrolledRecurrencesMatchPlainLoop(t *testing.T) {
	open := onGPU(t)
	for i, dim := range []int{1, 6, 16, 16, 17, 40, 40, 100, 128} {
		m := enginetest.Isotropic(100, dim)
		m.Epsilon, m.Train.B, m.Init.B.Mean, m.Batch, m.Decay = 1e-4, i%2 == 0, 0.5, []int{1, 1, 4}[i%3], float64(i/6)
		m.Blocks.Steps = int64([]int{8, 16, 24}[(i+i/3)%3] / m.Batch)
		want := enginetest.PlainSGD(m)
		for _, window := range []int{1, 24, 96} {
			state, _ := enginetest.Train(t, m, open.All(t, m), particles.Progress{Window: window})
			if e := enginetest.RelativeError(m, particles.DecodeRows(state), want); !(e < 1e-4) {
				t.Errorf("d = %d, window %d: error %.2g of the distance moved", dim, window, e)
			}
		}
	}
}

// These are the networks that bench/gpu/run times, with a pilot and at every length that it times.
func TestTheTimedNetworksMatchPlainLoop(t *testing.T) {
	open := onGPU(t)
	for _, m := range []*model.Model{enginetest.Isotropic(16_400, 40), enginetest.Teacher(16_400, 40, model.Tanh)} {
		m.Steps, m.Blocks.Steps = 96, BlockSteps(m)
		want, lengths := enginetest.PlainSGD(m), chunkRows
		if setMockMemory != nil {
			lengths = []int{int(m.Blocks.Steps)} // the mock is slow, and smaller runs test the others
		}
		for _, rows := range lengths {
			m.Blocks.Steps = int64(rows)
			state, _ := enginetest.Train(t, m, open.All(t, m), particles.Progress{Link: particles.GPU})
			if e := enginetest.RelativeError(m, particles.DecodeRows(state), want); !(e < enginetest.Tolerance) {
				t.Errorf("%s in blocks of %d: error %.2g of the distance moved", m.Activation.Kind, rows, e)
			}
		}
	}
}

func TestBitsDoNotDependOnShardsOrMemory(t *testing.T) {
	open := onGPU(t)
	for seed := range 30 {
		m, windowing := enginetest.RandomModel(seed), enginetest.Windowing(seed)
		m.N = 1100
		if seed%2 == 1 {
			m, windowing = wideModel(seed/2), particles.Progress{Window: 100}
		}
		want, wantProgress := enginetest.Train(t, m, open.All(t, m), windowing)
		got, progress := enginetest.Train(t, m, enginetest.Fleet(t, m, scant(open), open), windowing)
		if !bytes.Equal(got, want) || !reflect.DeepEqual(progress, wantProgress) {
			t.Errorf("seed %d: the run differs", seed)
		}
	}
}

func TestCPUAndGPUShareARun(t *testing.T) {
	open := onGPU(t)
	for seed := range 16 {
		m := enginetest.RandomModel(seed)
		m.N = 3100
		want, _ := enginetest.Train(t, m, onCPU.All(t, m), particles.Progress{})
		mixed := enginetest.Fleet(t, m, open, onCPU, open)
		got, _ := enginetest.Train(t, m, mixed, particles.Progress{Link: particles.Cluster})
		if e := enginetest.RelativeError(m, particles.DecodeRows(got), particles.DecodeRows(want)); !(e < 1e-4) {
			t.Errorf("seed %d: error %.2g of the distance moved", seed, e)
		}
	}
}

// With σ = 0 and starts at 0, one step is the noise times a power of two.
func TestNoiseHasTheBitsOfTheCPU(t *testing.T) {
	m := enginetest.Quadratic(1000)
	m.Seed, m.Activation.Coefficients, m.Init = 1<<40+5, []float64{0}, model.Init{Rows: make([]float64, m.N*m.Width())}
	m.Train, m.Epsilon, m.Temperature, m.Steps = model.Groups{A: true, B: true, W: true}, 0.25, 1, 1<<33+1
	var states [2][]float64
	for i, open := range []enginetest.Opener{onCPU, onGPU(t)} {
		all := model.Span{To: m.N}
		state := bytes.NewReader(particles.EncodeRows(m.Init.Rows))
		e := enginetest.Must(open(m, all, particles.Start{Step: m.Steps - 1, State: state}))
		defer e.Close()
		if err := e.Exchange(t.Context(), []float64{0}, nil, nil, nil); err != nil {
			t.Fatal(err)
		}
		states[i] = particles.DecodeRows(enginetest.Must(e.Export(t.Context(), all)))
	}
	if !slices.Equal(states[0], states[1]) || slices.Contains(states[0], 0) {
		t.Errorf("the noise is %v, and on the CPU %v", states[1][:4], states[0][:4])
	}
}

func TestTheLastOfVeryManyParticlesStartAsOnTheCPU(t *testing.T) {
	m := enginetest.Isotropic(1e11+7, 40)
	m.Init.A, m.Init.W.Kind = model.Law{Kind: model.Normal, Scale: 1}, model.Sphere
	span := layout.Of(m).SlabSpan(layout.Of(m).Slabs()-2, layout.Of(m).Slabs())
	e := enginetest.Must(onGPU(t)(m, span, particles.Start{}))
	defer e.Close()
	if !slices.Equal(particles.DecodeRows(enginetest.Must(e.Export(t.Context(), span))), m.StartRows(span)) {
		t.Error("they start elsewhere")
	}
}

func TestLongCallsGoInPieces(t *testing.T) {
	open, ctx := onGPU(t), t.Context()
	m := enginetest.Isotropic(70, 5)
	m.Steps = 10_000
	log := slices.Repeat([]float64{0.5, -1, 0.25, 0.125}, int(m.Steps)/4)
	atOnce, inParts, cpu := open.All(t, m), open.All(t, m), onCPU.All(t, m)
	err := errors.Join(atOnce.Exchange(ctx, log, nil, nil, nil), cpu.Exchange(ctx, log, nil, nil, nil))
	for part := range slices.Chunk(log, 999) {
		err = errors.Join(err, inParts.Exchange(ctx, part, nil, nil, nil))
	}
	var got, want particles.Outcome
	err = errors.Join(err, atOnce.Evaluate(ctx, 7, 9000, &got), cpu.Evaluate(ctx, 7, 9000, &want))
	if err != nil {
		t.Fatal(err)
	}
	all := model.Span{To: m.N}
	if !bytes.Equal(enginetest.Must(atOnce.Export(ctx, all)), enginetest.Must(inParts.Export(ctx, all))) {
		t.Error("a long commit differs from its parts")
	}
	for k := range want.Labels {
		if !(math.Abs(got.Prediction(k, m)-want.Prediction(k, m)) < 1e-5) {
			t.Fatalf("held-out sample %d gives %v, want %v", k, got.Prediction(k, m), want.Prediction(k, m))
		}
	}
}

func TestManyParticlesCrossTheBusInPieces(t *testing.T) {
	open := onGPU(t)
	m := enginetest.Isotropic(120_001, 41)
	span := layout.Of(m).SlabSpan(3, layout.Of(m).Slabs())
	m.Init.Rows = m.StartRows(model.Span{To: m.N})
	state := particles.EncodeRows(m.Init.Rows)
	for _, start := range []particles.Start{{}, {State: bytes.NewReader(state)}} {
		e := enginetest.Must(open(m, span, start))
		defer e.Close()
		part := model.Span{From: span.From + 17, To: m.N}
		if !bytes.Equal(enginetest.Must(e.Export(t.Context(), part)), state[part.From*layout.Of(m).StateSize():]) {
			t.Error("the particles came back changed")
		}
	}
	if _, err := open(m, span, particles.Start{State: bytes.NewReader(state[:len(state)-1])}); err == nil {
		t.Error("a short state was taken")
	}
}

func TestSumsKeepEveryScale(t *testing.T) {
	open := onGPU(t)
	m := enginetest.Quadratic(640)
	m.Activation.Coefficients = []float64{1}
	for _, a := range []float64{-0x3p-60, 0x1p-20, -1.5, 0x7p30, -0x1p53, 0x1p54, 0x1p60, math.NaN()} {
		m.Init.A.Mean = a
		var out particles.Outcome
		if err := open.All(t, m).Evaluate(t.Context(), 0, 1, &out); err != nil {
			t.Fatal(err)
		}
		got, want := out.Sums[0].Value(), a*float64(m.N)
		if fits := math.Abs(want) < 0x1p63; (fits && got != want) || (!fits && !math.IsNaN(got)) {
			t.Errorf("%d times %v is %v", m.N, a, got)
		}
	}
}

func TestShardsShareAGPUAcrossGoroutines(t *testing.T) {
	open, m := onGPU(t), enginetest.Isotropic(300, 40)
	var states [4][]byte
	var group sync.WaitGroup
	for i := range states {
		e := open.All(t, m)
		group.Go(func() { states[i], _ = enginetest.Train(t, m, e, particles.Progress{Window: 30}) })
	}
	group.Wait()
	for _, state := range states {
		if len(state) == 0 || !bytes.Equal(state, states[0]) {
			t.Error("repeated runs differ")
		}
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	open, m, ctx := onGPU(t), enginetest.Isotropic(100, 40), t.Context()
	e, all := open.All(t, m), model.Span{To: m.N}
	refused := func(what string, err error) {
		if err == nil {
			t.Errorf("%s was not refused", what)
		}
	}
	export := func(what string, ctx context.Context, span model.Span) {
		_, err := e.Export(ctx, span)
		refused(what, err)
	}
	_, err := open(m, model.Span{From: 1, To: m.N}, particles.Start{})
	refused("part of a slab", err)
	_, err = e.Project(ctx, all, model.Projection{Blocks: [][]int{{40}}})
	refused("a coordinate past d", err)
	refused("a commit past the end", e.Exchange(ctx, make([]float64, m.Steps+1), nil, nil, nil))
	refused("a negative sample", e.Evaluate(ctx, -1, 1, &particles.Outcome{}))
	export("a span past N", ctx, model.Span{To: m.N + 1})
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	export("a cancelled export", cancelled, all)
	if err := e.Exchange(ctx, []float64{1}, nil, nil, nil); err != nil {
		t.Fatal(err)
	}
	export("an export between stops", ctx, all)
	refused("a cancelled exchange", e.Exchange(cancelled, []float64{1}, nil, nil, nil))
	e.Close()
	refused("a closed shard", e.Exchange(ctx, nil, nil, nil, nil))
}
