package experiment

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file reads network.particles and [init].

// startFile holds the particles of init.file.
type startFile struct {
	rows   []float64
	digest []byte
	atZero int // the first particle whose w is 0, counted from 1; 0 if there is none
}

// particles reads N, for which a start file must be opened.
func (r *reader) particles(m *model.Model) (file *startFile) {
	const key = "network.particles"
	if !r.has("init.file") {
		m.N = int(r.count(key, 1, maxParticles))
		weights := float64(m.N) * float64(m.Data.Dim)
		if weights > maxWeights {
			r.failf(key, "times data.dim is %.3g; the limit is %g", weights, float64(maxWeights))
		}
		return nil
	}
	path := r.path("init.file")
	if r.err != nil {
		return nil
	}
	file, err := r.inputs.starts.get(fmt.Sprint(m.Layout(), " ", path), func() (*startFile, error) {
		return readStart(path, m.Layout())
	})
	if !r.check("init.file", err) {
		return nil
	}
	m.N = len(file.rows) / m.Width()
	n := r.countOr(key, m.N, 1, maxParticles)
	if n != int64(m.N) {
		r.failf("init.file", "has shape (%d, %d), but %s is %d", m.N, m.Width(), key, n)
	}
	return file
}

func (r *reader) start(m *model.Model, file *startFile) {
	if file != nil {
		m.Init.Rows = file.rows
		if m.Sphere > 0 && file.atZero > 0 {
			r.failf("init.file", "starts particle %d at w = 0, which cannot be put on network.sphere", file.atZero)
		}
		// A run that goes on from another's particles must not be shown the same samples and noise again.
		if !r.has("data.seed") {
			mixed := sha256.Sum256(binary.LittleEndian.AppendUint64(slices.Clone(file.digest), m.Seed))
			m.Seed = binary.LittleEndian.Uint64(mixed[:]) >> 1
		}
		return
	}
	m.Init = model.Init{W: r.weightLaw(), A: r.scalarLaw("init.a"), B: r.scalarLaw("init.b")}
	if m.Sphere > 0 && m.Init.W.Scale == 0 {
		r.failf("init.w.scale", "is 0, and w = 0 cannot be put on network.sphere")
	}
	seed := r.ownSeed("init.seed", m.Seed)
	if seed != m.Seed {
		m.Init.Seed = &seed
	}
	m.Init.Mirror = r.flag("init.mirror")
	if m.Init.Mirror && m.N%2 != 0 {
		r.failf("init.mirror", "needs an even number of network.particles, not %d", m.N)
	}
}

func (r *reader) weightLaw() model.Law {
	if r.has("init.w") {
		r.failf("init.w", `must be a law, such as { law = "normal", scale = 1.0 }`)
	}
	kind := model.LawKind(r.choice("init.w.law", "normal", "sphere"))
	return model.Law{Kind: kind, Scale: r.nonNegative("init.w.scale")}
}

func (r *reader) scalarLaw(key string) model.Law {
	if !r.has(key+".law") && !r.has(key+".mean") && !r.has(key+".scale") {
		const want = `a number within ±1e15, or a law such as { law = "signs", scale = 1.0 }`
		return model.Law{Mean: read(r, key, nil, want, r.evaluate)}
	}
	if r.has(key) {
		r.failf(key, "is given both as a number and as a law")
	}
	return model.Law{
		Kind:  model.LawKind(r.choice(key+".law", "normal", "uniform", "signs")),
		Mean:  r.real(key + ".mean"),
		Scale: r.nonNegative(key + ".scale"),
	}
}

func readStart(path string, layout model.Layout) (*startFile, error) {
	width := layout.Width()
	const bytesPerValue = 8
	most := min(maxStartBytes, machine.Memory()/3)
	source, err := fileAt(path)
	if err != nil {
		return nil, err
	}
	rows, err := source.Array(func(rows, columns int) error {
		if columns != width {
			a := "a"
			if layout.A.Len() > 1 {
				a = fmt.Sprintf("a1…a%d", layout.A.Len())
			}
			const problem = "has shape (%d, %d), but needs N rows of dim + %d = %d columns: %s, b, w1…wd"
			return fmt.Errorf(problem, rows, columns, layout.W.From, width, a)
		}
		if int64(rows) > most/bytesPerValue/int64(width) {
			return fmt.Errorf("has %d particles; the limit here is %s", rows, humanize.IBytes(uint64(most)))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(rows, outOfRange)
	if i >= 0 {
		const problem = "%s: holds %g at [%d, %d]; every value must be within ±1e15"
		return nil, fmt.Errorf(problem, path, rows[i], i/width, i%width)
	}
	file, hash, particle := &startFile{rows: rows}, sha256.New(), 0
	var encoded []byte
	for row := range slices.Chunk(rows, width) {
		particle++
		encoded, _ = binary.Append(encoded[:0], binary.LittleEndian, row) // numbers always encode
		hash.Write(encoded)
		if file.atZero == 0 && !slices.ContainsFunc(layout.W.Of(row), func(w float64) bool { return w != 0 }) {
			file.atZero = particle
		}
	}
	file.digest = hash.Sum(nil)
	return file, nil
}
