package formula

import "math"

var operators = map[string]func(left, right term) term{
	"+": sum, "-": difference, "*": product, "/": quotient, "^": power, "**": power,
}

// chain makes the derive of a term from a rule for the values u and v of its operands, and their slopes du and dv.
func chain(left, right term, rule func(u, du, v, dv float64) (float64, float64)) func(float64) (float64, float64) {
	return func(z float64) (value, slope float64) {
		u, du := left.derive(z)
		v, dv := right.derive(z)
		return rule(u, du, v, dv)
	}
}

func sum(left, right term) term {
	l, r := left.eval, right.eval
	return term{
		eval:       func(v []float64) float64 { return l(v) + r(v) },
		enclose:    func(s *surveyor) enclosure { return left.enclose(s).plus(1, right.enclose(s)) },
		derive:     chain(left, right, func(u, du, v, dv float64) (float64, float64) { return u + v, du + dv }),
		polynomial: left.polynomial.plus(1, right.polynomial),
	}
}

func difference(left, right term) term {
	l, r := left.eval, right.eval
	return term{
		eval:       func(v []float64) float64 { return l(v) - r(v) },
		enclose:    func(s *surveyor) enclosure { return left.enclose(s).plus(-1, right.enclose(s)) },
		derive:     chain(left, right, func(u, du, v, dv float64) (float64, float64) { return u - v, du - dv }),
		polynomial: left.polynomial.plus(-1, right.polynomial),
	}
}

func product(left, right term) term {
	l, r := left.eval, right.eval
	return term{
		eval:       func(v []float64) float64 { return l(v) * r(v) },
		enclose:    func(s *surveyor) enclosure { return left.enclose(s).times(right.enclose(s)) },
		derive:     chain(left, right, func(u, du, v, dv float64) (float64, float64) { return u * v, du*v + u*dv }),
		polynomial: left.polynomial.times(right.polynomial),
	}
}

func quotient(left, right term) term {
	l, r := left.eval, right.eval
	return term{
		eval:    func(v []float64) float64 { return l(v) / r(v) },
		enclose: func(s *surveyor) enclosure { return left.enclose(s).times(s.power(right.enclose(s), -1)) },
		derive: chain(left, right, func(u, du, v, dv float64) (float64, float64) {
			ratio := u / v
			if math.IsInf(v, 0) || math.IsInf(dv, 0) && math.Abs(ratio) < math.SmallestNonzeroFloat32 {
				return ratio, 0 // as in 1/(1+exp(-z)), far to the left
			}
			return ratio, (du - scaled(dv, ratio)) / v
		}),
		polynomial: left.polynomial.over(right.polynomial),
	}
}

func power(base, exponent term) term {
	b, e := base.eval, exponent.eval
	t := term{
		eval: func(v []float64) float64 { return math.Pow(b(v), e(v)) },
		enclose: func(s *surveyor) enclosure {
			if exponent.constant {
				return s.power(base.enclose(s), e(nil))
			}
			return s.apply(functions["exp"], exponent.enclose(s).times(s.apply(functions["log"], base.enclose(s))))
		},
		derive: chain(base, exponent, func(u, du, v, dv float64) (float64, float64) {
			value := math.Pow(u, v)
			return value, scaled(du*v, math.Pow(u, v-1)) + scaled(dv, value*math.Log(u))
		}),
		polynomial: base.polynomial.power(exponent.polynomial),
	}
	// Squares and cubes are the usual powers in a target, and math.Pow is slow.
	if exponent.constant {
		switch e(nil) {
		case 2:
			t.eval = func(v []float64) float64 { z := b(v); return z * z }
		case 3:
			t.eval = func(v []float64) float64 { z := b(v); return z * z * z }
		}
	}
	return t
}

// extremum is the greater or the lesser of two terms.
func extremum(greater bool, left, right term) term {
	l, r := left.eval, right.eval
	pick, direction := math.Min, -1.0
	if greater {
		pick, direction = math.Max, 1
	}
	return term{
		eval: func(v []float64) float64 { return pick(l(v), r(v)) },
		enclose: func(s *surveyor) enclosure {
			return s.greater(left.enclose(s).scaled(direction), right.enclose(s).scaled(direction)).scaled(direction)
		},
		derive: chain(left, right, func(u, du, v, dv float64) (float64, float64) {
			lead := u - v
			if lead == 0 {
				lead = dv - du // a tie goes to the term that was picked just left of here
			}
			if direction*lead > 0 {
				return pick(u, v), du
			}
			return pick(u, v), dv
		}),
	}
}

func applied(f unary, inner term) term {
	value, eval := f.value, inner.eval
	return term{
		eval:    func(v []float64) float64 { return value(eval(v)) },
		enclose: func(s *surveyor) enclosure { return s.apply(f, inner.enclose(s)) },
		derive: func(z float64) (float64, float64) {
			u, du := inner.derive(z)
			side := u
			if f.kinked && u == 0 {
				side = -du // the sign that u had just left of here
			}
			return value(u), scaled(du, f.slope(side))
		},
	}
}

// scaled is slope·factor, where a slope of 0 stays 0 even if the factor is not finite.
func scaled(slope, factor float64) float64 {
	if slope == 0 {
		return 0
	}
	return slope * factor
}
