// Package policy holds the constants that decide how the limit is solved, each with its reason.
//
// Work is in seconds of one core, as for the engine. It is computed from sizes and never read from a clock, so a
// solver stops at the same point on every machine. Package refine explains the terms parameter, level and refinement.
package policy

// The budget.
const (
	// Budget, times the effort, is the work of a solution. On two cores that is at most about 20 s.
	Budget = 32
	// The first refinement of each parameter may use a second budget, since a late estimate is better than none.
	// LeastOverdraft is the least size of that second budget. It lasts for a grid, however low the effort is.
	LeastOverdraft = 4
	// FirstShare of both budgets is the most for the first run. After a costlier one the refinements would not fit.
	FirstShare = 1. / 3
	// SideShare is the part of the budget for each thing beside a solution: its clouds, or the least risk.
	SideShare = 1. / 50
	// LargeValue is the size above which a quantity is held to a relative error, since its digits would be noise.
	LargeValue = 10
	// UsualValue is about the largest size of the risk and the means. It turns a relative rounding error into an
	// absolute one.
	UsualValue = 2
	// CloudShare of a solution's cost may go to its clouds, if that is more than SideShare allows. Where each node is
	// costly, they would otherwise have too few points.
	CloudShare = 1. / 8
	// TargetShare is the part of the tolerance for the integrals of the target, which are computed once.
	TargetShare = 0.1
	// ExpectationShare is the part of the budget for one expectation, which a run takes at each observed time.
	// The functions of the theory, which are called for their own sake, have TheoryEffort times that.
	ExpectationShare, TheoryEffort = 1. / 200, 10
	// SubsetShare is the part of the budget that a run of given particles may cost. It limits the accuracy of their
	// field, which is chosen on a subset of them.
	SubsetShare = 1. / 10
	// ExpectationTolerance is the aim for one expectation, such as a risk. It is below that of any solution.
	ExpectationTolerance = 1e-9
)

// Choosing the next refinement, and estimating errors from the changes.
const (
	// LeastDoublings is how often a sample is doubled however small its error seems, since two may agree by chance.
	LeastDoublings = 3
	// While a run costs less than CheapShare of the budget, samples are doubled before anything else is refined.
	CheapShare = 1. / 800
	// FinalShare scales down the predicted final error of the samples, since they mostly do better than predicted.
	FinalShare = 0.5
	// PooledChanges is how many of a sample's changes are pooled. Older ones would hide how fast quasi-random errors
	// fall.
	PooledChanges = 5
	// RandomMargin times a sample's standard deviation is its error. That is about Student's 99% point for so few
	// changes.
	RandomMargin = 4
	// BiasMargin widens that by a fraction for stochastic particles, whose changes show only a part of the error of
	// their time step.
	BiasMargin = 0.5
	// ResolvedChange is the change below which a Gauss rule is taken to converge geometrically.
	ResolvedChange = 3e-4
	// GeometricMargin times the last change is the least error of a systematic parameter, however fast it converges.
	GeometricMargin = 2
	// SlowestRatio bounds the ratio of two changes, so that the tail of their geometric series stays finite.
	SlowestRatio = 0.6
	// TailMargin multiplies that tail, since the ratio is itself an estimate.
	TailMargin = 3
	// LuckyFactor limits the doubt about a change that fell faster than predicted: the error that is added for it is at
	// most this many times the last change.
	LuckyFactor = 10
	// TimeShare of the largest change at any time counts at all times, since a change may pass through 0.
	TimeShare = 1. / 3
	// A parameter is not refined if its error is below WorthRefining times that of one which cannot be refined.
	WorthRefining = 1. / 3
	// LeastGrowth and MostGrowth bound the factor by which a refinement is expected to raise the cost of a run.
	LeastGrowth, MostGrowth = 1.2, 4
	// Rounding32 and Rounding64 are the relative errors of a long sum in each precision. No estimate is below them.
	Rounding32, Rounding64 = 2e-7, 1e-15
	// SplineError is that of the kernels' table of an activation that is typed as a formula.
	SplineError = 1e-6
	// LeastError allows for the rounding that accumulates over a run in float64.
	LeastError = 1e-12
)

