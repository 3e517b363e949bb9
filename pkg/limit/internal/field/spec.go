package field

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Spec is the plain data from which a Field is built. A solution saves it, and builds the Field again on loading.
type Spec interface {
	Build(job *work.Job, unit *Unit, loss model.Loss) Field
	Describe() Description
}

// Description is what can be known of a field without building it.
type Description struct {
	Kind  string // names the type of the Spec in a saved solution
	Space Space  // of the rows that the field takes
	Table *Table // the samples over which it sums, if there are any
	// TargetError estimates the error of a risk that comes from integrating the labels numerically.
	TargetError float64
}

// SumsSpec sums over a table. It serves every loss and all data.
type SumsSpec struct {
	Space   Space
	Table   *Table
	Precise bool // the sums are in float64, and not on the float32 vector kernels
}

// Describe implements Spec.
func (s SumsSpec) Describe() Description {
	return Description{Kind: "sums", Space: s.Space, Table: s.Table, TargetError: s.Table.Missed}
}

// ClosedSpec takes closed kernels. It needs the square loss, Gaussian classes that have Teachers, a unit that is a
// Ridge, and particles whose bias is 0.
type ClosedSpec struct {
	Space   Space
	Classes []Class
}

// Describe implements Spec.
func (s ClosedSpec) Describe() Description { return Description{Kind: "closed", Space: s.Space} }

// SeriesSpec takes a Hermite series in a reduced space. It needs the square loss and Gaussian classes.
type SeriesSpec struct {
	Space   Space
	Classes []Class
	Order   int
	// If Fixed, every particle keeps the given Bias, whose drift is not wanted.
	Fixed bool
	Bias  float64
}

// Describe implements Spec.
func (s SeriesSpec) Describe() Description {
	return Description{Kind: "series", Space: s.Space, TargetError: targetError(s.Classes)}
}

// FiniteSpec takes Hermite series for a finite number of particles, whose law has no symmetry.
type FiniteSpec struct {
	Space     Space // keeps all of w
	Labels    Space // the reduced space of the labels, in which V is taken
	Classes   []Class
	Order     int // of the series for V
	PairOrder int // of the series for U
	Particles int
	// ClosedPairs takes U from closed kernels instead. The unit must be a Ridge, and every bias 0.
	ClosedPairs bool
}

// Describe implements Spec.
func (s FiniteSpec) Describe() Description {
	return Description{Kind: "finite", Space: s.Space, TargetError: targetError(s.Classes)}
}

func targetError(classes []Class) (most float64) {
	for _, class := range classes {
		most = max(most, class.Error)
	}
	return most
}

// Stored is a Spec that gob can save: as its kind, a newline, and the gob of its fields.
type Stored struct{ Spec }

var decoders = map[string]func(data []byte) (Spec, error){
	"sums":   decode[SumsSpec],
	"closed": decode[ClosedSpec],
	"series": decode[SeriesSpec],
	"finite": decode[FiniteSpec],
}

func decode[S Spec](data []byte) (Spec, error) {
	var spec S
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&spec)
	return spec, err
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (s Stored) MarshalBinary() ([]byte, error) {
	buffer := bytes.NewBufferString(s.Describe().Kind + "\n")
	err := gob.NewEncoder(buffer).Encode(s.Spec)
	return buffer.Bytes(), err
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (s *Stored) UnmarshalBinary(data []byte) (err error) {
	kind, fields, _ := bytes.Cut(data, []byte("\n"))
	decoder, known := decoders[string(kind)]
	if !known {
		return fmt.Errorf("there is no field of the kind %.20q", kind)
	}
	s.Spec, err = decoder(fields)
	return err
}
