package limit

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// attempt is a way to set a problem up.
type attempt struct {
	sample, rows int  // the first sizes of a sample of nodes, and of one of data
	rounded      bool // over the rows of a table, the unit's kinks are rounded off
}

// A smaller sample also has equal weights, where Gauss rules reach far into tails that may be stiff.
const usualSample, smallSample, usualRows = 64, 32, 256

var usual = attempt{sample: usualSample, rows: usualRows}

// attempts lists ever cheaper ways, each for when the first settings of the last take too long.
func (p *problem) attempts() []attempt {
	if _, table := p.data.(*sums); !table {
		return []attempt{usual, {sample: smallSample}}
	}
	list := []attempt{usual}
	if p.rough() {
		list = append(list, attempt{usualSample, usualRows, true})
	}
	return append(list, attempt{smallSample, usualRows, p.rough()}, attempt{smallSample, usualRows / 8, p.rough()})
}

// solveAnyhow makes the attempts in turn. If all run out of work, it solves as far as it can afford.
func solveAnyhow(ctx context.Context, m *particles.Model, times []float64, o Options) (s *Solution, err error) {
	p, err := newProblem(m, anchorsOf(m, times), o)
	if err != nil {
		return nil, err
	}
	attempts := p.attempts()
	reach := make([]float64, len(attempts))
	for i, a := range attempts {
		job := work.NewJob(ctx, o.Threads)
		if s, err = p.with(a).solve(job, times); !refine.Stalled(err) {
			return s, err
		}
		reach[i] = job.Reach
	}
	for i := len(attempts) - 2; i < len(attempts) && errors.Is(err, work.ErrSpent); i++ {
		if reach[i] > 0 {
			s, err = p.with(attempts[i]).solveEarly(work.NewJob(ctx, o.Threads), times, reach[i]/2)
		}
	}
	return s, err
}

// solveEarly solves up to a time whose u is at most reach, and holds the law still from then on.
func (p *problem) solveEarly(job *work.Job, times []float64, reach float64) (s *Solution, err error) {
	horizon := times[len(times)-1]
	for u := math.Inf(1); u > reach; {
		horizon /= 2
		clock, err := clockOf(p.model, []float64{horizon})
		if err != nil {
			return nil, err
		}
		u = clock[0]
	}
	solved, _ := slices.BinarySearch(times, horizon)
	early := slices.Sorted(slices.Values(append(slices.Clone(times[:solved]), horizon/2, horizon)))
	if p.clock, err = clockOf(p.model, anchorsOf(p.model, early)); err != nil {
		return nil, err
	}
	if s, err = p.solve(job, early); err != nil {
		return nil, err
	}
	return s, s.hold(times, early)
}

// relaxation is the time u, in units of 1/λ, after which a law under decay is taken to be at rest.
const relaxation = 5

// hold turns the Points at the early times into Points at all times. Past the horizon they keep its
// values, and count as error what the mean pace of the last half would add. A gradient flow mostly slows down.
func (s *Solution) hold(times, early []float64) error {
	m, points, nearest := s.problem.model, s.Points, s.nearest
	s.Horizon = early[len(early)-1]
	solved, _ := slices.BinarySearch(times, s.Horizon)
	clock, err := clockOf(m, append([]float64{s.Horizon / 2, s.Horizon}, times[solved:]...))
	if err != nil {
		return err
	}
	half, end := points[slices.Index(early, s.Horizon/2)], points[len(points)-1]
	var moved []float64
	for q, value := range end.fields() {
		moved = append(moved, math.Abs(*value-*half.fields()[q]))
	}
	s.Points, s.nearest = nil, nil
	for i, t := range times {
		from := slices.Index(early, min(t, s.Horizon))
		p := points[from]
		if p.T = t; i >= solved {
			halves := 2 * min(clock[2+i-solved]-clock[1], relaxation/m.Decay) / max(clock[1]-clock[0], 1e-9*clock[1])
			fall := halves * moved[0]
			if m.Decay == 0 && m.Temperature == 0 { // the risk cannot rise
				fall = min(fall, end.Risk)
			}
			p.RiskError, p.MeanError = p.RiskError+fall, p.MeanError+halves*slices.Max(moved[1:])
		}
		s.Points, s.nearest = append(s.Points, p), append(s.nearest, nearest[from])
	}
	return nil
}