// Levels gives the values of a parameter: First, and then about Factor times as much at each level, up to Most.
type Levels struct {
	First  int
	Factor float64
	Most   int
}

// Each of these begins so low that a stiff flow can afford it, and at most about doubles the work at each level.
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
	// SignPoints is for the sum of a hypercube's unread coordinates. At the first, a cell is 0.4 deviations wide.
	SignPoints = Levels{32, 1.5, 1024}
	// CheckNodes counts the nodes that move both under a block and under the corners that it stands for.
	CheckNodes = Levels{16, 2, 1 << 20}
	// GridPoints is for each line of a grid in one and in two coordinates.
	GridPoints = []Levels{{48, 1.6, 1 << 14}, {28, 1.3, 400}}
)

// Stepping says how time steps shorten. Each level divides the tolerance of a step by Factor.
type Stepping struct {
	Tolerance, Factor float64
	Steps             float64 // the least number at first
}

// With each of these Factors, a level takes about 1.5 times as many steps as the one before.
var (
	// SmoothSteps is for the fifth-order scheme.
	SmoothSteps = Stepping{2e-4, 12, 2}
	// DiscontinuousSteps is for the third-order scheme, where a kinked unit makes the drift jump at each sample.
	DiscontinuousSteps = Stepping{6.25e-3, 2.5, 2}
	// LastResortSteps is for a flow that is too stiff for those. It steps over the sharp bends that large features
	// cause, so a refinement would not show its error, and it is run only once.
	LastResortSteps = Stepping{4e-2, 1, 2}
	// NoisySteps is for stochastic particles. Their steps shorten whenever their number doubles, by so much that the
	// error of the steps falls a little faster than that of the sample.
	NoisySteps = Stepping{2e-2, 1.67, 1}
)

// Time steps.
const (
	// TimeLevels refinements bring the tolerance of SmoothSteps down to the rounding of float64.
	TimeLevels = 9
	// StepsGrowth raises the least number of steps at each level, so that no two levels take the same steps.
	StepsGrowth = 1.5
	// FirstFineness is about the coarsest splitting whose steps still follow the law's pace.
	FirstFineness = 0.5
	// NoisyFineness is the factor on that for each doubling of stochastic particles: the error of splitting, of second
	// order, then falls a little faster than theirs.
	NoisyFineness = 1.3
	// SplitTolerance is their error of splitting, in tolerances of one step of the flow, whose errors add up.
	SplitTolerance = 3
	// MostNoisyTimes bounds the times at which a limit with noise is solved, since each costs a step.
	MostNoisyTimes = 128
	// SingleSteps of descent are always taken one by one: they cost no more than the flow that would shadow them.
	SingleSteps = 200
	// FlowShare of ε is the error of a step of Flow or Descend, so that the gap of order ε between them shows.
	FlowShare = 1e-3
	// An error is too small to show if it is below TermShare of a term of the coupling, or of a sum's rounding.
	TermShare = 1. / 300
	// LeastDiscontinuousTolerance is the least tolerance of a step under a drift that jumps. The errors at the many
	// jumps average out, so shorter steps do not pay.
	LeastDiscontinuousTolerance = 1e-6
)

// Mesh gives the levels of an adaptive quadrature of the start, which adds nodes where neighbouring particles separate.
type Mesh struct {
	Points, MorePoints int     // on each axis of a cell: at first, and added at each level
	Threshold, Factor  float64 // the unresolved part at which a cell is halved, and its factor at each level
	Nodes, Growth      float64 // the most nodes, and their factor at each level
}

