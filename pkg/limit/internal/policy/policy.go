// Package policy holds the constants that decide how the limit is solved, each with its reason.
//
// The rule is short. A solver has a few knobs, such as its time step and its number of nodes. It turns each once,
// to learn its share of the error, and then always turns the one with the largest share, until the shares add up to
// less than the tolerance or the next run would overspend the one budget. Samples converge most slowly and take most
// of the work, so where there are any, the other knobs are settled first, while runs are cheap.
//
// Work is in seconds of one core, as for the engine. It is computed from sizes and never read from a clock, so a
// solver stops at the same point on every machine.
package policy

// The budget.
const (
	// Budget, times the effort, is the work of a solution. On two cores that is at most about 20 s.
	Budget = 32
	// The first turn of each knob may take a second budget, since a late estimate is better than none. LeastOverdraft
	// is the least that they get, and lasts for a grid however low the effort is.
	LeastOverdraft = 4
	// FirstShare of both is the most for the first run. The turns after a dearer one would not fit.
	FirstShare = 1. / 3
	// SideShare is the part of the budget for each thing beside a solution: its clouds, its means over the data, or
	// the least risk.
	SideShare = 1. / 50
	// LargeValue is the size above which a quantity is held to a relative error, since its digits would be noise.
	LargeValue = 10
	// UsualValue is about the largest size that the risk and the means have, for the room that rounding needs.
	UsualValue = 2
	// CloudShare of what a solution cost is for its clouds, if that is more: a costly limit has few nodes to spare.
	CloudShare = 1. / 8
	// TargetShare is the part of the tolerance for the integrals of the target, which no knob refines.
	TargetShare = 0.1
	// ExpectationShare is the part of the budget for one expectation, which a run takes at each observed time.
	// The functions of the theory, which are called for their own sake, have TheoryEffort times that.
	ExpectationShare, TheoryEffort = 1. / 200, 10
	// PilotShare is the part for a run of given particles, while the length of their series is chosen.
	PilotShare = 1. / 10
	// ExpectationTolerance is the aim for one expectation, such as a risk: below that of any solution built on it.
	ExpectationTolerance = 1e-9
)

// Turning the knobs, and estimating their errors from the changes that they make.
const (
	// LeastDoublings is how often a sample is doubled however small its error seems, since two may agree by chance.
	LeastDoublings = 3
	// CheapShare of the budget is the cost of a run up to which samples are doubled before all else. The other knobs'
	// errors then no longer drown in theirs.
	CheapShare = 1. / 800
	// FinalShare discounts a forecast of the error at which the samples will end: they mostly do better.
	FinalShare = 0.5
	// PooledChanges is how many of a sample's changes are pooled. Older ones would hide how fast quasi-random errors
	// fall.
	PooledChanges = 5
	// RandomMargin times a sample's pooled deviation is its error: about Student's 99% point for so few changes.
	RandomMargin = 4
	// BiasMargin widens that for stochastic particles, whose changes show only a part of their time step's error.
	BiasMargin = 0.5
	// ResolvedChange is the change below which Gauss rules converge steadily. Above it they behave like samples.
	ResolvedChange = 3e-4
	// GeometricMargin times a steady knob's last change is its error, even if the changes fall fast.
	GeometricMargin = 2
	// SlowestRatio bounds the ratio of two changes, so that the tail of their geometric series stays finite.
	SlowestRatio = 0.6
	// TailMargin multiplies that tail, since the ratio is itself an estimate.
	TailMargin = 3
	// LuckyFactor is how much faster than foretold a change may fall before that is put down to chance.
	LuckyFactor = 10
	// TimeShare of the largest change at any time counts at all times, since a change may pass through 0.
	TimeShare = 1. / 3
	// WorthRefining is the least ratio of a knob's error to that of one which can go no further.
	WorthRefining = 1. / 3
	// LeastGrowth and MostGrowth bound the factor by which a turn is expected to raise the cost of a run.
	LeastGrowth, MostGrowth = 1.2, 4
	// Rounding32 and Rounding64 are the relative errors of a long sum in each precision. No estimate is below them.
	Rounding32, Rounding64 = 2e-7, 1e-15
	// SplineError is that of the kernels' table of an activation that is typed as a formula.
	SplineError = 1e-6
	// LeastError allows for the rounding that a whole run gathers in float64.
	LeastError = 1e-12
)

