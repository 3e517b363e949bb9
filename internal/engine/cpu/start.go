package cpu

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// start writes Model.StartRows into a tile. The usual starts are drawn in place, which is five times as quick.
func (t tile) start(m *model.Model, particles span) {
	if m.Init.Rows != nil || m.Init.Mirror || m.Sphere > 0 {
		t.set(m.StartRows(particles), m.Width())
		return
	}
	source := kernel.Source{Seed: m.StartSeed(), Purpose: kernel.Starts}
	source.Normals(t.high, uint64(particles.From/tileSize*m.Width()))
	rows := m.Layout()
	t.draw(rows.A, m.Init.A)
	t.draw(rows.B, m.Init.B)
	factors := t.startFactors(m)
	for at := rows.W.From * tileSize; at < len(t.high); at += tileSize {
		w := (*[tileSize]float32)(t.high[at:])
		for lane := range w {
			w[lane] *= factors[lane]
		}
	}
	clearPadding(t.high, particles.Len())
	clearPadding(t.low, particles.Len())
}

// draw turns the standard normals in some rows into draws from a law.
func (t tile) draw(rows span, law model.Law) {
	for at := rows.From * tileSize; at < rows.To*tileSize; at++ {
		t.high[at], t.low[at] = engine.Split(law.Draw(float64(t.high[at])))
	}
}

// startFactors turn each particle's standard normals into its w.
func (t tile) startFactors(m *model.Model) (factors [tileSize]float32) {
	law := m.Init.W
	if law.Kind != model.Sphere {
		factor := float32(law.Scale / math.Sqrt(float64(m.Data.Dim)))
		for lane := range factors {
			factors[lane] = factor
		}
		return factors
	}
	var norms [tileSize]float64
	t.squaredNorms(m.Layout().W, &norms)
	for lane, norm2 := range norms {
		factors[lane] = float32(law.Scale / math.Sqrt(max(norm2, 1e-30)))
	}
	return factors
}