// Meshes is for one axis and for two. With more, halving a cell costs more than it gains.
var Meshes = []Mesh{{12, 4, 1e-3, 0.4, 300, 1.6}, {10, 2, 1e-2, 0.3, 1000, 2}}

// Quasi-random nodes come from wider normal laws than the start's, since far particles move most.
const (
	// OuterWidening is for a. A particle's part in a change of ŷ goes as a², and this halves the error.
	OuterWidening = 1.5
	// Widening is for b and w, if there are at most WidenedAxes in all. With more, the weights would vary too much.
	// Its gain is small, so it is left out with noise, which unequal weights make louder.
	Widening, WidenedAxes = 1.15, 5
)

// MeshLevels refinements bring a mesh's threshold to where its quadrature is exact to rounding.
const MeshLevels = 12

// Choosing a solver.
const (
	// SeriesAxes and SumAxes are the most axes for which Gauss rules beat quasi-random nodes. A series smooths the
	// drift, and so keeps them ahead for longer than a sum over rows does.
	SeriesAxes, SumAxes = 5, 3
	// AtomicAxes is the most axes of two values for which a rule lists every combination. One output has no more.
	AtomicAxes = 4
	// If b is spread ThinBand times as widely as w, only a thin band of particles has its kink among the data. Gauss
	// rules can miss that band.
	ThinBand = 3
	// SeriesLevels is the fewest refinements that a series must have room for. Otherwise a sample of the data is
	// better.
	SeriesLevels = 3
	// The validation sample, on which the risk is taken, is up to ValidationDoublings doublings larger than the sample
	// that drives the nodes. Over all times it may cost as much as ValidationPasses passes over the smaller one, which
	// is about a fifth of a run.
	ValidationDoublings, ValidationPasses = 3, 128
	// SampledNodesTolerance is the least error that quasi-random nodes reach. With them, the integrals of the target
	// need be no better.
	SampledNodesTolerance = 1e-4
	// RuleDirections is the most directions of the data for which a tensor rule beats a sample.
	RuleDirections = 2
	// Up to FewRows rows are always all summed. Samples of them would save little, and add an error.
	FewRows = 2048
	// RowsPerFeature is how many rows a first sample needs, up to FewRows/2, for the network to learn and not just fit.
	RowsPerFeature = 8
	// LeastCubeRest is the number of unread coordinates from which a hypercube's signs there are not listed, if it has
	// more than FewRows corners. With fewer, listing them costs no more than the grid that would replace them.
	LeastCubeRest = 8
	// CheckShare of the budget goes to finding the error of treating those coordinates as a block, to within CheckAim
	// times the tolerance. Its other discretisations are refined once in CheckDoublings doublings of its nodes, since
	// their errors mostly cancel.
	CheckShare, CheckAim, CheckDoublings = 1. / 8, 0.5, 4
	// The corners begin with the check's last number of nodes over CornerStart. LeastDoublings then fit the budget.
	CornerStart = 4
	// LeastAveraged is the dimension of a block from which a ramp's mean over it is smooth enough for a table.
	LeastAveraged = 4
	// Narrowest32 and Narrowest64 are the least norm on that block, as a share of the rest of a node. Its drift is a
	// difference of terms that grow as its inverse.
	Narrowest32, Narrowest64 = 1e-4, 1e-8
	// Float32Scale is the size of w, or of 1/α, below which float32 would lose the motion in its rounding.
	Float32Scale = 1e-4
	// PlainTerms is the number of particles times rows up to which float64 costs little more than a tile of float32.
	PlainTerms = 1 << 10
	// PlainParticles are so few that a prediction in float64 costs a microsecond.
	PlainParticles = 32
	// ClosedParticles is the most for which closed kernels, which go pair by pair, are cheaper than a series.
	ClosedParticles = 256
	// SubsetParticles stand in for many given particles while the accuracy of their field is chosen.
	SubsetParticles = 128
)

