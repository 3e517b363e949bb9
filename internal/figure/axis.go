package figure

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// Axis describes one axis. It fits the data unless Min < Max.
type Axis struct {
	Label    string
	Title    string
	Log      bool
	Min, Max float64
}

// extent is the range of the values that an axis can show.
type extent struct {
	log, any bool
	lo, hi   float64
}

// shows reports whether an axis can place the value. The bound keeps differences from overflowing.
func shows(v float64, log bool) bool { return math.Abs(v) < 1e300 && (!log || v > 1e-300) }

func (e *extent) add(values ...float64) {
	for _, v := range values {
		switch {
		case !shows(v, e.log):
		case !e.any:
			e.lo, e.hi, e.any = v, v, true
		case v < e.lo:
			e.lo = v
		case v > e.hi:
			e.hi = v
		}
	}
}

// distinct reports whether there is room for ticks between two values.
func distinct(lo, hi float64) bool { return hi-lo > max(1e-9*max(-lo, hi), 1e-290) }

// padded leaves a little room at both ends, but none beyond 0.
func (e extent) padded() (lo, hi float64) {
	const room = 0.04
	switch {
	case !e.any && e.log:
		return 1, 10
	case !e.any || e.lo == 0 && e.hi == 0:
		return 0, 1
	case e.log:
		factor := max(math.Exp(room*(math.Log(e.hi)-math.Log(e.lo))), 1.05)
		return max(e.lo/factor, 1e-305), min(e.hi*factor, 1e305)
	}
	pad := room * (e.hi - e.lo)
	if !distinct(e.lo, e.hi) {
		pad = max(-e.lo, e.hi, 1e-280) / 10
	}
	if lo, hi = e.lo-pad, e.hi+pad; e.lo == 0 {
		lo = 0
	}
	return lo, hi
}

func (a Axis) apply(axis *plot.Axis, data extent) {
	axis.Min, axis.Max = data.padded()
	if distinct(a.Min, a.Max) && shows(a.Min, a.Log) && shows(a.Max, a.Log) {
		axis.Min, axis.Max = a.Min, a.Max
	}
	ticks := linearTicks(axis.Min, axis.Max)
	if a.Log {
		axis.Scale, ticks = plot.LogScale{}, logTicks(axis.Min, axis.Max)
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
	stride := int(decades/8) + 1
	var ticks []plot.Tick
	for power := int(math.Floor(math.Log10(lo))); power <= int(math.Ceil(math.Log10(hi))); power++ {
		for digit := 1; digit <= 9 && (digit == 1 || stride == 1); digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(power)}
			switch {
			case tick.Value < lo || tick.Value > hi:
				continue
			case decades < 2.4 && (digit == 1 || digit == 2 || digit == 5):
				tick.Label = Number(tick.Value)
			case digit == 1 && power%stride == 0:
				tick.Label = powerOfTen(power)
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
