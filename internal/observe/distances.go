package observe

import (
	"context"
	"slices"

	"github.com/meanfield/meanfield/pkg/compare"
)

// This file declares the quantities that a network has only when it is compared with its limit.

// The names of those that do not depend on a coordinate, and of W₂ between the laws of ‖w‖.
const (
	Coupling          = "coupling"
	CouplingMax       = "coupling_max"
	CouplingNoise     = "coupling_noise"
	CouplingTimeStep  = "coupling_time_step"
	CouplingParticles = "coupling_particles"
	LimitRisk         = "limit_risk"
	RiskGap           = "risk_gap"
	GapLinear         = "risk_gap_linear"
	GapRemainder      = "risk_gap_remainder"
	FunctionDistance  = "function_distance"
	StaticRisk        = "static_risk"
	NormW2            = "wasserstein2_norm"
	SlicedW2          = "sliced_wasserstein2"
)

// distances lists them in the order of their columns.
func distances(coordinates []Coordinate) []Quantity {
	all := slices.Concat(couplings, betweenFunctions)
	for k, c := range coordinates {
		all = append(all, wasserstein(k, c)...)
	}
	return slices.Concat(all, []Quantity{sliced}, gapParts)
}

// compared makes the Network function of a quantity that is absent without a limit.
func compared(read func(*comparison) Record) func(context.Context, *Network) (Record, error) {
	return func(_ context.Context, n *Network) (Record, error) {
		if n.comparison == nil {
			return Absent, nil
		}
		return read(n.comparison), nil
	}
}

var couplingFigure = Figure{
	Name: "coupling", Title: "The coupling",
	Caption: "The mean and the largest distance from a particle to its tracer, over the particles that have one.",
}

var termsFigure = Figure{
	Name: "coupling-terms", Title: "The three terms of the coupling",
	Caption: "Sample noise separates SGD from population gradient descent, the time step separates that from its " +
		"flow, and finite N separates the flow from the tracers.",
}

var couplings = []Quantity{
	{
		Name: Coupling, Symbol: "coupling", Kind: Distance,
		Figure: couplingFigure,
		Network: compared(func(c *comparison) Record {
			mean, _ := c.between(c.first, c.Tracers)
			return Record{Value: mean, LimitError: c.point.TracerError}
		}),
	},
	{
		Name: CouplingMax, Symbol: "largest coupling", Kind: Distance,
		Minor: true, Figure: couplingFigure,
		Network: compared(func(c *comparison) Record {
			_, largest := c.between(c.first, c.Tracers)
			return Record{Value: largest, LimitError: c.point.WorstTracerError}
		}),
	},
	{
		Name: CouplingNoise, Symbol: "sample-noise term", Kind: Distance, Rank: 6, Order: &Order{Epsilon: 0.5},
		Minor: true, Figure: termsFigure,
		Network: compared(func(c *comparison) Record {
			mean, _ := c.between(c.first, c.Descent)
			return Record{Value: mean}
		}),
	},
	{
		Name: CouplingTimeStep, Symbol: "time-step term", Kind: Distance, Rank: 6, Order: &Order{Epsilon: 1},
		Minor: true, Figure: termsFigure,
		Network: compared(func(c *comparison) Record {
			mean, _ := c.between(c.Descent, c.Flow)
			return Record{Value: mean}
		}),
	},
	{
		Name: CouplingParticles, Symbol: "finite-N term", Kind: Distance, Rank: 6, Order: &Order{Particles: -0.5},
		Minor: true, Figure: termsFigure,
		Network: compared(func(c *comparison) Record {
			mean, _ := c.between(c.Flow, c.Tracers)
			return Record{Value: mean, LimitError: c.point.TracerError}
		}),
	},
}

