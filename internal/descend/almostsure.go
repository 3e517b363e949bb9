package descend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// AlmostSure follows many single paths under a decreasing step, and as many under a constant one.
type AlmostSure struct {
	Landscape
	Noise
	Schedule string  `json:"schedule" default:"root-log" enum:"root-log,power" help:"root-log is α/(√t·ln(t+1)^q); power is α/t^p."`
	Exponent float64 `json:"exponent" default:"1" help:"The schedule's q or p."`
	Alpha    float64 `json:"alpha" placeholder:"α" help:"α (default: 2/L)."`
	Step     float64 `json:"step" placeholder:"γ" help:"The constant step size to compare with (default: 0.1/L)."`
	Steps    int64   `json:"steps" default:"50000" help:"Length of each path."`
	Paths    int64   `json:"paths" default:"30" help:"Paths for each step size."`
}

// settling is the factor by which the largest gradient on any path must fall over the last decade of steps.
// Robbins–Monro steps give about 0.56 or less, and a constant step about 1.
const settling = 0.8

// Help implements Study.
func (*AlmostSure) Help() string { return example("almost-sure --schedule power --exponent 0.75") }

// Validate implements Study.
func (s *AlmostSure) Validate() error {
	return errors.Join(s.Landscape.validate(), s.Noise.validate(), within("exponent", s.Exponent, 0, 10),
		within("alpha", s.Alpha, 0, 1e9), within("step", s.Step, 0, 1e9), within("steps", s.Steps, 100, 1e9),
		within("paths", s.Paths, 1, 1000), affordable("--steps × --paths × --dim", s.Steps, s.Paths, s.Dim))
}

func (s *AlmostSure) sizes() (sgd.ClosedForm, string) {
	alpha := cmp.Or(s.Alpha, 2/s.Smoothness)
	power := raisedTo(s.Exponent)
	if s.Schedule == "power" {
		return sgd.Power{Alpha: alpha, Exponent: s.Exponent}, fmt.Sprintf("γ = %g/t%s", alpha, power)
	}
	return sgd.RootLog{Alpha: alpha, LogExponent: s.Exponent}, fmt.Sprintf("γ = %g/(√t·ln(t+1)%s)", alpha, power)
}

// Measure implements Study.
func (s *AlmostSure) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("almost-sure", "SGD on single paths", s, "objective", "schedule", "path", "step", "gradient_norm")
	sizes, name := s.sizes()
	constant := sgd.Constant(cmp.Or(s.Step, 0.1/s.Smoothness))
	constantName := fmt.Sprintf("γ = %g", float64(constant))
	o.setting = append(s.describe(), fmt.Sprintf(
		"There are %d paths for each step size, with σ = %g. No finite run proves a limit: paths count as "+
			"settling when the largest ‖∇f‖ on any of them, over steps T/2 to T, is at most %g of that over T/20 "+
			"to T/10.",
		s.Paths, s.Sigma, settling))
	s.assume(o)
	o.assume(sizes.RobbinsMonro(), name+" does not meet the Robbins–Monro conditions Σγ = ∞ and Σγ² < ∞")
	o.assume(s.Sigma > 0, "there is no noise to keep a constant step from settling")
	for _, f := range s.objectives() {
		falling, err := s.follow(ctx, f, sizes)
		if err != nil {
			return nil, err
		}
		steady, err := s.follow(ctx, f, constant)
		if err != nil {
			return nil, err
		}
		o.claim(fmt.Sprintf("on %s, ‖∇f‖ → 0 on every path with %s", f.name, name), falling.settles(), "%s", falling)
		o.claim(fmt.Sprintf("on %s, the paths with %s never settle", f.name, constantName), !steady.settles(), "%s",
			steady)
		picture := figure.Figure{
			Name: "paths-" + f.name, Title: "Single paths on " + f.name, X: logAxis("step t"), Y: logAxis("‖∇f‖"),
			Caption: "The theorem is about each path, not their average.",
		}
		steady.show(o, &picture, f.name, "constant", constantName, figure.Orange)
		falling.show(o, &picture, f.name, s.Schedule, name, figure.Blue)
		o.figures = append(o.figures, picture)
	}
	return o, nil
}

// pathSet is the paths of one schedule.
type pathSet struct {
	times       []int64
	norms       [][]float64 // ‖∇f‖ of each path at those times
	early, late float64     // the largest ‖∇f‖ in the two windows, over all paths and steps
}

func (s *AlmostSure) follow(ctx context.Context, f objective, schedule sgd.Schedule) (*pathSet, error) {
	b := &pathSet{times: logSpaced(s.Steps, 20), norms: make([][]float64, s.Paths)}
	early, late := make([]float64, s.Paths), make([]float64, s.Paths)
	err := team.Each(ctx, len(b.norms), func(path int) error {
		exact := &exactOracle{objective: f}
		run := sgd.New(f.start(), s.oracle(exact, stream(s.Seed, path)), schedule)
		var norms []float64
		var before, after float64
		status := run.Run(ctx, s.Steps, func([]float64) bool {
			switch t := run.Steps; {
			case t > s.Steps/2:
				after = max(after, exact.squared)
			case t > s.Steps/20 && t <= s.Steps/10:
				before = max(before, exact.squared)
			}
			if run.Steps == b.times[len(norms)] {
				norms = append(norms, math.Sqrt(exact.squared))
			}
			return false
		})
		if status == sgd.Diverged {
			after = math.Inf(1)
		}
		b.norms[path], early[path], late[path] = norms, before, after
		return nil
	})
	for path := range early {
		b.early, b.late = max(b.early, math.Sqrt(early[path])), max(b.late, math.Sqrt(late[path]))
	}
	return b, err
}

func (b *pathSet) settles() bool {
	return sgd.IsFinite(b.late) && (b.late <= settling*b.early || b.late <= 1e-12*b.norms[0][0])
}

func (b *pathSet) String() string {
	if !sgd.IsFinite(b.late) {
		return "they diverged"
	}
	return fmt.Sprintf("the largest went from %s to %s over the last decade", figure.Number(b.early),
		figure.Number(b.late))
}

func (b *pathSet) show(o *Outcome, picture *figure.Figure, objective, schedule, name string, color figure.Color) {
	x := reals(b.times)
	for path, norms := range b.norms {
		for i, norm := range norms {
			o.record(objective, schedule, path+1, b.times[i], norm)
		}
		line := figure.Line{X: x[:len(norms)], Y: norms, Color: color, Faint: true}
		if path == len(b.norms)-1 {
			line.Legend, line.Faint = name, false
		}
		picture.Add(line)
	}
}
