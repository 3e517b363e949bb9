package limit

import (
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
)

// run is what a solution keeps of one run of a solver. It is enough to move any particle along that run.
//
// It is saved with gob, so the names of its fields, and of theirs, are part of the format of result folders.
type run struct {
	Field     field.Stored
	Sampled   bool // the field sums over a sample of the data, and not over their whole law
	Nodes     nodeSet
	TimeLevel int     // of a run at temperature 0
	Sharpness float64 // of the unit, as the run took it
	// HeatByHalves says that each end of a step got the heat of the half next to it, as in format 2.
	HeatByHalves bool
	// The law is the weighted sum of those that the Passes give. Most runs make one pass. A grid makes a second with
	// steps twice as long, for Richardson extrapolation.
	Passes []pass
	Fitted [][]float64 // at each time, ŷ on the rows of a file; nil if that is not kept
	Spent  float64     // the work of all runs of the refinement
}

// pass is one integration from time 0 to the end.
type pass struct {
	Path   *flow.Path
	Ends   []float64 // the times u at which its steps end
	Weight float64
}

// nodeSet says how a run represents the law.
type nodeSet struct {
	Kind nodeKind
	Size int // the number of nodes; for a grid, of those along each coordinate
}

type nodeKind string

const (
	// quadratureNodes are those of Gauss rules. The path keeps them.
	quadratureNodes nodeKind = "quadrature"
	// sampledNodes are a quasi-random sample of the start. Their number decides them, so they can be drawn again.
	sampledNodes nodeKind = "sample"
	// gridNodes are those of a grid for the Fokker–Planck equation.
	gridNodes nodeKind = "grid"
)
