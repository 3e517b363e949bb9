package gpu

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// read carries out a call that reads the particles, unless they are between two stops or the arguments are refused.
func (s *Shard) read(ctx context.Context, refusal error, work func(*driver.Queue) error) error {
	if !s.log.UpToDate() {
		refusal = particles.ErrNotAtStop
	}
	if err := cmp.Or(s.broken, refusal, ctx.Err()); err != nil {
		return err
	}
	return s.device.driver.Use(work)
}

// Evaluate implements particles.Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	return s.read(ctx, engine.CheckEvaluate(first, count), func(q *driver.Queue) error {
		out.Labels, out.Sums = out.Labels[:0], out.Sums[:0]
		heldOut, most := chunks{shape: s.shape}, s.pieceChunks()*s.rows
		for done := 0; done < count; done += most {
			err := s.builder.HeldOut(&s.block, first+done, min(most, count-done))
			if err := cmp.Or(err, q.Err(), ctx.Err()); err != nil {
				return err
			}
			heldOut.drop(len(heldOut.labels))
			heldOut.add(&s.block)
			s.sent = model.Span{}
			s.chunkBuffer.Send(q, heldOut.floats)
			s.residualBuffer.Send(q, make([]float32, len(heldOut.counts)*s.rows))
			words, _ := s.launchSweep(q, pass{count: len(heldOut.counts), still: true})
			q.Wait()
			out.Labels = append(out.Labels, heldOut.labels...)
			out.Sums = s.appendSums(out.Sums, words, heldOut.counts)
		}
		return nil
	})
}

// Summarise implements particles.Engine. The GPU adds up the means that are one variable, and the host the others.
func (s *Shard) Summarise(ctx context.Context) (particles.Summary, error) {
	means, err := s.model.CompileMeans()
	var summary particles.Summary
	err = s.read(ctx, err, func(q *driver.Queue) error {
		summary = s.summariseVariables(q, means)
		return nil
	})
	if err != nil {
		return particles.Summary{}, err
	}
	return summary, s.addFormulas(ctx, summary.Sums, means)
}

func (s *Shard) summariseVariables(q *driver.Queue, means []*formula.Formula) particles.Summary {
	const bins = 1 << (31 - engine.BinShift)
	var places []int
	var variables []int32
	for i, mean := range means {
		variable, bare := mean.Variable()
		if bare {
			places, variables = append(places, i), append(variables, int32(variable))
		}
	}
	driver.Upload(q, &s.lists, variables)
	argument := summariseArgument{
		shard: s.argument(), totals: s.totals.prepare(q, len(places)*sumWords+bins),
		variables: s.lists.Address, count: int32(len(places)), binShift: engine.BinShift,
	}
	driver.Launch(q, "summarise", s.tiles, lanes, wordBytes*lanes, argument)
	words := s.totals.gather(q, argument.totals)
	q.Wait()

	summary := particles.Summary{Sums: make([]particles.Sum, len(means)), Histogram: map[int]int64{}}
	for i, place := range places {
		summary.Sums[place] = sumAt(words, i)
	}
	for leading, count := range words[len(places)*sumWords:] {
		if count > 0 {
			edge := math.Float32frombits(uint32(leading) << engine.BinShift)
			summary.Histogram[engine.BinOf(float64(edge))] += count
			summary.Count += count
		}
	}
	return summary
}

// addFormulas sums the means that are more than one variable. It fetches only the coordinates that they read.
func (s *Shard) addFormulas(ctx context.Context, sums []particles.Sum, means []*formula.Formula) error {
	const variableW = model.VariableRow + kernel.RowW
	var places []int
	var onto model.Projection
	for i, mean := range means {
		if _, bare := mean.Variable(); bare {
			continue
		}
		places = append(places, i)
		for _, variable := range mean.Uses() {
			if variable >= variableW && !slices.Contains(onto.Coordinates, variable-variableW) {
				onto.Coordinates = append(onto.Coordinates, variable-variableW)
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	variables := make([]float64, variableW+s.dim)
	for piece := range pieces(s.span, onto.Width()) {
		rows, err := s.Project(ctx, piece, onto)
		if err != nil {
			return err
		}
		for row := range slices.Chunk(rows, onto.Width()) {
			scalars, norm, coordinates := row[:kernel.RowW], row[kernel.RowW], row[kernel.RowW+1:]
			variables[model.VariableNorm], variables[model.VariableNorm2] = norm, norm*norm
			copy(variables[model.VariableRow:], scalars)
			for i, j := range onto.Coordinates {
				variables[variableW+j] = coordinates[i]
			}
			for _, place := range places {
				sums[place].Add(means[place].At(variables))
			}
		}
	}
	return nil
}