// Levels is the values that a knob takes: First, and then Factor times as much at each turn, up to Most.
type Levels struct {
	First  int
	Factor float64
	Most   int
}

// The ladders. Each begins so low that a stiff flow can afford it, and a turn about doubles the work or less.
var (
	// Nodes counts quasi-random nodes. The first is one tile of the kernels. At the last, errors are near 10⁻⁵.
	Nodes = Levels{64, 2, 1 << 20}
	// AxisPoints is for a Gauss rule of the start along one axis.
	AxisPoints = Levels{4, 1.3, 400}
	// CirclePoints is for an angle, whose even rule needs twice the points for the same degree.
	CirclePoints = Levels{7, 1.3, 400}
	// Orders is for a Hermite series in 1, 2, … variables. With more of them, each order costs more.
	Orders = []Levels{{12, 2, 1 << 15}, {10, 1.6, 1 << 15}, {8, 1.4, 1 << 15}, {6, 1.3, 1 << 15}, {4, 1.25, 1 << 15}}
	// Rows counts a sample of the data.
	Rows = Levels{256, 2, 1 << 24}
	// PanelPoints is for a Gauss rule of the data, on each of several panels of a direction that the labels read.
	PanelPoints = Levels{2, 1.3, 40}
	// NormPoints is for the norm of x on a block, which hardly varies.
	NormPoints = Levels{2, 1.4, 100}
	// SmoothCosines and KinkedCosines are for the angle between w and x within a block. A kink needs more points.
	SmoothCosines, KinkedCosines = Levels{4, 1.4, 200}, Levels{8, 1.5, 2000}
	// GridPoints is for each line of a grid in one and in two coordinates.
	GridPoints = []Levels{{48, 1.6, 1 << 14}, {28, 1.3, 400}}
)

// Stepping is how a knob shortens time steps. Each turn divides the tolerance of a step by Fall.
type Stepping struct {
	Tolerance, Fall float64
	Steps           float64 // the least number at first
}

// The steppings. With each Fall, a turn takes about 1.5 times the steps.
var (
	// SmoothSteps is for the fifth-order scheme.
	SmoothSteps = Stepping{2e-4, 12, 2}
	// RoughSteps is for the third-order scheme, where a kinked unit makes the drift jump at each row of the data.
	RoughSteps = Stepping{6.25e-3, 2.5, 2}
	// SketchSteps is for a flow too stiff for those. It steps over the narrow bends that large features make, so its
	// error would not show in a turn.
	SketchSteps = Stepping{4e-2, 1, 2}
	// NoisySteps is for stochastic particles. Its knob is their number, so its errors fall a little faster than theirs.
	NoisySteps = Stepping{2e-2, 1.67, 1}
)

// Time steps.
const (
	// TimeTurns brings the smooth tolerance down to float64's rounding.
	TimeTurns = 9
	// StepsGrowth raises the least number of steps at each turn, so that no two levels take the same steps.
	StepsGrowth = 1.5
	// FirstFineness is about the coarsest splitting whose steps still follow the law's pace.
	FirstFineness = 0.5
	// NoisyFineness is the factor on that for each doubling of stochastic particles: the error of splitting, of second
	// order, then falls a little faster than theirs.
	NoisyFineness = 1.3
	// SplitTolerance is their error of splitting, in tolerances of one step of the flow, whose errors add up.
	SplitTolerance = 3
	// MostAnchors bounds the times at which a limit with noise is solved, since each costs a step.
	MostAnchors = 128
	// SingleSteps of descent are always taken one by one: they cost no more than the flow that would shadow them.
	SingleSteps = 200
	// FlowShare of ε is the error of a step of Flow or Descend, so that the gap of order ε between them shows.
	FlowShare = 1e-3
	// TermShare of a term of the coupling, or of the rounding of a sum, does not show in it.
	TermShare = 1. / 300
	// LeastRoughTolerance is where steps across the kinks of rows stop paying: their errors average out.
	LeastRoughTolerance = 1e-6
)

