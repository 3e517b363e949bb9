package lanes

import (
	"math"
	"math/rand/v2"
	"testing"
)

type operands struct {
	a, b, out [12]Row
	x, z      Row
	state     [2]Row
	c, d      [12]float64
	cubics    [6][4]float64
}

func randomOperands(seed uint64) *operands {
	random, o := rand.New(rand.NewPCG(seed, 0)), &operands{}
	fill := func(values []float64) {
		for i := range values {
			values[i] = random.Float64()*2 - 1
		}
	}
	for i := range o.a {
		fill(o.a[i][:])
		fill(o.b[i][:])
		fill(o.out[i][:])
		fill(o.cubics[i/2][:])
	}
	for _, values := range [][]float64{o.x[:], o.z[:], o.state[0][:], o.state[1][:], o.c[:], o.d[:]} {
		fill(values)
	}
	return o
}

// compareWithTwins also checks that nothing beyond the first n rows is written.
func compareWithTwins(t *testing.T) {
	t.Helper()
	for name, both := range map[string][2]func(o *operands, n int){
		"combine": {
			func(o *operands, n int) { Combine(&o.out[0], &o.x, o.a[:], o.c[:n]) },
			func(o *operands, n int) { combineGo(&o.out[0], &o.x, o.a[:], o.c[:n]) },
		},
		"inner": {
			func(o *operands, n int) { Inner(&o.out[0], o.a[:], o.b[:], o.c[:n]) },
			func(o *operands, n int) { innerGo(&o.out[0], o.a[:], o.b[:], o.c[:n]) },
		},
		"dots": {
			func(o *operands, n int) { Dots(o.out[0][:n], o.a[:], &o.x, &o.z) },
			func(o *operands, n int) { dotsGo(o.out[0][:n], o.a[:], &o.x, &o.z) },
		},
		"powers": {
			func(o *operands, n int) { Scale(o.out[1:n+1], o.out[:], &o.x) },
			func(o *operands, n int) { scaleGo(o.out[1:n+1], o.out[:], &o.x) },
		},
		"spread": {
			func(o *operands, n int) { Spread(o.out[:], o.a[:], n%2, o.c[:n]) },
			func(o *operands, n int) { spreadGo(o.out[:], o.a[:], n%2, o.c[:n]) },
		},
		"recur": {
			func(o *operands, n int) { Recur(o.out[:n], &o.state, &o.x, &o.z, o.c[:], o.d[:]) },
			func(o *operands, n int) { recurGo(o.out[:n], &o.state, &o.x, &o.z, o.c[:], o.d[:]) },
		},
		"ramp": {
			func(o *operands, n int) { Ramp(o.out[:], o.out[6:], o.a[:n/2], o.a[0][n], o.c[n], 0) },
			func(o *operands, n int) { rampGo(o.out[:], o.out[6:], o.a[:n/2], o.a[0][n], o.c[n], 0, 1e300, 1) },
		},
		"rounded ramp": {
			func(o *operands, n int) { Ramp(o.out[:], o.out[6:], o.a[:n/2], o.z[n], o.c[n], 0.25) },
			func(o *operands, n int) { rampGo(o.out[:], o.out[6:], o.a[:n/2], o.z[n]-0.25, o.c[n], 0.25, 2, 1) },
		},
		"spline": {
			func(o *operands, n int) { Spline(o.out[:], o.out[6:], o.a[:n/2], o.cubics[:], 5) },
			func(o *operands, n int) { splineGo(o.out[:], o.out[6:], o.a[:n/2], o.cubics[:], 5, 3, 5) },
		},
		"multiply": {
			func(o *operands, n int) { Multiply(o.out[:n+1], o.a[:1+n%5], o.x[:], 1+n%2, 2-n%2) },
			func(o *operands, n int) { multiplyGo(o.out[:n+1], o.a[:1+n%5], o.x[:], 1+n%2, 2-n%2) },
		},
	} {
		for n := range 11 {
			got, want := randomOperands(uint64(n)), randomOperands(uint64(n))
			both[0](got, n)
			both[1](want, n)
			for i := range got.out {
				for l, value := range got.out[i] {
					if !(math.Abs(value-want.out[i][l]) < 1e-13) {
						t.Fatalf("%s of %d rows: row %d, lane %d is %g, want %g", name, n, i, l, value, want.out[i][l])
					}
				}
			}
		}
	}
}

func TestRoutinesEqualTheirTwins(t *testing.T) { compareWithTwins(t) }
