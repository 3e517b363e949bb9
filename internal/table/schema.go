package table

import (
	"fmt"
	"math"
	"slices"
)

// Schema says how a row of a file becomes an x. The zero Schema reads x1 … xd as they are.
type Schema struct {
	Features []string `json:"features,omitempty"`
	// Layout names all the columns of the training table. It and the next three may be unknown.
	Layout  []string `json:"layout,omitempty"`
	Targets []string `json:"targets,omitempty"`
	Classes []string `json:"classes,omitempty"`
	Header  *bool    `json:"header,omitempty"` // as the user gave it
	// TextClasses lets Python give the classes the type that they came in.
	TextClasses bool `json:"text_classes,omitempty"`
	// A feature is standardised to (value − Mean)/Deviation. Both are nil if the values are used as they are.
	Mean      []float64 `json:"mean,omitempty"`
	Deviation []float64 `json:"deviation,omitempty"`
}

// Outputs names the outputs of a network that has several: the classes, or else the target columns.
func (s Schema) Outputs() []string {
	if s.Classes != nil {
		return s.Classes
	}
	return s.Targets
}

// Read loads the x of a file, standardised, with a row for each of its rows.
func (s Schema) Read(path string, dim int) (*Table, error) {
	if s.Features == nil {
		s.Layout, s.Targets = numberedNames(dim+1), []string{"y"}
	}
	want := Columns{Targets: s.Targets, Features: s.Features, training: &s, dim: dim, noTarget: true}
	if s.Header != nil && !*s.Header { // new rows may lack the header that the training table had
		want.Header = s.Header
	}
	t, err := Read(path, want)
	if err == nil {
		s.Apply(t.X)
	}
	return t, err
}

// Like chooses the same columns and classes in a test table.
func (s Schema) Like() Columns {
	return Columns{
		Targets: s.Targets, Features: s.Features, Header: s.Header, Classes: s.Classes != nil,
		training: &s, dim: len(s.Features),
	}
}

// layouts lists the sets of columns that a table without a header may have. The first that has its width is taken.
func (want Columns) layouts() [][]string {
	s, read := want.training, map[string]bool{}
	for _, name := range slices.Concat(s.Features, s.Targets) {
		read[name] = true
	}
	without := func(drop func(string) bool) []string { return slices.DeleteFunc(slices.Clone(s.Layout), drop) }
	if !want.noTarget {
		return [][]string{s.Layout, without(func(name string) bool { return !read[name] })}
	}
	inputs := without(s.isTarget)
	if len(inputs) == want.dim+len(s.Targets) { // that might also be the features and the targets
		inputs = nil
	}
	return [][]string{s.Layout, s.Features, inputs}
}

func (s *Schema) isTarget(name string) bool { return slices.Contains(s.Targets, name) }

// nameColumns gives a table without a header the names of the training table.
func (want Columns) nameColumns(width int) ([]string, error) {
	if s := want.training; want.noTarget && width == want.dim && !s.featuresInTableOrder() {
		return nil, fmt.Errorf("no row names the columns, which might follow data.features (%s) or the training "+
			"table (%s): add a header", List(s.Features), List(s.Layout))
	}
	for _, names := range want.layouts() {
		if len(names) == width {
			return names, nil
		}
	}
	names := want.training.Layout
	if names == nil {
		names = want.training.Features
	}
	return nil, fmt.Errorf("no row names the %d columns, which do not fit the training table's %s: add a header",
		width, List(names))
}

// featuresInTableOrder says whether the features stand in the training table in their own order, as far as is known.
func (s *Schema) featuresInTableOrder() bool {
	places := make(map[string]int, len(s.Layout))
	for place, name := range s.Layout {
		places[name] = place
	}
	return slices.IsSortedFunc(s.Features, func(a, b string) int { return places[a] - places[b] })
}

// Standardise sets the Mean and Deviation to those of some rows. A constant feature is only centred.
func (s *Schema) Standardise(x []float64) {
	dim := len(s.Features)
	count := float64(len(x) / dim)
	s.Mean, s.Deviation = make([]float64, dim), make([]float64, dim)
	// Sums from the first row leave a constant feature at exactly 0, and lose no digits to an offset.
	for row := range slices.Chunk(x, dim) {
		for j, v := range row {
			s.Mean[j] += v - x[j]
		}
	}
	for j, sum := range s.Mean {
		s.Mean[j] = x[j] + sum/count
	}
	for row := range slices.Chunk(x, dim) {
		for j, v := range row {
			s.Deviation[j] += float64((v - s.Mean[j]) * (v - s.Mean[j])) // not fused, so that all CPUs agree
		}
	}
	for j, sum := range s.Deviation {
		s.Deviation[j] = math.Sqrt(sum / count)
		if s.Deviation[j] <= constantSpread*math.Abs(s.Mean[j]) {
			s.Deviation[j] = 1
		}
	}
}

// constantSpread is the relative deviation that rounding alone gives, as between 0.3 and 0.1 + 0.2.
const constantSpread = 1e-15

// Apply standardises rows in place.
func (s Schema) Apply(x []float64) {
	if s.Mean == nil {
		return
	}
	for row := range slices.Chunk(x, len(s.Mean)) {
		for j, v := range row {
			row[j] = (v - s.Mean[j]) / s.Deviation[j]
		}
	}
}
