package compare

import (
	"context"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// N is rounded up to smallestClass times a power of classRatio, so that similar networks share the limit's laws.
	smallestClass, classRatio = 1 << 12, 4
	// The law of a flow map starts with one point for every firstShare particles, and at least minPoints.
	// Each further level has classRatio times as many.
	firstShare, minPoints = 64, 1 << 12
	// biasAim bounds, in floors, the estimated bias of a distance from the finite number of those points. The true bias
	// is about half of that, since the estimate comes from half of the points.
	biasAim = 0.12
	// At a sampling error of maxSampling floors, the floor of W2 itself comes out a few percent too high.
	maxSampling = 0.7
	// drawnPoints of a flow map are enough for a picture.
	drawnPoints = 1 << 15
)

// Distance is between the laws of one coordinate.
type Distance struct {
	W1, W2 float64
	// The floors are what N independent draws from the limit would give, or N/2 pairs if the start is mirrored. They
	// are 0 if the limit is the particles' Own.
	W1Floor, W2Floor float64
	// Resolution estimates the error of W2 that comes from the law which stood for the limit's. W1Resolution is W1's.
	Resolution, W1Resolution float64
}

// Distances compares the particles' law with the limit's.
type Distances struct {
	Marginals []Distance // one for each compared coordinate
	// Sliced is the sliced W2 on the reduced space, if there is one.
	Sliced, SlicedFloor, SlicedResolution float64
}

// limitLaws is the limit's law at one time.
type limitLaws struct {
	Laws
	// sampling is the error that more points would lessen, for each marginal in W1 and in W2.
	sampling [][2]float64
	// lasting is the error that more points would not lessen, such as that of the interpolation, for each
	// marginal.
	lasting []float64
	last    bool // there can be no more points
}

// Distances compares the law of n particles, surveyed in the limit's View, with the limit's at its i-th time.
// It resolves the limit's law as finely as those distances need, to be right within about a tenth of a floor.
func (l *Limit) Distances(ctx context.Context, seen Laws, n, i int) (Distances, error) {
	for level := 0; ; level++ {
		target, err := l.lawsAt(ctx, lawsKey{classOf(n), level, i})
		if err != nil {
			return Distances{}, err
		}
		d, _ := l.floors.get(lawsKey{n, level, i}, func() (Distances, error) {
			return l.floorsOf(target, slices.Repeat([]int{n}, len(l.View.lines()))), nil
		})
		d.Marginals = slices.Clone(d.Marginals)
		resolved := true
		for k, law := range seen.Marginals {
			found := &d.Marginals[k]
			found.W1, found.W2 = measure.W1(law, target.Marginals[k]), measure.W2(law, target.Marginals[k])
			found.Resolution = resolution(target.sampling[k][1], target.lasting[k], found.W2)
			found.W1Resolution = resolution(target.sampling[k][0], target.lasting[k], found.W1)
			resolved = resolved && target.resolves(k, found)
		}
		if !resolved && !target.last {
			continue
		}
		if seen.draws != nil {
			d.takeFloors(l.floorsOf(target, seen.draws))
		}
		if seen.Sliced != nil {
			d.Sliced, err = measure.SlicedW2(*seen.Sliced, *target.Sliced)
			d.SlicedResolution = target.slicedResolution(l.View, d.Sliced)
		}
		return d, err
	}
}

// resolves reports whether marginal k is fine enough. Sobol points err on a smaller scale than the particles do, so
// their sampling error e adds to a distance W in squares, and moves it by e²/2W.
func (t *limitLaws) resolves(k int, d *Distance) bool {
	e1, e2 := t.sampling[k][0], t.sampling[k][1]
	unbiased := e1*e1 <= 2*d.W1*biasAim*d.W1Floor && e2*e2 <= 2*d.W2*biasAim*d.W2Floor
	return e2 <= t.lasting[k] || unbiased && e2 <= maxSampling*d.W2Floor
}

// resolution takes twice what the sampling error adds to a distance, or all of that error if it exceeds the distance.
// A part of the error lies along the distance by chance and counts in full, which is seldom more than alignedShare.
func resolution(sampling, lasting, distance float64) float64 {
	const alignedShare = 0.2
	if sampling < distance {
		sampling *= max(sampling/distance, alignedShare)
	}
	return math.Hypot(sampling, lasting)
}

// slicedResolution takes the root mean square of the errors over the reduced coordinates. A displacement has the same
// mean square over evenly spread directions as over the coordinates.
func (t *limitLaws) slicedResolution(v View, distance float64) float64 {
	var sampling, lasting float64
	for k, axis := range v.Compared {
		if slices.ContainsFunc(v.Reduced, func(a limit.Axis) bool { return a.Column == axis.Column }) {
			sampling, lasting = math.Hypot(sampling, t.sampling[k][1]), math.Hypot(lasting, t.lasting[k])
		}
	}
	root := math.Sqrt(float64(len(v.Reduced)))
	return resolution(sampling/root, lasting/root, distance)
}