// The discrete limit. The fewer its nodes, the smaller the step at which they diverge.
const (
	// NodesPerColumn is how many nodes a first sample has for each number of a particle, if that is affordable.
	NodesPerColumn = 4
	// After a divergence the solver begins again with RetryFactor times as many, up to MostRetryNodes.
	RetryFactor, MostRetryNodes = 4, 1 << 14
	// Splits into random halves give a deviation with a standard error of 1/√(2·Splits), which is 3.5%.
	Splits = 400
	// LeastSplitNodes and MostSplitNodes bound the nodes that are split. Terms of higher order fall as their inverse.
	LeastSplitNodes, MostSplitNodes = 256, 4096
	// SplitDataLevel is that of the sums over a law on which the halves are observed. They have about 2000 points.
	SplitDataLevel = 3
)

// Memory, in numbers of 8 bytes.
const (
	// NodeNumbers bounds the nodes. A run holds about 12 copies of them, for the stages of a step.
	NodeNumbers = 1 << 22
	// A discrete limit has no stages, so DiscreteRoom times as many nodes fit. It takes them with several outputs,
	// where a node is worth only a few random particles, and a wide network would otherwise be as good as its limit.
	DiscreteRoom = 4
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
	// The residuals have that room for each output, up to RecordedOutputs. Without them every replay costs a whole run.
	RecordedOutputs = 4
	// NeededRecord bounds the residuals where a run cannot do without them: on a mesh, or with noise.
	NeededRecord = 24 << 20
)

// What a solution gives.
const (
	// LeastCloud and MostCloud bound a cloud's points at one time, and CloudPoints those at all times, for one
	// output. With several a point is wider, and there are fewer.
	LeastCloud, MostCloud, CloudPoints = 1 << 7, 1 << 15, 1 << 20
	// A cloud has up to CloudScatter/tolerance² points. That is 25 to 50 times the particles of a network whose
	// standard error 1/√N is ten tolerances.
	CloudScatter = 0.5
	// MostGridCloud is the size of a grid's cloud, whose points cost little.
	MostGridCloud = 1 << 17
	// LeastTracers give the coupling to about a fifth of itself.
	LeastTracers = 32
	// UsualTracers share one budget. More than these get more in proportion, since someone asked for them.
	UsualTracers = 2048
	// TestPoints is the number of test predictions, and of test tracers. It gives their typical error to within about a
	// quarter.
	TestPoints = 16
	// CoarseError is how far an earlier run may be from the finest, at the default tolerance, and still serve for
	// predictions and draws. A mean over ten million particles scatters thirty times as much.
	CoarseError = 1e-5
	// StateNodes bounds the quasi-random nodes that represent the law after solving, so that a prediction costs some 30
	// µs.
	StateNodes = 1 << 16
	// PredictionTerms is how many terms a prediction spends on the directions within blocks. That takes 10 µs, and
	// leaves an error of PredictionError.
	PredictionTerms, PredictionError = 1 << 16, 1e-5
	// NextToZero stands for a start at w = 0 in draws with temperature, which need a direction to spread along.
	NextToZero = 1e-12
	// MeanDirections is how many directions within blocks a formula's mean uses, for an error near 10⁻³ of itself.
	MeanDirections = 1 << 16
	// ObservableDirections is how many such directions a mean in an Observable spends. Each costs d numbers.
	ObservableDirections = 1 << 12
	// LeastDataSamples and MostDataSamples bound the size of a replicate for a mean over the data.
	LeastDataSamples, MostDataSamples = 1 << 7, 1 << 13
	// DataMeanShare is the part of the budget for the predictions at those samples.
	DataMeanShare = 1. / 12
	// Replicates is how many independent samples a user's mean is taken over. RandomMargin is then Student's 99.5%
	// point.
	Replicates = 8
	// FirstReplicate is the most starts in a replicate before the errors call for more.
	FirstReplicate = 1 << 12
	// OwnMeanAim is the sampling error sought in a user's mean over particles, for at most OwnMeanShare of the budget
	// in one replay.
	OwnMeanAim, OwnMeanShare = 3e-3, 0.5
	// A region that holds UnseenPoints on average is missed by a sample less than once in a hundred times.
	UnseenPoints = 5
	// ShiftMargin times the typical error of a tracer or a prediction is how far one is moved, to see what that does to
	// a mean. It is less than RandomMargin, since all are taken to be off in the worst direction.
	ShiftMargin = 3
	// TailParticles tracers from the far tail of the start are followed. One has run away if its norm has grown
	// RunAway-fold.
	TailParticles, RunAway = 256, 4
)

