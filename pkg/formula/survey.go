package formula

import (
	"math"
	"slices"
)

// Survey is what interval arithmetic shows of a formula on a box. Unlike values at points, it misses no narrow feature.
type Survey struct {
	Range Interval // holds all values
	// Rates bounds, along each direction, how fast the argument of any function changes, in units of the distance over
	// which that function bends. So no feature is much narrower than 1/rate. It is +Inf if a kink or a pole may be
	// passed twice.
	Rates []float64
}

// Survey looks at the points Σⱼ zⱼ·directions[j], where zⱼ lies in box[j]. A direction has an entry for each variable
// that Uses lists.
func (f *Formula) Survey(box []Interval, directions [][]float64) Survey {
	s := &surveyor{uses: f.uses, box: box, directions: directions, rates: make([]float64, len(box))}
	return Survey{f.root.enclose(s).value, s.rates}
}

type surveyor struct {
	uses       []int
	box        []Interval
	directions [][]float64
	rates      []float64
}

// enclosure holds the values of a term on the box, and its slopes along each direction.
type enclosure struct {
	value  Interval
	slopes []Interval
	curved []bool // along each direction; otherwise each line in that direction sees an affine function
}

func (s *surveyor) constant(c float64) enclosure {
	return enclosure{Interval{c, c}, make([]Interval, len(s.box)), make([]bool, len(s.box))}
}

func (s *surveyor) variable(index int) enclosure {
	e := s.constant(0)
	place, _ := slices.BinarySearch(s.uses, index)
	for j, direction := range s.directions {
		c := direction[place]
		e.value, e.slopes[j] = e.value.plus(s.box[j].scaled(c)), Interval{c, c}
	}
	return e
}

func (u enclosure) varies(j int) bool { return u.slopes[j].Size() > 0 }

// chained encloses a function of u, given the function's own values and slopes.
func (u enclosure) chained(value, slope Interval) enclosure {
	for j := range u.slopes {
		u.curved[j] = u.curved[j] || u.varies(j) && slope.Width() != 0
		u.slopes[j] = u.slopes[j].times(slope)
	}
	return enclosure{value, u.slopes, u.curved}
}

// plus encloses u + c·v.
func (u enclosure) plus(c float64, v enclosure) enclosure {
	sum := enclosure{u.value.plus(v.value.scaled(c)), make([]Interval, len(u.slopes)), slices.Clone(u.curved)}
	for j := range u.slopes {
		sum.slopes[j] = u.slopes[j].plus(v.slopes[j].scaled(c))
		sum.curved[j] = u.curved[j] || v.curved[j]
	}
	return sum
}

func (u enclosure) times(v enclosure) enclosure {
	for j := range u.slopes {
		u.curved[j] = u.curved[j] || v.curved[j] || u.varies(j) && v.varies(j)
		u.slopes[j] = u.slopes[j].times(v.value).plus(v.slopes[j].times(u.value))
	}
	return enclosure{u.value.times(v.value), u.slopes, u.curved}
}

// bend notes that u is the argument of a function which bends over the given distance.
func (s *surveyor) bend(u enclosure, distance float64) {
	for j, slope := range u.slopes {
		s.rates[j] = max(s.rates[j], zeroWins(slope.Size(), 1/distance))
	}
}

// kink notes that a function of u is not smooth at 0. Along a line on which u is monotone, that hides nothing, since
// the points on either side differ in sign. On other lines two kinks may lie close together, and the more so the
// slower u changes in the monotone directions.
func (s *surveyor) kink(u enclosure) {
	if !u.value.changesSign() {
		return
	}
	turns, steepest := func(j int) bool { return u.curved[j] && u.slopes[j].changesSign() }, 0.0
	for j, slope := range u.slopes {
		if !turns(j) {
			steepest = max(steepest, slope.Size())
		}
	}
	for j, slope := range u.slopes {
		if turns(j) {
			s.rates[j] = max(s.rates[j], zeroWins(slope.Size(), 1/steepest))
		}
	}
}

// singular notes that a function of u has a pole or a branch at 0, and so bends on the scale of u itself.
func (s *surveyor) singular(u enclosure) {
	if u.value.meets(Interval{}) {
		s.kink(u)
		return
	}
	s.bend(u, min(math.Abs(u.value.Lo), math.Abs(u.value.Hi)))
}

func (s *surveyor) power(u enclosure, p float64) enclosure {
	if p < 0 || p != math.Trunc(p) {
		s.singular(u)
	}
	return u.chained(u.value.power(p), u.value.power(p-1).scaled(p))
}

func (s *surveyor) apply(f unary, u enclosure) enclosure {
	switch {
	case f.kinked:
		s.kink(u)
	case f.singular:
		s.singular(u)
		u.value = Interval{max(u.value.Lo, 0), max(u.value.Hi, 0)}
	case u.value.meets(f.bends):
		distance := 1.0
		if !f.periodic { // away from 0 the others are flat or plain, and bend more slowly
			distance += max(u.value.Lo, -u.value.Hi, 0) / 2
		}
		s.bend(u, distance)
	}
	turns := f.turns
	if f.periodic { // a period's worth, from the start of the interval
		first := math.Floor(u.value.Lo / (math.Pi / 2))
		turns = nil
		for quarter := range 4 {
			turns = append(turns, (first+1+float64(quarter))*math.Pi/2)
		}
	}
	return u.chained(u.value.through(f.value, turns...), u.value.through(f.slope, turns...))
}

// greater encloses max(u, v).
func (s *surveyor) greater(u, v enclosure) enclosure {
	lead := u.plus(-1, v)
	s.kink(lead)
	switch {
	case lead.value.Lo >= 0:
		return u
	case lead.value.Hi <= 0:
		return v
	}
	for j := range u.slopes {
		u.slopes[j] = u.slopes[j].join(v.slopes[j])
		u.curved[j] = u.varies(j)
	}
	return enclosure{Interval{max(u.value.Lo, v.value.Lo), max(u.value.Hi, v.value.Hi)}, u.slopes, u.curved}
}

func (u enclosure) scaled(c float64) enclosure { return u.chained(u.value.scaled(c), Interval{c, c}) }

// hermite encloses Heₖ(u), by its recurrence.
func (u enclosure) hermite(k int) enclosure {
	previous, current := Interval{}, Interval{1, 1}
	for n := range k {
		previous, current = current, u.value.times(current).plus(previous.scaled(-float64(n)))
	}
	return u.chained(current, previous.scaled(float64(k)))
}