func (d *Distances) takeFloors(from Distances) {
	for k, floors := range from.Marginals {
		d.Marginals[k].W1Floor, d.Marginals[k].W2Floor = floors.W1Floor, floors.W2Floor
	}
	d.SlicedFloor = from.SlicedFloor
}

// floorsOf takes a number of independent draws for each of the View's lines.
func (l *Limit) floorsOf(target *limitLaws, draws []int) Distances {
	d := Distances{Marginals: make([]Distance, len(target.Marginals))}
	if l.Own() {
		return d
	}
	for k, law := range target.Marginals {
		d.Marginals[k].W1Floor, d.Marginals[k].W2Floor = law.Floor(draws[k])
	}
	if target.Sliced != nil {
		d.SlicedFloor = target.Sliced.FloorOf(draws[len(target.Marginals):])
	}
	return d
}

// Prepare does the limit's share of the work in comparing n particles with it at its i-th time. The call is
// optional. It lets the caller tell a failure of the limit from one of the network.
func (l *Limit) Prepare(ctx context.Context, n, i int) error {
	if _, err := l.snapshotAt(ctx, i); err != nil {
		return err
	}
	_, err := l.lawsAt(ctx, lawsKey{classOf(n), 0, i})
	return err
}

// classOf rounds a number of particles up, so that the runs of a sweep share their work.
func classOf(n int) int {
	class := smallestClass
	for class < n {
		class *= classRatio
	}
	return class
}

// flowMap returns nil where the limit has none.
func (l *Limit) flowMap(ctx context.Context, class int) (*limit.FlowMap, error) {
	return l.maps.get(class, func() (*limit.FlowMap, error) { return l.FlowMap(ctx, class) })
}

// Cloud returns the law at the i-th time as weighted points, for drawing. It shares its work with the Distances of
// n particles.
func (l *Limit) Cloud(ctx context.Context, n, i int) (limit.Cloud, error) {
	m, err := l.flowMap(ctx, classOf(n))
	if err != nil {
		return limit.Cloud{}, err
	}
	if m != nil {
		return m.Cloud(ctx, i, model.Span{To: drawnPoints})
	}
	clouds, err := l.Clouds(ctx)
	if err != nil {
		return limit.Cloud{}, err
	}
	return clouds[i], nil
}

// lawsKey names the law for so many particles, at a level of fineness, at the time with an index.
type lawsKey struct{ particles, level, time int }

func (l *Limit) lawsAt(ctx context.Context, key lawsKey) (*limitLaws, error) {
	m, err := l.flowMap(ctx, key.particles)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return l.laws.get(lawsKey{time: key.time}, func() (*limitLaws, error) { return l.lawsOfCloud(ctx, key) })
	}
	return l.laws.get(key, func() (*limitLaws, error) { return l.lawsOfMap(ctx, m, key) })
}

// lawsOfMap draws points from a flow map. The law of their first half shows how far that of all may still be off.
func (l *Limit) lawsOfMap(ctx context.Context, m *limit.FlowMap, key lawsKey) (*limitLaws, error) {
	g := newGatherer(l.View, l.options.Threads)
	defer g.Close()
	i, points := key.time, max(key.particles/firstShare, minPoints)
	for range key.level {
		points *= classRatio
	}
	size := min(points/2, drawnPoints)
	var halfway []*measure.Law
	var err error
	for from := 0; from < points; from += size {
		if from == points/2 {
			halfway, err = g.first(len(l.View.Compared))
		}
		if err != nil {
			return nil, err
		}
		cloud, err := m.Cloud(ctx, i, model.Span{From: from, To: from + size})
		if err != nil {
			return nil, err
		}
		g.add(cloud.Rows, cloud.Weights)
	}
	laws, err := g.result()
	if err != nil {
		return nil, err
	}
	found := &limitLaws{Laws: laws, last: classRatio*points > m.MaxPoints}
	for k, law := range laws.Marginals {
		found.lasting = append(found.lasting, m.Error(i))
		found.sampling = append(found.sampling, [2]float64{measure.W1(halfway[k], law), measure.W2(halfway[k], law)})
	}
	return found, nil
}

// lawsOfCloud takes the solution's Clouds.
func (l *Limit) lawsOfCloud(ctx context.Context, key lawsKey) (*limitLaws, error) {
	cloud, err := l.Cloud(ctx, key.particles, key.time)
	if err != nil {
		return nil, err
	}
	newLaw := measure.Condense
	if l.Own() {
		newLaw = measure.NewLaw // the points are the law itself, not a sample of it
	}
	var laws []*measure.Law
	columns := l.View.columnsOf(nil, cloud.Rows)
	for _, direction := range l.View.lines() {
		law, err := newLaw(columns.along(nil, direction), cloud.Weights)
		if err != nil {
			return nil, err
		}
		laws = append(laws, law)
	}
	var lasting []float64
	for _, axis := range l.View.Compared {
		lasting = append(lasting, cloud.Error(axis.Column))
	}
	found, err := l.View.laws(laws)
	return &limitLaws{found, make([][2]float64, len(l.View.Compared)), lasting, true}, err
}
