package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// checkOwnMeans sets the user's means over particles against those over fresh starts, which are replayed.
//
// The refinement chose the nodes for smooth functions. A Gauss rule can be far off on a kink, a step or a narrow bump,
// and by the same amount in every run. So the replayed estimate replaces the refinement's wherever that is in doubt or
// is worse. The number of starts doubles until the replaced means are within policy.OwnMeanAim or the budget is spent.
func (s *Solution) checkOwnMeans(job *work.Job) error {
	m := s.model
	// On a line, ‖w‖ has a kink too, once particles pass through 0.
	normIsKinked := m.Data.Dim == 1 && m.Train.W && m.Sphere == 0 && s.fine.Nodes.Kind == quadratureNodes
	if !s.symmetric() || len(m.ParticleMeans) == 0 && !normIsKinked {
		return nil
	}
	replicates := make([]*means, policy.Replicates)
	for r := range replicates {
		replicates[r] = s.newMeans(replicateSeed(r))
		replicates[r].list = replicates[r].list[len(model.StandardMeans):]
	}
	own := replicates[0].list
	// Nodes that are a sample cannot be fooled by a smooth function any more than the replicates can.
	if s.fine.Nodes.Kind == sampledNodes && !slices.ContainsFunc(own, func(m mean) bool { return m.kinked }) {
		return nil
	}
	// The start needs no replay, so it can afford more points. With noise there are no tracers for later times.
	moved := slices.IndexFunc(s.times, func(t float64) bool { return t > 0 })
	if moved < 0 {
		moved = len(s.times)
	}
	s.sampleOwnMeans(job, replicates, s.Points[:moved], 0)
	if normIsKinked {
		norm := s.newMeans(0).list[0]
		norm.crosses = true
		for _, all := range replicates {
			all.list = append(all.list, norm)
		}
		defer s.takeNormsError()
	}
	if !s.diffuses() {
		s.sampleOwnMeans(job, replicates, s.Points[moved:], s.quick.Path.RowCost)
	}
	return job.Err()
}

// takeNormsError updates all that follows from the standard means, after E‖w‖ was replaced.
func (s *Solution) takeNormsError() {
	var before, after float64
	for i := range s.Points {
		point := &s.Points[i]
		norm := point.Values["mean_norm"]
		before, after = max(before, point.RiskError, point.MeanError), max(after, norm.Error)
		point.MeanNorm, point.MeanError = norm.Value, newPoint(point.T, point.Values).MeanError
		s.Converged = s.Converged && norm.Error <= s.Tolerance*refine.Scale(norm.Value)
	}
	if after > 2*before {
		s.Bottleneck = Bottleneck{Cause: ByFinestLevel, Parameter: OfNodes}
	}
}

// replicateSeed differs from the seeds of the solver's own runs and nodes.
func replicateSeed(r int) uint64 { return drawsKey + uint64(r) }

// sampleOwnMeans improves the means of some points, given the work of replaying one start.
func (s *Solution) sampleOwnMeans(job *work.Job, replicates []*means, points []Point, rowCost float64) {
	if len(points) == 0 || len(replicates[0].list) == 0 {
		return
	}
	own, width := replicates[0].list, s.space.Width()
	rowCost += policy.NodeCost*float64(width) + policy.OwnMeanCost*float64(len(own)*len(points))
	affordable := func(size int, budget float64) bool {
		rows := size * policy.Replicates
		return float64(rows)*rowCost <= budget && rows*width <= policy.NodeNumbers
	}
	refined := make([][]Estimate, len(points))
	for i, point := range points {
		for _, m := range own {
			refined[i] = append(refined[i], point.Values[m.name])
		}
	}
	size := policy.Nodes.First
	for size < policy.FirstReplicate && affordable(2*size, s.sideBudget()) {
		size *= 2
	}
	for job.Err() == nil {
		shortfall := 0.0 // the largest sampling error that matters, over its aim
		s.replayReplicates(job, size, points, func(i int, laws []field.Nodes) {
			sampled, solver := s.replicatedMeans(job, replicates, laws, points[i])
			for j, m := range own {
				if _, finite := points[i].Values[m.name]; !finite {
					continue
				}
				best, doubt := s.betterMean(m, refined[i][j], sampled[j], solver[j])
				points[i].Values[m.name] = best
				aim := max(policy.OwnMeanAim*refine.Scale(best.Value), s.Tolerance, solver[j])
				if doubt && best.Error > aim {
					shortfall = max(shortfall, sampled[j].Error/aim)
				}
			}
		})
		// No error falls faster than 1/size, so sizes below shortfall·size need not be tried.
		next := size
		for float64(next) < shortfall*float64(size) && affordable(2*next, policy.OwnMeanShare*s.budget()) {
			next *= 2
		}
		if next == size {
			return
		}
		size = next
	}
}

