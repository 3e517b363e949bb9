package limit

import (
	"bytes"
	"encoding/gob"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
)

// header2 begins a solution that was saved in a result folder of format 2.
const header2 = "meanfield limit 3\n"

// spec2 is how format 2 saved a field: as one struct for all kinds.
type spec2 struct {
	Space, Labels               field.Space
	Table                       *field.Table
	Classes                     []field.Class
	Precise, Closed, Fixed      bool
	Order, Particles, PairOrder int
	Bias                        float64
}

func (s spec2) convert() field.Spec {
	switch {
	case s.Table != nil:
		return field.SumsSpec{Space: s.Space, Table: s.Table, Precise: s.Precise}
	case s.Closed:
		return field.ClosedSpec{Space: s.Space, Classes: s.Classes}
	case s.Particles > 0:
		return field.FiniteSpec{
			Space: s.Space, Labels: s.Labels, Classes: s.Classes,
			Order: s.Order, PairOrder: s.PairOrder, Particles: s.Particles,
		}
	}
	return field.SeriesSpec{Space: s.Space, Classes: s.Classes, Order: s.Order, Fixed: s.Fixed, Bias: s.Bias}
}

// readFields2 reads the fields of a solution of format 2, whose other parts are in place already.
func (in *saved) readFields2(body []byte) error {
	var old struct{ Run, Quick struct{ Spec spec2 } }
	err := gob.NewDecoder(bytes.NewReader(body)).Decode(&old)
	in.Run.Field.Spec = old.Run.Spec.convert()
	if in.Quick != nil {
		in.Quick.Field.Spec = old.Quick.Spec.convert()
	}
	return err
}
