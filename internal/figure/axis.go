package figure

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
)

// Axis describes one axis. It fits the data unless Min < Max.
type Axis struct {
	Title string
	Log   bool
	// Zero makes a log axis show a value of 0 as well, a little before the least positive one.
	Zero     bool
	Min, Max float64
}

const (
	// An axis places values between these sizes, so that their differences and ratios cannot overflow.
	largest, smallest = 1e300, 1e-300
	// padding is the share of an axis's range that is left free at each end.
	padding = 0.04
	// zeroRoom is the share of a log axis's range that lies between 0 and the least positive value.
	zeroRoom = 0.12
)

// extent is the range of the values that an axis can show.
type extent struct {
	Axis
	found, hasZero bool
	lo, hi         float64
	headroom       float64 // the share of the axis that is kept free at its upper end
}

func (a Axis) places(v float64) bool { return math.Abs(v) < largest && (!a.Log || v > smallest) }
func (a Axis) shows(v float64) bool  { return a.places(v) || a.Zero && v == 0 }

func (e *extent) add(values ...float64) {
	for _, v := range values {
		switch {
		case !e.places(v):
			e.hasZero = e.hasZero || v == 0
		case !e.found:
			e.lo, e.hi, e.found = v, v, true
		default:
			e.lo, e.hi = min(e.lo, v), max(e.hi, v)
		}
	}
}

// distinct reports whether there is room for ticks between two values.
func distinct(lo, hi float64) bool { return hi-lo > max(1e-9*max(-lo, hi), 1e10*smallest) }

// ends is the range that the axis was given, or else the data's with a little room, but none below 0.
func (e extent) ends() (lo, hi float64) {
	switch {
	case distinct(e.Min, e.Max) && e.places(e.Min) && e.places(e.Max):
		return e.Min, e.Max
	case !e.found && e.Log:
		return 1, 10
	case !e.found || e.lo == 0 && e.hi == 0:
		return 0, 1
	case e.Log:
		factor := math.Exp(padding * max(math.Log(e.hi)-math.Log(e.lo), 1))
		return max(e.lo/factor, smallest/10), min(e.hi*factor, 10*largest)
	}
	room := padding * (e.hi - e.lo)
	if !distinct(e.lo, e.hi) {
		room = max(-e.lo, e.hi, 1e20*smallest) / 10
	}
	if e.lo == 0 {
		return 0, e.hi + room
	}
	return e.lo - room, e.hi + room
}

// widen stretches a linear axis about its middle, if the factor is above 1.
func (e *extent) widen(factor float64) {
	lo, hi := e.ends()
	room := max(factor-1, 0) * (hi - lo) / 2
	e.Min, e.Max = lo-room, hi+room
}

func (e extent) apply(axis *plot.Axis) {
	axis.Min, axis.Max = e.ends()
	if extra := e.headroom / (1 - e.headroom); e.Log {
		axis.Max = min(axis.Max*math.Exp(extra*(math.Log(axis.Max)-math.Log(axis.Min))), 10*largest)
	} else {
		axis.Max += extra * (axis.Max - axis.Min)
	}
	ticks := linearTicks(axis.Min, axis.Max)
	if e.Log {
		axis.Scale, ticks = plot.LogScale{}, logTicks(axis.Min, axis.Max)
	}
	if e.Log && e.Zero && e.hasZero {
		axis.Min /= math.Exp(min(zeroRoom*(math.Log(axis.Max)-math.Log(axis.Min)), math.Ln10))
		ticks = slices.Insert(ticks, 0, plot.Tick{Value: axis.Min, Label: "0"})
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
	axis.Padding, axis.Tick.Length = 0, 4
	axis.Tick.Label = restyle(axis.Tick.Label, 8)
}

// linearTicks marks multiples of 1, 2 or 5 times a power of ten. The library's own ticks choose
// their range, and write small numbers with a row of zeros.
func linearTicks(lo, hi float64) []plot.Tick {
	power := math.Floor(math.Log10((hi - lo) / 6))
	step := math.Pow(10, power)
	for _, factor := range []float64{2, 2.5, 2} {
		if (hi-lo)/step > 6.5 {
			step *= factor
		}
	}
	size := math.Floor(math.Log10(max(-lo, hi)))
	var ticks []plot.Tick
	for i := range 8 {
		v := (math.Ceil(lo/step) + float64(i)) * step
		if v > hi {
			break
		}
		label := scientific(v, max(int(size-power)+1, 1))
		if size >= -3 && size < 5 {
			label = minus(strconv.FormatFloat(v, 'f', max(-int(math.Floor(math.Log10(step)+1e-9)), 0), 64))
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label})
	}
	return ticks
}

// logTicks marks powers of ten, with 2 and 5 between them when they are few.
func logTicks(lo, hi float64) []plot.Tick {
	decades := math.Log10(hi) - math.Log10(lo)
	if decades < 0.9 {
		return linearTicks(lo, hi)
	}
	spacing := int(decades/8) + 1
	var ticks []plot.Tick
	for power := int(math.Floor(math.Log10(lo))); power <= int(math.Ceil(math.Log10(hi))); power++ {
		for digit := 1; digit <= 9 && (digit == 1 || spacing == 1); digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(power)}
			switch {
			case tick.Value < lo || tick.Value > hi:
				continue
			case decades < 2.4 && (digit == 1 || digit == 2 || digit == 5):
				tick.Label = Number(tick.Value)
			case digit == 1 && power%spacing == 0:
				tick.Label = powerOfTen(power)
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
