package limit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// DriftFunc overwrites out with G at each of the rows, which stand at the time t.
type DriftFunc func(t float64, rows, out []float64) error

// Motion moves particles under any drift, with the model's schedule, rates, decay and sphere.
type Motion struct {
	Model *model.Model
	Drift DriftFunc
	From  float64 // the time at which the rows stand
	// Tolerance is for the error of one step, as a share of the rows' size over α. 0 means DefaultTolerance.
	Tolerance float64
	// Rough says that the drift jumps, as a kinked unit makes it do in a sum over a few samples.
	Rough bool
	// SingleSteps is the step up to which Descend may go one by one. It is at least 200.
	SingleSteps int64
	Threads     int
}

// Visitor is shown the rows at the i-th time, and may keep them.
type Visitor func(i int, rows []float64) error

// Flow follows dθ/dt = 2ξη(G − λθ) through the times, which must not decrease. It leaves the given rows as they are.
func (m Motion) Flow(ctx context.Context, rows, times []float64, visit Visitor) error {
	s, err := m.newMover(ctx, rows, times)
	if err != nil {
		return err
	}
	defer s.Close()
	s.slope = func(u float64, rows, out []float64) { s.velocity(s.clock.u.inverse(u), rows, out, m.Model.Sphere > 0) }
	return s.follow(rows, s.clock.u.at(m.From), s.clock.at(times), visit)
}

// Descend takes the steps θ ← θ + 2sₖη(G − λθ), and shows the rows after each of the given numbers of steps.
//
// If there are many steps, they are small, and it follows the flow that they shadow to second order: that of
// v(θ − s·v(θ)/2), where s·v is one step. It takes the first ones singly even so if ξ varies, since ξ may be singular
// at 0.
func (m Motion) Descend(ctx context.Context, rows []float64, steps []int64, visit Visitor) error {
	epsilon, times := m.Model.Epsilon, make([]float64, len(steps))
	for i, step := range steps {
		times[i] = max(float64(step)*epsilon, m.From)
	}
	if !(epsilon > 0) || !slices.IsSorted(steps) {
		return errors.New("epsilon must be positive, and the steps must not decrease")
	}
	s, err := m.newMover(ctx, rows, times)
	if err != nil {
		return err
	}
	defer s.Close()
	xi, _ := m.Model.Xi() // it made the clock
	single := max(m.SingleSteps, policy.SingleSteps)
	if steps[len(steps)-1] > single && canonical.Unless(m.Model.Schedule, "1") == "" {
		single = 0
	}
	rows, velocity := slices.Clone(rows), make([]float64, len(rows))
	taken, seen := int64(math.Round(m.From/epsilon)), 0
	for seen < len(steps) && (taken >= steps[seen] || taken < single) && s.Err() == nil {
		if taken >= steps[seen] {
			s.err = visit(seen, slices.Clone(rows))
			seen++
			continue
		}
		size := epsilon * xi(float64(taken+1)*epsilon)
		s.stride(float64(taken)*epsilon, size, rows, velocity)
		floats.AddScaled(rows, size, velocity)
		taken++
		if s.Err() == nil && !isFinite(rows) {
			return errors.New("gradient descent diverges at this step size")
		}
	}
	if seen == len(steps) || s.Err() != nil {
		return s.Err()
	}
	s.slope = func(t float64, rows, out []float64) {
		// A step reads ξ at its end, half a step after its middle.
		pace := xi(t + epsilon/2)
		s.stride(t, epsilon*pace, rows, out)
		s.stride(t, epsilon*pace, floats.AddScaledTo(velocity, rows, -epsilon*pace/2, out), out)
		floats.Scale(pace, out)
	}
	return s.follow(rows, float64(taken)*epsilon, times[seen:], func(i int, rows []float64) error {
		return visit(seen+i, rows)
	})
}

// mover is the ode.System of a Motion. Its state is the rows, and then the time.
type mover struct {
	Motion
	*transport.System
	clock *clock
	end   float64
	slope func(time float64, rows, out []float64)
	err   error
}

