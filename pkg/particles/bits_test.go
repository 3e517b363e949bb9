package particles

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

// fleet is an Engine made of several shards. It logs what is committed.
type fleet struct {
	*Shard
	others []*Shard
	log    []float64
}

func newFleet(t *testing.T, m *Model, count int, o Options) *fleet {
	count = min(count, m.Slabs())
	var shards []*Shard
	for i := range count {
		s := must(NewShard(m, m.SlabSpan(i*m.Slabs()/count, (i+1)*m.Slabs()/count), Start{}, o))
		t.Cleanup(func() { s.Close() })
		shards = append(shards, s)
	}
	return &fleet{Shard: shards[0], others: shards[1:]}
}

func (f *fleet) Exchange(ctx context.Context, commit, guess []float64, out *Outcome) error {
	f.log = append(f.log, commit...)
	err := f.Shard.Exchange(ctx, commit, guess, out)
	for _, s := range f.others {
		var own Outcome
		if err := s.Exchange(ctx, commit, guess, &own); err != nil {
			return err
		}
		for k, sum := range own.Sums {
			out.Sums[k].Merge(sum)
		}
	}
	return err
}

func (f *fleet) Export(ctx context.Context, _ Span) (state []byte, err error) {
	for _, s := range append([]*Shard{f.Shard}, f.others...) {
		state = append(state, must(s.Export(ctx, s.span))...)
	}
	return state, nil
}

// shardableModel is a random model with several slabs.
func shardableModel(seed int) *Model {
	m := randomModel(seed)
	m.N = 3000 + 37*seed
	return m
}

var paces = []Progress{{}, {Link: Cluster}, {Window: 1}, {Window: 5}, {Window: 64}}

func TestBitsDoNotDependOnThreadsShardsOrPolicy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for seed := range 30 {
		m, pace := shardableModel(seed), paces[seed%len(paces)]
		tier := Kernels()[seed%len(Kernels())]
		want, wantProgress := train(t, m, whole(t, m, Options{1, tier}), pace)
		frugal := whole(t, m, Options{2, tier})
		for _, p := range frugal.parts {
			p.policy = policy{keepsZ: p.keepsZ && seed%2 == 0, fetches: true}
		}
		for name, e := range map[string]Engine{
			"5 threads": whole(t, m, Options{5, tier}),
			"3 shards":  newFleet(t, m, 3, Options{2, tier}),
			"frugal":    frugal,
		} {
			if got, progress := train(t, m, e, pace); !bytes.Equal(got, want) || !reflect.DeepEqual(progress, wantProgress) {
				t.Errorf("seed %d, %s: the run differs", seed, name)
			}
		}
	}
}

func TestResidualsAloneRebuildTheParticles(t *testing.T) {
	for seed := range 60 {
		m, rng := randomModel(seed), rand.New(rand.NewPCG(uint64(seed), 1))
		original := newFleet(t, m, 1, Options{})
		want, _ := train(t, m, original, paces[seed%len(paces)])

		// The log arrives in other pieces, with idle tries between them.
		rebuilt := whole(t, m, Options{})
		for log := original.log; len(log) > 0; {
			piece := m.batch() * (1 + rng.IntN(min(len(log)/m.batch(), 60)))
			guess := make([]float64, m.batch()*rng.IntN(min((len(log)-piece)/m.batch(), 40)+1))
			for k := range guess {
				guess[k] = pick(rng, log[piece+k], log[piece+k], log[piece+k], 0.5)
			}
			if err := rebuilt.Exchange(t.Context(), log[:piece], guess, &Outcome{}); err != nil {
				t.Fatal(err)
			}
			log = log[piece:]
		}
		if !bytes.Equal(must(rebuilt.Export(t.Context(), Span{0, m.N})), want) {
			t.Errorf("seed %d: the rebuilt particles differ", seed)
		}
	}
}

func TestResumingAfterEveryPauseKeepsTheBits(t *testing.T) {
	for seed := range 40 {
		m, progress := randomModel(seed), paces[seed%len(paces)]
		want, _ := train(t, m, whole(t, m, Options{}), progress)
		var start Start
		var state []byte
		for progress.Step < m.Steps {
			shard := must(NewShard(m, Span{0, m.N}, start, Options{}))
			trainer := NewTrainer(m, shard, progress)
			trainer.Pause()
			if err := trainer.Advance(t.Context(), m.Steps); err != nil {
				t.Fatal(err)
			}
			progress = Progress{}
			if err := json.Unmarshal(must(json.Marshal(trainer.Progress())), &progress); err != nil {
				t.Fatal(err)
			}
			state = must(shard.Export(t.Context(), Span{0, m.N}))
			start = Start{progress.Step, bytes.NewReader(state)}
			shard.Close()
		}
		if !bytes.Equal(state, want) {
			t.Errorf("seed %d: the resumed run differs", seed)
		}
	}
}

func TestStartsDoNotDependOnN(t *testing.T) {
	for seed := range 20 {
		m := randomModel(seed)
		got := DecodeRows(must(whole(t, m, Options{}).Export(t.Context(), Span{0, m.N})))
		wider := *m
		wider.N = 1e6
		if !slices.Equal(got, wider.StartRows(Span{0, m.N})) {
			t.Errorf("seed %d: the first %d particles of a million start elsewhere", seed, m.N)
		}
	}
}