// Mesh is how a knob refines a quadrature of the start that gathers nodes where the flow tears neighbours apart.
type Mesh struct {
	Points, MorePoints int     // on each axis of a cell: at first, and added at each turn
	Threshold, Fall    float64 // the unresolved part at which a cell is halved, and its factor at each turn
	Nodes, Growth      float64 // the most nodes, and their factor at each turn
}

// Meshes is for one axis and for two. With more, halving a cell costs more than it gains.
var Meshes = []Mesh{{12, 4, 1e-3, 0.4, 300, 1.6}, {10, 2, 1e-2, 0.3, 1000, 2}}

// Scattered nodes come from wider normal laws than the start's, since far particles move most.
const (
	// OuterWidening is for a. A particle's part in a change of ŷ goes as a², and this halves the error.
	OuterWidening = 1.5
	// Widening is for b and w, if there are at most WidenedAxes in all. With more, the weights would vary too much.
	// Its gain is small, so it is left out with noise, which unequal weights make louder.
	Widening, WidenedAxes = 1.15, 5
)

// MeshTurns brings a mesh's threshold to where its quadrature is exact to rounding.
const MeshTurns = 12

// Choosing a solver.
const (
	// SeriesAxes and SumAxes are the most axes for which Gauss rules beat quasi-random nodes. A series smooths the
	// drift, and so keeps them ahead for longer than a sum over rows does.
	SeriesAxes, SumAxes = 5, 3
	// ThinBand is the spread of b over that of w from which a kink is seen only from a band that Gauss rules step over.
	ThinBand = 3
	// SeriesTurns is the fewest turns that a series must be able to afford. Otherwise a sample of the data is better.
	SeriesTurns = 3
	// JudgeAhead is how many doublings larger the sample of the risk is than that of the drift, so long as its looks at
	// all times cost no more than JudgePasses over the smaller one, which is about a fifth of a run.
	JudgeAhead, JudgePasses = 3, 128
	// ScatteredTolerance is the least error that scattered nodes reach. A target of many directions needs no better.
	ScatteredTolerance = 1e-4
	// RuleDirections is the most directions of the data for which a tensor rule beats a sample.
	RuleDirections = 2
	// FewRows are always summed whole: samples of them would save little, and add an error.
	FewRows = 2048
	// RowsPerFeature is how many rows a first sample needs, up to FewRows/2, for the network to learn and not just fit.
	RowsPerFeature = 8
	// LeastCubeRest is the number of unread coordinates from which a hypercube is taken as symmetric under their
	// rotations, if it has more than FewRows corners. That leaves an error of order 1/rest², which is then below that
	// of sampling them.
	LeastCubeRest = 8
	// CubeDoubt more unread coordinates change the results by a few times that error, and so measure it.
	CubeDoubt = 8
	// The corners also turn each particle, which that symmetry hides. A tracer is off by about CubeTurn times the way
	// that it has come, over the number of unread coordinates. Tanh units gave 0.14 and 0.22.
	CubeTurn = 0.25
	// LeastAveraged is the dimension of a block from which a ramp's mean over it is smooth enough for a table.
	LeastAveraged = 4
	// Narrowest32 and Narrowest64 are the least norm on that block, as a share of the rest of a node. Its drift is a
	// difference of terms that grow as its inverse.
	Narrowest32, Narrowest64 = 1e-4, 1e-8
	// Delicate is the size of w, or of 1/α, below which float32 would lose the motion in its rounding.
	Delicate = 1e-4
	// PlainTerms is the number of particles times rows up to which float64 costs little more than a tile of float32.
	PlainTerms = 1 << 10
	// PlainParticles are so few that a prediction in float64 costs a microsecond.
	PlainParticles = 32
	// ClosedParticles is the most for which closed kernels, which go pair by pair, are cheaper than a series.
	ClosedParticles = 256
	// PilotParticles stand for many, when the length of a series is chosen for them.
	PilotParticles = 128
)

