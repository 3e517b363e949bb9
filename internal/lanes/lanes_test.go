package lanes

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/meanfield/meanfield/internal/kernel"
)

type operands struct {
	a, b, out [12]Row
	x, z      Row
	state     [2]Row
}

func randomOperands(seed uint64) *operands {
	random, o := rand.New(rand.NewPCG(seed, 0)), &operands{}
	rows := []*Row{&o.x, &o.z, &o.state[0], &o.state[1]}
	for i := range o.a {
		rows = append(rows, &o.a[i], &o.b[i], &o.out[i])
	}
	for _, row := range rows {
		for l := range row {
			row[l] = random.Float64()*2 - 1
		}
	}
	return o
}

var routines = map[string]func(o *operands, n int){
	"combine":  func(o *operands, n int) { Combine(&o.out[0], &o.x, o.a[:], o.z[:n]) },
	"inner":    func(o *operands, n int) { Inner(&o.out[0], o.a[:], o.b[:], o.z[:n]) },
	"dots":     func(o *operands, n int) { Dots(o.out[0][:n], o.a[:], &o.x, &o.z) },
	"powers":   func(o *operands, n int) { Scale(o.out[1:n+1], o.out[:], &o.x) },
	"spread":   func(o *operands, n int) { Spread(o.out[:], o.a[:], n%2, o.z[:n]) },
	"recur":    func(o *operands, n int) { Recur(o.out[:n], &o.state, &o.x, &o.z, o.a[0][:], o.b[0][:]) },
	"multiply": func(o *operands, n int) { Multiply(o.out[:n], o.a[:1+n%5], o.x[:], 1+n%2, 2-n%2) },
}

// This also checks that nothing beyond the first n rows is written.
func TestRoutinesEqualTheirTwins(t *testing.T) {
	defer func(best string) { instructionSet = best }(instructionSet)
	for name, routine := range routines {
		for n := range 11 {
			want := randomOperands(uint64(n))
			instructionSet = "go"
			routine(want, n)
			for _, set := range kernel.Sets {
				got := randomOperands(uint64(n))
				instructionSet = set.Name
				routine(got, n)
				for i := range got.out {
					for l, value := range got.out[i] {
						if !(math.Abs(value-want.out[i][l]) < 1e-13) {
							t.Fatalf("%s of %d on %s: row %d has %g, want %g",
								name, n, instructionSet, i, value, want.out[i][l])
						}
					}
				}
			}
		}
	}
}

func TestRecurGivesHermitePolynomials(t *testing.T) {
	var out [5]Row
	x := randomOperands(1).x
	Recur(out[:], &[2]Row{*Ones}, &x, Ones, Ones[:], []float64{0, 1, 2, 3, 4})
	for l, z := range x {
		if want := z*z*z*z - 6*z*z + 3; math.Abs(out[4][l]-want) > 1e-14 {
			t.Errorf("He₄(%g) is %g, want %g", z, out[4][l], want)
		}
	}
}
