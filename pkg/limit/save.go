package limit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// A saved solution is this header, the gob of a saved, the features of the model's table if it keeps one, and the
// SHA-256 of all that. The features are plain float64s, since gob would take several times their memory to write them.
// If a change to the code would make old bytes replay differently, raise the number and add a conversion to
// internal/migrate.
const header = "meanfield limit 4\n"

const floatBytes = 8

var byteOrder = binary.LittleEndian

// ErrFormat says that some bytes are not a solution as this version saves it. Solve the limit again.
var ErrFormat = errors.New("the saved limit is damaged, or was written by another version")

// saved is a Solution as plain data.
type saved struct {
	Solver     string
	Converged  bool
	Bottleneck Bottleneck
	Points     []savedPoint
	LeastRisk  []float64 // none or one; gob would drop a pointer to 0

	Model             model.Model
	Tolerance, Effort float64
	Discrete          bool
	Run               run
	Quick             *run // nil if it is the same run
}

// savedPoint lists a Point's values, sorted by name. Gob would write a map in a different order each time.
type savedPoint struct {
	T, PredictionError, TracerError, WorstTracerError float64
	Names                                             []string
	Values                                            []Estimate
}

// MarshalBinary returns all that Load needs: the model, the results, the residuals along the way, and the rows of any
// file that the solver used.
func (s *Solution) MarshalBinary() ([]byte, error) {
	out := saved{
		Solver: s.Solver, Converged: s.Converged, Bottleneck: s.Bottleneck,
		Model: *s.model, Tolerance: s.Tolerance, Effort: s.Effort, Discrete: s.Discrete, Run: s.fine.run,
	}
	for _, point := range s.Points {
		own := savedPoint{T: point.T, PredictionError: point.PredictionError, TracerError: point.TracerError}
		own.WorstTracerError = point.WorstTracerError
		own.Names = slices.Sorted(maps.Keys(point.Values))
		for _, name := range own.Names {
			own.Values = append(own.Values, point.Values[name])
		}
		out.Points = append(out.Points, own)
	}
	if s.quick != s.fine {
		out.Quick = &s.quick.run
	}
	if s.LeastRisk != nil {
		out.LeastRisk = []float64{*s.LeastRisk}
	}
	var features []float64
	out.Model.Data.Table = nil // the field has the rows that were used, but not all that a discrete limit steps on
	if table := s.model.Data.Table; table != nil && s.Discrete && s.Sampled {
		out.Model.Data.Table, features = &samples.Table{Y: table.Y}, table.X
	}
	buffer := bytes.NewBufferString(header)
	if err := gob.NewEncoder(buffer).Encode(out); err != nil {
		return nil, err
	}
	data, err := binary.Append(slices.Grow(buffer.Bytes(), floatBytes*len(features)+sha256.Size), byteOrder, features)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...), err
}

// Load returns the solution that MarshalBinary saved. Of the options it reads only Threads.
func Load(data []byte, o Options) (*Solution, error) {
	end := len(data) - sha256.Size
	if end < len(header) || string(data[:len(header)]) != header ||
		sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, ErrFormat
	}
	var in saved
	rest := bytes.NewBuffer(data[len(header):end])
	if err := gob.NewDecoder(rest).Decode(&in); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if table := in.Model.Data.Table; table != nil {
		table.X = make([]float64, rest.Len()/floatBytes)
		_, _ = binary.Decode(rest.Bytes(), byteOrder, table.X) // there are that many
	}
	s := &Solution{Solver: in.Solver, Converged: in.Converged, Bottleneck: in.Bottleneck}
	var times []float64
	for _, own := range in.Points {
		values := map[string]Estimate{}
		for j, name := range own.Names {
			values[name] = own.Values[j]
		}
		point := newPoint(own.T, values)
		point.PredictionError, point.TracerError = own.PredictionError, own.TracerError
		point.WorstTracerError = own.WorstTracerError
		s.Points, times = append(s.Points, point), append(times, own.T)
	}
	if in.LeastRisk != nil {
		s.LeastRisk = &in.LeastRisk[0]
	}
	description := in.Run.Field.Describe()
	if table := description.Table; in.Model.Data.IsTable() && table != nil && in.Model.Data.Table == nil {
		in.Model.Data.Table = &samples.Table{X: table.X, Y: table.Y}
	}
	options := Options{Tolerance: in.Tolerance, Effort: in.Effort, Discrete: in.Discrete, Threads: o.Threads}
	var err error
	s.setting, err = newSetting(&in.Model, times, options)
	if err != nil && !errors.Is(err, errTooFast) {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	s.use(description.Space)
	s.unit.Sharpness = in.Run.Sharpness
	job := work.NewJob(context.Background(), 1)
	defer job.Close()
	s.open(job, in.Run, in.Quick)
	return s, nil
}

// Model returns what the limit reads of the model. After Load, a file has only the rows that the solver used.
func (s *Solution) Model() *model.Model { return new(*s.model) }
