package regress

import (
	"context"
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/internal/team"
)

// Magnitudes whose squares float64 still holds.
const (
	maxMagnitude = 1e150
	minSpread    = 1e-150
)

const epsilon = 0x1p-52

// column maps a value v of the table to the standard value (v − shift)·scale.
type column struct {
	feature      int // its place in the table's rows
	low, high    float64
	shift, scale float64
}

// design is the table in standard units, computed as it is read and never stored.
// A row is 1 (with an intercept), the features that vary, and the target.
type design struct {
	table    *table.Table
	rows     int
	ones     int // 1 with an intercept, else 0
	columns  []column
	target   column
	constant []string // features left out
}

func newDesign(t *table.Table, intercept bool) (*design, error) {
	target := t.Targets[0]
	d := &design{table: t, rows: len(t.Y)}
	if intercept {
		d.ones = 1
	}
	for j, c := range summarise(t.X, len(t.Features)) {
		varies, err := c.standardise(t.Features[j], intercept)
		if err != nil {
			return nil, err
		}
		if varies {
			d.columns = append(d.columns, c)
		} else {
			d.constant = append(d.constant, t.Features[j])
		}
	}
	if d.width() == 0 {
		return nil, fmt.Errorf("every feature is zero and there is no intercept, so nothing can fit %q", target)
	}
	d.target = summarise(t.Y, 1)[0]
	_, err := d.target.standardise(target, intercept)
	return d, err
}

// summarise finds the range of each column, and puts its mean in shift.
func summarise(values []float64, width int) []column {
	columns := make([]column, width)
	for j := range columns {
		columns[j] = column{feature: j, low: values[j], high: values[j]}
	}
	for start := 0; start < len(values); start += width {
		for j, v := range values[start : start+width] {
			c := &columns[j]
			c.shift += v
			if v < c.low {
				c.low = v
			} else if v > c.high {
				c.high = v
			}
		}
	}
	for j := range columns {
		c := &columns[j]
		c.shift = min(max(c.shift/float64(len(values)/width), c.low), c.high)
	}
	return columns
}

// standardise maps the column into [−1, 1] and reports whether it varies by more than rounding.
func (c *column) standardise(name string, centre bool) (varies bool, err error) {
	magnitude := max(-c.low, c.high)
	if !centre {
		c.shift = 0
	}
	spread := max(c.high-c.shift, c.shift-c.low)
	if magnitude > maxMagnitude || spread > 0 && spread < minSpread {
		return false, fmt.Errorf("column %q has values of size %.3g: rescale it to between %g and %g",
			name, magnitude, minSpread, maxMagnitude)
	}
	c.scale = 1
	if spread > 0 {
		c.scale = 1 / spread
	}
	return spread > 2*epsilon*magnitude, nil
}

// width is the number of coefficients, the intercept included.
func (d *design) width() int { return d.ones + len(d.columns) }

// row writes the standard features of row i to dst[0], dst[stride], … and returns its standard target.
func (d *design) row(dst []float64, stride, i int) float64 {
	values := d.table.X[i*len(d.table.Features):]
	if d.ones == 1 {
		dst[0] = 1
	}
	at := d.ones * stride
	for j := range d.columns {
		c := &d.columns[j]
		dst[at] = (values[c.feature] - c.shift) * c.scale
		at += stride
	}
	return (d.table.Y[i] - d.target.shift) * d.target.scale
}

// line converts standard coefficients and a standard mean squared error to the data's units.
func (d *design) line(beta []float64, mse float64) Line {
	unit := 1 / d.target.scale
	l := Line{Coefficients: make([]float64, len(d.table.Features)), MSE: mse * unit * unit}
	if d.ones == 1 {
		l.Intercept = d.target.shift + beta[0]*unit
	}
	for j, c := range d.columns {
		slope := beta[d.ones+j] * unit * c.scale
		l.Coefficients[c.feature] = slope
		l.Intercept = math.FMA(-slope, c.shift, l.Intercept)
	}
	return l
}

// parts is the number of ranges into which the rows are split for parallel work. It does not depend on the number
// of cores, so that the result does not either.
func (d *design) parts() int {
	// A part must have many more rows than its triangular factor, and enough values to be worth a goroutine.
	const most, rowsPerColumn, fewestValues = 32, 20, 200_000
	return min(most, 1+d.rows/max(rowsPerColumn*d.width(), fewestValues/d.width()))
}

// eachPart calls work for every part, on all cores.
func (d *design) eachPart(ctx context.Context, work func(part, from, to int)) error {
	parts := d.parts()
	return team.Each(ctx, parts, func(part int) error {
		work(part, part*d.rows/parts, (part+1)*d.rows/parts)
		return nil
	})
}
