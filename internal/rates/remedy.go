package rates

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// Cause names the larger of a quantity's two errors, and then says what lessens it, if that is known.
func (q Quantity) Cause(s Sample) string {
	sampling, solver := q.Sampling(s), q.Solver(s)
	if q.isDataMean(s) { // the network's is the limit's plus a sampled difference, so its error may hold the limit's
		sampling = math.Sqrt(max(sampling*sampling-solver*solver, 0))
	}
	if sampling >= solver {
		estimate := func(name string) compare.Estimate {
			return compare.Estimate{Value: s.Records.Value(name), SE: s.Records[name].Error}
		}
		c := compare.Comparison{Gap: estimate(observe.RiskGap), Distance: estimate(observe.FunctionDistance)}
		if !q.isUnderLaw(s) && !c.WantsSamples(s.Run.MostSamples) {
			return "the sampling error"
		}
		if q.isUnderLaw(s) || s.Run.MostSamples == 0 {
			return "the sampling error (raise observe.risk_samples)"
		}
		return fmt.Sprintf("the sampling error (raise observe.risk_samples well above %d)", s.Run.MostSamples)
	}
	if q.isUnderLaw(s) || s.Limit != nil && s.Limit.Bottleneck.Cause != "" && q.followsBottleneck(s) {
		return "the limit's own error (" + q.LimitRemedy(s, solver) + ")"
	}
	return "the limit's own error"
}

// LimitRemedy is the [SolverRemedy], unless the limit finds the quantity by sampling a law.
func (q Quantity) LimitRemedy(s Sample, reached float64) string {
	if q.isUnderLaw(s) {
		return "it includes that of sampling the law: raise limit.effort"
	}
	return SolverRemedy(s.Limit, reached)
}

// isUnderLaw reports whether a quantity is a test score of a run on a finite sample.
func (q Quantity) isUnderLaw(s Sample) bool {
	return s.Run.Settings.DrawnFrom != nil && (q.Name == observe.TestRisk || q.Name == observe.TestAccuracy)
}

func (q Quantity) isDataMean(s Sample) bool {
	named := func(mean model.Mean) bool { return mean.Name == q.Name }
	return q.Name == observe.Accuracy || slices.ContainsFunc(s.Run.Settings.Model.DataMeans, named)
}

// followsBottleneck reports whether the solver's account of its largest error also holds for a quantity at a sample.
// It does not where the error of the risk, or of the means, is far below its largest, as once a table is fitted.
func (q Quantity) followsBottleneck(s Sample) bool {
	const farBelow = 0.1
	risk, means := WorstErrors(s.Limit)
	switch {
	case strings.Contains(q.Name, "wasserstein") || q.isDataMean(s):
		return false // their errors come of the points that stand for the limit's law, or for the data
	case q.Name == observe.RiskGap || q.Name == observe.FunctionDistance:
		return Risk().Solver(s) >= farBelow*risk
	}
	return s.State.Records.MeanError() >= farBelow*means
}

// SolverRemedy says what keeps a limit's error from being smaller, and which setting would lessen an error of the
// given size. It is empty if the solver did not record that.
func SolverRemedy(l *store.Limit, reached float64) string {
	const none = ", and no setting of [limit] helps"
	switch b := l.Bottleneck; b.Cause {
	case limit.ByTolerance:
		return "the solver met its tolerance: " + finerTolerance(l, reached)
	case limit.ByBudget:
		return fmt.Sprintf("the budget did not last to refine %s: set limit.effort = %g", b.Parameter, b.Effort)
	case limit.ByNoCheck:
		return fmt.Sprintf("the budget did not last to estimate the error: set limit.effort = %g or more", b.Effort)
	case limit.ByFinestLevel:
		return fmt.Sprintf("%s cannot be refined further%s", b.Parameter, none)
	case limit.ByBlowUp:
		return fmt.Sprintf("the solution did not stay finite on refining %s%s", b.Parameter, none)
	case limit.ByRounding:
		return "it comes of rounding" + none
	case limit.ByTarget:
		return "it comes of the target's integrals" + none
	case limit.ByTails:
		return "a particle from the far tail of the start may run away: start from bounded laws, or set network.sphere"
	case limit.ByInterpolation:
		return "some times are interpolated: observe at most 128, counting those of all runs"
	}
	return ""
}

// finerTolerance asks for a tolerance below the error that was reached, which may be far below the one that was set.
func finerTolerance(l *store.Limit, reached float64) string {
	if l.Trial && reached > 10*cmp.Or(l.Settings.Tolerance, limit.DefaultTolerance) {
		return "set limit.trial = false"
	}
	finer := fmt.Sprintf("limit.tolerance = 1e%.0f", math.Floor(math.Log10(max(reached, roundingError)/4)))
	if l.Trial {
		return "set limit.trial = false and " + finer
	}
	return "set " + finer
}

// WorstErrors returns the largest errors of some limits, in the risk and in the standard means.
func WorstErrors(limits ...*store.Limit) (risk, means float64) {
	for _, l := range limits {
		for _, state := range l.States {
			risk, means = max(risk, state.Records[observe.Risk].Error), max(means, state.Records.MeanError())
		}
	}
	return risk, means
}