func (m Motion) newMover(ctx context.Context, rows, times []float64) (*mover, error) {
	switch {
	case m.Model.Temperature > 0:
		return nil, errNoisy
	case len(rows) == 0:
		return nil, errors.New("there must be at least one particle")
	}
	clock, err := newClock(new(essence(m.Model)), append([]float64{m.From}, times...))
	if err := errors.Join(err, checkRows(m.Model, rows)); err != nil {
		return nil, err
	}
	if len(times) == 0 {
		return nil, errors.New("there must be at least one time")
	}
	dynamics := &transport.Dynamics{Model: m.Model, Space: field.Whole(m.Model.Data.Dim)}
	system := transport.NewSystem(work.NewJob(ctx, m.Threads), dynamics, field.Equal(rows, m.Model.Width()))
	return &mover{Motion: m, System: system, clock: clock, end: times[len(times)-1]}, nil
}

func (s *mover) Err() error { return cmp.Or(s.err, s.System.Err()) }

func (s *mover) Size(state, change []float64) float64 {
	return s.System.Size(state[:len(state)-1], change)
}

func (s *mover) Slope(state, out []float64) {
	last := len(state) - 1
	s.slope(max(state[last], 0), state[:last], out[:last])
	out[last] = 1
}

func (s *mover) velocity(t float64, rows, out []float64, tangential bool) {
	if s.Err() != nil {
		return
	}
	// A step that was too long is tried again, and the drift need not be asked about it.
	if !isFinite(rows) {
		floats.AddConst(math.NaN(), out)
		return
	}
	s.err = s.Drift(min(max(t, s.From), s.end), rows, out)
	s.Push(s.Job, rows, out, 1, tangential)
}

// stride sets out to a step of descent over its size. On a sphere, the step scales w back to the norm that it had.
func (s *mover) stride(t, size float64, rows, out []float64) {
	s.velocity(t, rows, out, false)
	width := s.Space.Width()
	for i := 0; i < len(rows) && s.Model.Sphere > 0; i += width {
		w, v := rows[i+model.ColumnW:i+width], out[i+model.ColumnW:i+width]
		// ‖w + size·v‖² is ‖w‖²(1 + size·growth). Written so, nothing cancels however small the size is.
		growth := (2*floats.Dot(w, v) + size*floats.Dot(v, v)) / floats.Dot(w, w)
		stretch := math.Sqrt(1 + size*growth)
		floats.AddScaled(v, -growth/(1+stretch), w)
		floats.Scale(1/stretch, v)
	}
}

func (s *mover) follow(rows []float64, from float64, stops []float64, visit Visitor) error {
	control := ode.Control{Scheme: ode.Smooth, Steps: 1}
	if s.Rough {
		control.Scheme = ode.Rough
	}
	control.Tolerance = cmp.Or(s.Tolerance, DefaultTolerance) / max(s.Model.Alpha(), 1)
	driver := ode.Driver{Stepper: ode.Stepper{Job: s.Job}, Control: control, System: s, U: from,
		End: stops[len(stops)-1]}
	if s.From > 0 { // a later leg of a longer way is mostly short
		driver.H = driver.End - from
	}
	seen := 0
	for ; seen < len(stops) && stops[seen] <= from && s.Err() == nil; seen++ {
		s.err = visit(seen, slices.Clone(rows))
	}
	if seen < len(stops) {
		driver.Reset(s.Slope, append(slices.Clip(rows), from))
	}
	for seen < len(stops) && s.Err() == nil {
		if _, err := driver.Advance(); err != nil {
			return explain(err)
		}
		for ; seen < len(stops) && stops[seen] <= driver.U && s.Err() == nil; seen++ {
			s.err = visit(seen, s.Constrain(driver.At(stops[seen])[:len(rows)]))
		}
		driver.Accept()
	}
	return s.Err()
}