// Memory, in numbers of 8 bytes.
const (
	// NodeNumbers bounds the nodes. A run holds about 12 copies of them, for the stages of a step.
	NodeNumbers = 1 << 22
	// ChunkNumbers bounds the copies of the rows or points that a caller brings, which then stay in the last cache.
	ChunkNumbers = 1 << 18
	// RuleNodes bounds a mesh, and the rule from which a grid starts.
	RuleNodes = 1 << 16
	// TableNumbers bounds a sample of the data.
	TableNumbers = 32 << 20
	// Features bounds the terms of a series.
	Features = 4e5
	// QuadratureOrder bounds a series whose coefficients take a matrix of order^1.5 numbers.
	QuadratureOrder = 2048
	// Record bounds what a solution keeps of residuals, of laws along the way, and of fitted values, each.
	Record = 4 << 20
	// NeededRecord bounds the residuals where a run cannot do without them: on a mesh, or with noise.
	NeededRecord = 24 << 20
)

// What a solution gives.
const (
	// LeastCloud and MostCloud bound a cloud's points at one time, and CloudPoints those at all times.
	LeastCloud, MostCloud, CloudPoints = 1 << 7, 1 << 15, 1 << 20
	// CloudScatter over the tolerance, squared, is the size of a cloud. A run whose scatter is ten tolerances then has
	// a twenty-fifth of its points.
	CloudScatter = 0.5
	// MostGridCloud is the size of a grid's cloud, whose points cost little.
	MostGridCloud = 1 << 17
	// LeastTracers give the coupling to about a fifth of itself.
	LeastTracers = 32
	// UsualTracers share one budget. More than these get more in proportion, since someone asked for them.
	UsualTracers = 2048
	// TestPoints are so many predictions, and so many tracers, whose errors give those of all to within about a quarter.
	TestPoints = 16
	// CoarseError is how far from the finest run an earlier one may be to stand for it in predictions and draws, at the
	// default tolerance. Ten million particles scatter thirty times as much, and that run is often ten times quicker.
	CoarseError = 1e-5
	// StateNodes bounds the scattered nodes that stand for the law afterwards, so that a point costs some 30 µs.
	StateNodes = 1 << 16
	// PredictionTerms is how many terms a prediction spends on directions within blocks: 10 µs, for PredictionError.
	PredictionTerms, PredictionError = 1 << 16, 1e-5
	// NextToZero stands for a start at w = 0 in draws with temperature, which need a direction to spread along.
	NextToZero = 1e-12
	// MeanBearings is how many such directions a mean over particles spends, for an error near 10⁻³ of itself.
	MeanBearings = 1 << 16
	// ObservableDirections is how many such directions a mean in an Observable spends. Each costs d numbers.
	ObservableDirections = 1 << 12
	// LeastProbes and MostProbes bound the samples for a mean over the data.
	LeastProbes, MostProbes = 1 << 9, 1 << 14
	// TailParticles look for a particle that runs away, which is one that gets RunAway times as far out as it began.
	TailParticles, RunAway = 256, 4
)

// Costs, as measured. Those of the fields' own loops stand beside them.
const (
	// NodeCost is that of drawing one number of a node.
	NodeCost = 20e-9
	// CopyCost is that of laying one number out anew.
	CopyCost = 4e-9
	// MeanCost is that of a short formula.
	MeanCost = 6e-9
	// StepCost is the least that a step of descent costs, however few the particles are.
	StepCost = 5e-6
)
