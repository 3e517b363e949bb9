package observe

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Kind decides how the files and the report treat a quantity.
type Kind int

// The kinds of quantity. Both a network and its limit have a value of the first three.
const (
	Score        Kind = iota // how well the network predicts
	StandardMean             // a mean that every experiment has; its figure is drawn if it changes in time
	OwnMean                  // a mean that the experiment file defines
	Distance                 // how far a network lies from its limit; a sweep fits its rate
	Reference                // a number that is only written beside the others, such as the limit's risk
)

// Quantity declares a number that is observed.
type Quantity struct {
	Name   string // its key in Records, and its column in the CSV files
	Symbol string // how figures and sentences show it, such as "E‖w‖" or "test risk"
	Kind   Kind

	// These name the columns of a network's Error, Bound and Floor. Without a name there is none.
	ErrorColumn, BoundColumn, FloorColumn string
	// OftenExact says that the ErrorColumn is written only where there is an error.
	OftenExact bool
	// Spreads says that the limit predicts how the quantity varies from one network to the next.
	Spreads bool
	// Rank orders the distances in a report, the least first.
	Rank int
	// Minor says that the report of a sweep only lists the distance's slopes, and gives it no figure or sentence.
	Minor bool
	// Figure is where the report of one run draws a distance. Without one, it gets a figure under its own Name.
	Figure Figure
	// Order is set for a distance that has a single cause, so that the theory gives it one power of N and one of ε.
	Order *Order

	// Network measures the quantity on a network. It returns Absent where the quantity does not apply.
	Network func(context.Context, *Network) (Record, error)
	// Solver returns the quantity as a function of the limit's law, or nil where it does not apply. The solver
	// evaluates that at each refinement, and so finds its error. It knows the risk and all formulas without one.
	Solver func(Setup) func(*limit.View) float64
	// Limit measures the quantity on the finished solution. If it is nil, the record is the solver's value and error.
	Limit func(context.Context, *Limit) (Record, error)
}

// Setup is what a quantity may know of the experiment.
type Setup struct {
	Model *model.Model
	// DrawnFrom is the law of the training rows, if they are a finite sample. The test scores are then under it.
	DrawnFrom *samples.Law
	Test      *samples.Table // nil without test rows
	Classes   []float64      // the two values of the labels, if there is one output and they have two
}

func (s Setup) hasClasses() bool { return compare.HasClasses(s.Model, s.Classes) }

// Figure describes a figure that several distances may share. Name is the stem of its files.
type Figure struct{ Name, Title, Caption string }

// Order says that a distance is proportional to N^Particles · ε^Epsilon.
type Order struct{ Particles, Epsilon float64 }

// Coordinate names a scalar function of a particle, whose law is compared with the limit's.
type Coordinate struct {
	Key    string `json:"key"`   // in the names of columns, such as "norm" or "w1"
	Symbol string `json:"label"` // for readers, such as "‖w‖"
}

// All lists the quantities that need no declaration in an experiment file, given the coordinates of a limit.
func All(coordinates []Coordinate) []Quantity {
	return slices.Concat(formulaMeans(), quantities, distances(coordinates))
}

// Named returns the quantity of a name. One that is not declared is a mean from the experiment file.
func Named(name string, coordinates ...Coordinate) Quantity {
	for _, q := range All(coordinates) {
		if q.Name == name {
			return q
		}
	}
	return ownMean(name)
}

// Held lists the quantities that occur in some records: the declared ones in their order, and then the experiment's
// own means by name.
func Held(coordinates []Coordinate, records ...Records) []Quantity {
	left := Records{}
	for _, r := range records {
		maps.Copy(left, r)
	}
	var held []Quantity
	for _, q := range All(coordinates) {
		if left.Has(q.Name) {
			held = append(held, q)
			delete(left, q.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if !isOfCoordinate(name) { // a distance along a coordinate that the caller does not know
			held = append(held, ownMean(name))
		}
	}
	return held
}

// IsReserved reports whether a declared quantity may write a column of this name.
func IsReserved(name string) bool {
	return isOfCoordinate(name) || slices.ContainsFunc(All(nil), func(q Quantity) bool {
		return name != "" && slices.Contains([]string{q.Name, q.ErrorColumn, q.BoundColumn, q.FloorColumn}, name)
	})
}

// isOfCoordinate reports whether a name begins as the columns of a coordinate do.
func isOfCoordinate(name string) bool {
	return slices.ContainsFunc(wasserstein(0, Coordinate{}), func(q Quantity) bool {
		return strings.HasPrefix(name, q.Name) || strings.HasPrefix(name, q.FloorColumn)
	})
}

// quantitiesOf lists all that is measured for a model.
func quantitiesOf(m *model.Model, coordinates []Coordinate) []Quantity {
	all := All(coordinates)
	for _, mean := range slices.Concat(m.ParticleMeans, m.DataMeans) {
		all = append(all, ownMean(mean.Name))
	}
	return all
}