var betweenFunctions = []Quantity{
	{
		// A run that is extended keeps its rows but gets a new limit, so each row stores the risk of the old one.
		Name: LimitRisk, Symbol: "limit's risk", Kind: Reference,
		Network: compared(func(c *comparison) Record { return Record{Value: c.point.Risk, Error: c.point.RiskError} }),
	},
	{
		// The gap keeps its sign. Rates are fitted to its size.
		Name: RiskGap, Symbol: "risk gap", Kind: Distance, Rank: 5, ErrorColumn: "risk_gap_se",
		BoundColumn: "risk_gap_error",
		Network: compared(func(c *comparison) Record {
			gap := c.functions.Gap
			return Record{Value: gap.Value, Error: gap.SE, LimitError: c.point.RiskError}
		}),
	},
	{
		Name: FunctionDistance, Symbol: "function distance", Kind: Distance, Rank: 1,
		Figure: Figure{
			Name: "function-distance", Title: "The function distance",
			Caption: "The root mean square, over the data, of the gap between the two predictions.",
		},
		ErrorColumn: "function_distance_se",
		Network: compared(func(c *comparison) Record {
			distance := c.functions.Distance
			return Record{Value: distance.Value, Error: distance.SE, LimitError: c.point.PredictionError}
		}),
	},
	{
		Name: StaticRisk, Symbol: "least risk", Kind: Reference,
		Network: compared(func(c *comparison) Record { return leastRisk(c.solved) }),
		Limit:   func(_ context.Context, l *Limit) (Record, error) { return leastRisk(l.Solved), nil },
	},
}

// gapParts split the risk gap. The predicted deviation of the risk is that of the linear part.
var gapParts = []Quantity{
	{
		Name: GapLinear, Symbol: "linear part of the gap", Kind: Reference, ErrorColumn: "risk_gap_linear_se",
		Network: compared(func(c *comparison) Record {
			linear := c.functions.Linear
			return Record{Value: linear.Value, Error: linear.SE, LimitError: c.point.RiskError}
		}),
	},
	{
		Name: GapRemainder, Symbol: "remainder of the gap", Kind: Reference, ErrorColumn: "risk_gap_remainder_se",
		Network: compared(func(c *comparison) Record { return recordOf(c.functions.Remainder) }),
	},
}

func leastRisk(solved *compare.Limit) Record {
	if solved.LeastRisk == nil {
		return Absent
	}
	return Record{Value: *solved.LeastRisk}
}

// WassersteinNames returns the names of W₁ and W₂ between the laws of a coordinate.
func WassersteinNames(key string) []string {
	return []string{"wasserstein1_" + key, "wasserstein2_" + key}
}

// wasserstein declares W₁ and W₂ along the k-th coordinate of the limit.
func wasserstein(k int, along Coordinate) []Quantity {
	names := WassersteinNames(along.Key)
	figure := Figure{
		Name: "wasserstein-" + along.Key, Title: "Wasserstein distances between the laws of " + along.Symbol,
	}
	return []Quantity{
		{
			Name: names[0], Symbol: "W₁ of " + along.Symbol, Kind: Distance, Rank: 3,
			FloorColumn: "floor1_" + along.Key,
			Minor:       true, Figure: figure,
			Network: compared(func(c *comparison) Record {
				d := c.laws.Marginals[k]
				return c.betweenLaws(d.W1, d.W1Floor, d.W1Resolution)
			}),
		},
		{
			Name: names[1], Symbol: "W₂ of " + along.Symbol, Kind: Distance, Rank: 2,
			FloorColumn: "floor2_" + along.Key,
			Minor:       names[1] != NormW2, Figure: figure,
			Network: compared(func(c *comparison) Record {
				d := c.laws.Marginals[k]
				return c.betweenLaws(d.W2, d.W2Floor, d.Resolution)
			}),
		},
	}
}

var sliced = Quantity{
	Name: SlicedW2, Symbol: "sliced W₂", Kind: Distance, Rank: 4, FloorColumn: "sliced_floor2",
	Figure: Figure{
		Name: "sliced-wasserstein", Title: "Sliced W₂ on the reduced space",
		Caption: "The root mean square of W₂ over fixed directions.",
	},
	Network: compared(func(c *comparison) Record {
		if c.seen.Sliced == nil {
			return Absent
		}
		return c.betweenLaws(c.laws.Sliced, c.laws.SlicedFloor, c.laws.SlicedResolution)
	}),
}

// betweenLaws gives no floor where the limit is the flow of the particles themselves, which are no draws from it.
func (c *comparison) betweenLaws(distance, floor, resolution float64) Record {
	record := Record{Value: distance, LimitError: resolution}
	if !c.solved.Own() {
		record.Floor = &floor
	}
	return record
}
