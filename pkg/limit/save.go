package limit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// header begins a saved solution. Its number must rise whenever a change would make old bytes replay differently.
const header = "meanfield limit 4\n"

// ErrFormat says that some bytes are not a solution as this version saves it. Solve the limit again.
var ErrFormat = errors.New("the saved limit is damaged, or was written by another version")

// saved is a Solution as plain data.
type saved struct {
	Solver    string
	Converged bool
	Points    []Point
	Names     []string     // of the Values, sorted, since gob would write a map in a random order
	Values    [][]Estimate // for each point and name; NaN where it is absent
	MeanNames []string     // of each point's Means, since a later version may have other standard ones
	LeastRisk []float64    // gob would drop a pointer to 0

	Model             model.Model
	Times             []float64
	Tolerance, Effort float64
	Run               run
	Quick             *run
}

// MarshalBinary returns all that Load needs: the model, the residuals along the way, and the rows of any file that the
// solver used.
func (s *Solution) MarshalBinary() ([]byte, error) {
	out := saved{
		Solver: s.Solver, Converged: s.Converged, Points: slices.Clone(s.Points),
		Model: *s.model, Times: s.times, Tolerance: s.Tolerance, Effort: s.Effort, Run: s.fine.run,
	}
	for _, point := range s.Points {
		out.Names = slices.AppendSeq(out.Names, maps.Keys(point.Values))
	}
	out.Names = slices.Compact(slices.Sorted(slices.Values(out.Names)))
	for i, point := range s.Points {
		row := slices.Repeat([]Estimate{{Value: math.NaN()}}, len(out.Names))
		for j, name := range out.Names {
			if estimate, found := point.Values[name]; found {
				row[j] = estimate
			}
		}
		out.Values, out.Points[i].Values = append(out.Values, row), nil
	}
	for _, mean := range s.model.Means() {
		out.MeanNames = append(out.MeanNames, mean.Name)
	}
	if s.quick != s.fine {
		out.Quick = &s.quick.run
	}
	if s.LeastRisk != nil {
		out.LeastRisk = []float64{*s.LeastRisk}
	}
	out.Model.Data.Table = nil // the rows that the solver used are saved with its field
	buffer := bytes.NewBufferString(header)
	if err := gob.NewEncoder(buffer).Encode(out); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(buffer.Bytes())
	return append(buffer.Bytes(), sum[:]...), nil
}

// Load returns the solution that MarshalBinary saved. Of the options it reads only Threads.
func Load(data []byte, o Options) (*Solution, error) {
	end := len(data) - sha256.Size
	format2 := bytes.HasPrefix(data, []byte(header2))
	if end < len(header) || !format2 && string(data[:len(header)]) != header ||
		sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, ErrFormat
	}
	var in saved
	if err := gob.NewDecoder(bytes.NewReader(data[len(header):end])).Decode(&in); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if format2 && in.readFields2(data[len(header):end]) != nil {
		return nil, ErrFormat
	}
	if table := in.Run.Field.Describe().Table; in.Model.Data.IsTable() && table != nil {
		in.Model.Data.Table = &samples.Table{X: table.X, Y: table.Y}
	}
	setting, err := newSetting(&in.Model, in.Times,
		Options{Tolerance: in.Tolerance, Effort: in.Effort, Threads: o.Threads})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	setting.use(in.Run.Field.Describe().Space)
	s := &Solution{Solver: in.Solver, Converged: in.Converged, Points: in.Points, setting: setting}
	for i := range s.Points {
		point := &s.Points[i]
		point.Means, point.MeanErrors = in.byName(point.Means), in.byName(point.MeanErrors)
		point.Values = map[string]Estimate{riskName: {point.Risk, point.RiskError}}
		values, errs := slices.Concat(point.Means, point.DataMeans), slices.Concat(point.MeanErrors, point.DataMeanErrors)
		for j, name := range meanNames(slices.Concat(in.Model.Means(), in.Model.DataMeans)) {
			if math.Abs(values[j]) < math.Inf(1) {
				point.Values[name] = Estimate{values[j], errs[j]}
			}
		}
		for j, name := range in.Names {
			if estimate := in.Values[i][j]; !math.IsNaN(estimate.Value) {
				point.Values[name] = estimate
			}
		}
	}
	if in.LeastRisk != nil {
		s.LeastRisk = &in.LeastRisk[0]
	}
	job := work.NewJob(context.Background(), 1)
	defer job.Close()
	s.open(job, in.Run, in.Quick)
	return s, nil
}

// byName lays saved values out in the order of the model's means. A mean that was not saved is NaN.
func (in *saved) byName(values []float64) (ordered []float64) {
	for _, mean := range in.Model.Means() {
		value := math.NaN()
		if i := slices.Index(in.MeanNames, mean.Name); i >= 0 {
			value = values[i]
		}
		ordered = append(ordered, value)
	}
	return ordered
}

// Model returns what the limit reads of the model. After Load, a file has only the rows that the solver used.
func (s *Solution) Model() *model.Model { return new(*s.model) }
