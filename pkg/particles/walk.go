package particles

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// With few features, a block's history costs more than moving w after every few samples. Such a
// model walks: z holds the change in w since the block began, and slopes only the latest samples.
// Large steps rule out windows, and in lock-step the history is the cheaper way.
func (m *Model) walks() bool {
	return m.Data.Dim <= 12 && m.Epsilon <= 1e-4 && m.batch() == 1 && !m.Train.A && m.Decay == 0 && m.Temperature == 0
}

// walkMode is how a block is walked when all of it is known. This alone decides the particles;
// parts of a block are tried one sample at a time.
func (b *block) walkMode() kernel.Mode {
	if b.rows()%kernel.WalkMany.Panel() == 0 {
		return kernel.WalkMany
	}
	return kernel.WalkOne
}

// movingX is sample k's features, with 0 for those whose weights are not trained.
func (p *part) movingX(b *block, k, feature int) float32 {
	if feature < p.trained.From || feature >= p.trained.To {
		return 0
	}
	return b.columns[feature*b.stride+k]
}

// linkPanels finds links[l][k] for the later samples k of l's panel.
func (p *part) linkPanels(b *block) {
	panel, width := b.walkMode().Panel(), p.model.Data.Dim+1
	b.links = resized(b.links, b.rows()*panel)
	for l, carry := range b.closing {
		earlier := b.X[l*width:][p.trained.From:p.trained.To]
		for k := l + 1; k%panel != 0; k++ {
			var dot float32
			for j, x := range b.X[k*width+p.trained.From:][:len(earlier)] {
				dot += x * earlier[j]
			}
			b.links[l*panel+k%panel] = carry * dot
		}
	}
}

func (p *part) planWalk(b *block, in buffers, residuals []float64, rows Span, sums int) {
	mode := kernel.WalkOne
	if rows.Len() == b.rows() {
		mode = b.walkMode()
	}
	if rows.From == 0 {
		p.plan.add(task{kind: clearTask, buffers: in})
	}
	// In two halves, so that one can fetch the next state and the other its spare copy.
	middle := rows.From
	if p.fetches && in&spareState != 0 {
		middle += rows.Len() / mode.Panel() / 2 * mode.Panel()
	}
	for _, half := range []Span{{rows.From, middle}, {middle, rows.To}} {
		if half.Len() == 0 {
			continue
		}
		t := task{kind: stepsTask, buffers: in, block: b, mode: mode, rows: half, sums: sums}
		if sums != discard {
			t.sums += half.From - rows.From
		}
		t.coef = &p.walkProgram(b, mode.Panel(), residuals, half)[0]
		p.plan.add(t)
	}
}

// walkProgram lists the coefficients of a walk, in the order that kernel.WalkOne describes.
func (p *part) walkProgram(b *block, panel int, residuals []float64, rows Span) []float32 {
	whole := p.plan.reserve(rows.Len() * (2*p.features.Len() + panel))
	program := whole
	for first := rows.From; first < rows.To; first += panel {
		for i := range panel {
			k, weight := first+i, float32(0)
			previous := max(k-panel, 0)
			if k >= panel {
				weight = b.closing[previous] * float32(residuals[previous])
			}
			for j := range p.features.Len() {
				feature := p.features.From + j
				program[2*panel*j+i] = weight * p.movingX(b, previous, feature)
				program[2*panel*j+panel+i] = b.columns[feature*b.stride+k]
			}
			for later := i + 1; later < panel; later++ {
				program[panel*(2*p.features.Len()+i)+later] = b.links[k*panel+later] * float32(residuals[k])
			}
		}
		program = program[panel*(2*p.features.Len()+panel):]
	}
	return whole
}