// The spread of a network about the limit.
const (
	// Finding it may take SpreadShare of the solution's own work, and always LeastSpreadBudget times the effort.
	// Its loops are short and use the threads less well, so this adds at most about half to the time, or 2 s.
	SpreadShare, LeastSpreadBudget = 1. / 3, 1.8
	// SpreadTolerance is the relative error sought in a deviation, and SpreadError the most with which one is stated.
	// Both include the refinement's margins, which make an estimate about four times the true error.
	SpreadTolerance, SpreadError = 0.03, 0.2
	// FirstSpreadShare of a quantity's work is the most for its coarsest run, or half of it if its nodes must double.
	FirstSpreadShare = 1. / 8
	// SpreadLimitTolerance is that of the target's integrals in its coarse solutions.
	SpreadLimitTolerance = 1e-4
	// Each of √A and √B is refined no further than to SpreadPadding times the other.
	SpreadPadding = 0.05
	// A √B that cannot be told from 0, and is surely below ZeroNoise times √A, is stated as 0. A symmetry often makes
	// it so, and it could count only if Nε/batch were over 10⁵.
	ZeroNoise = 1e-3
	// NegligibleBound is the share of a run's variance up to which an unresolved part may be left out of it.
	NegligibleBound = 0.1
	// MostSpreadTimes bounds the times from which passes start. The others are interpolated.
	MostSpreadTimes = 48
	// CheckedTimesFactor is the ratio between the indices of the times at which the passes are refined.
	CheckedTimesFactor = 2.2
	// SmoothMove is the move of a central difference that balances its error with float32's rounding. Under a drift
	// that jumps, DiscontinuousMove takes in many jumps. MoveFactor shrinks both at each level of the time step.
	SmoothMove, DiscontinuousMove, MoveFactor = 5e-3, 0.04, 0.75
	// Where the time step follows the number of nodes, PathDoublings of that make one of its levels.
	PathDoublings = 2
	// The noise just before a time counts most for that time. So the splitting starts at these levels of NoisySteps,
	// for paths and for a grid.
	PathSplitting, GridSplitting = 2, 5
	// ControlStarts give the variance of a formula over the start to about 1%.
	ControlStarts = 1 << 14
	// KeptRecord bounds the numbers of a run that is kept for the next quantity.
	KeptRecord = 1 << 19
)

// BackwardSteps is for the third-order scheme of a pass backwards. Under a drift that jumps, each node's slope is
// noisy, and DiscontinuousBackwardSteps step over that noise, which averages out.
var BackwardSteps, DiscontinuousBackwardSteps = Stepping{5e-3, 3, 2}, Stepping{4e-2, 2, 2}

// Costs, as measured. Those of the fields' own loops stand beside them.
const (
	// NodeCost is that of drawing one number of a node.
	NodeCost = 20e-9
	// CopyCost is that of laying one number out anew.
	CopyCost = 4e-9
	// MeanCost is that of a short formula.
	MeanCost = 6e-9
	// OwnMeanCost is that of a user's formula at one point, with its share of the shifts.
	OwnMeanCost = 30e-9
	// StepCost is the least that a step of descent costs, however few the particles are.
	StepCost = 5e-6
)