// replayReplicates draws each replicate's starts, and shows their laws at the time of each point.
func (s *Solution) replayReplicates(job *work.Job, size int, points []Point, show func(i int, laws []field.Nodes)) {
	var rows []float64
	laws := make([]field.Nodes, policy.Replicates)
	for r := range laws {
		laws[r] = s.start.Widen(s.start.Scatter(size, replicateSeed(r)))
		rows = append(rows, laws[r].Rows...)
	}
	var times []float64
	for _, point := range points {
		times = append(times, point.T)
	}
	split := func(i int, rows []float64) {
		for r, own := range slices.Collect(slices.Chunk(rows, len(rows)/len(laws))) {
			laws[r].Rows = own
		}
		show(i, laws)
	}
	if times[len(times)-1] > 0 {
		s.quick.Path.Follow(job, rows, s.clock.at(times), split)
		return
	}
	for i := range times {
		split(i, rows)
	}
}

// replicatedMeans returns each mean with its sampling error, and the error that comes from that of the tracers.
func (s *Solution) replicatedMeans(
	job *work.Job, replicates []*means, laws []field.Nodes, point Point,
) (sampled []Estimate, solver []float64) {
	values := map[string][]float64{}
	for r, all := range replicates {
		for name, value := range all.of(job, laws[r]) {
			values[name] = append(values[name], value)
		}
	}
	shifts := map[string]float64{}
	if point.T > 0 {
		off := point.TracerError
		if s.quick != s.fine {
			off += policy.CoarseError
		}
		shifts = replicates[0].shifted(s.model, policy.ShiftMargin*off).of(job, laws[0])
	}
	for _, m := range replicates[0].list {
		e := ofReplicates(values[m.name])
		if m.kinked {
			e.Error += unseen(e.Value, len(laws)*len(laws[0].Weights))
		}
		sampled, solver = append(sampled, e), append(solver, shifts[m.name])
	}
	return sampled, solver
}

// betterMean chooses between the refinement's estimate and the replicates'. It also reports whether the mean is of a
// kind that more starts could improve.
func (s *Solution) betterMean(m mean, refined, sampled Estimate, solverError float64) (best Estimate, doubt bool) {
	sampled.Error += solverError + policy.LeastError*max(1, math.Abs(sampled.Value))
	gap := math.Abs(refined.Value - sampled.Value)
	if !(gap+sampled.Error < math.Inf(1)) { // a start from the far tail ran away, or left the formula's domain
		return refined, false
	}
	// The changes between runs measure the error of a sample, whatever is averaged. Those of a rule do not.
	trusted := !m.rough()
	if s.fine.Nodes.Kind == sampledNodes {
		trusted = true
		if m.kinked {
			refined.Error += unseen(refined.Value, s.fine.Nodes.Size)
		}
	}
	if !trusted || gap > refined.Error+sampled.Error || sampled.Error < refined.Error {
		return sampled, true
	}
	return refined, m.kinked || s.fine.Nodes.Kind != sampledNodes
}
