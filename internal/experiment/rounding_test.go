package experiment

import "testing"

func TestACountMayBeOffByRounding(t *testing.T) {
	const text = `
data = { kind = "gaussian", dim = 2, target = "x1" }
network = { activation = "tanh" }
sgd = { epsilon = 0.1, time = 1 }`
	e, err := Parse("e.toml", []byte(text), []string{"sweep.network.particles=[31.99999999999999, 64.00000000000001]"})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{32, 64} {
		if n, shown := e.Runs[i].Model.N, e.Plan.ValuesAt(i)[0]; n != want || shown.Number != float64(want) {
			t.Errorf("N is %d, shown as %v; want %d", n, shown, want)
		}
	}
	for _, value := range []string{"31.9999", "1000000.5"} {
		if _, err := Parse("e.toml", []byte(text), []string{"network.particles=" + value}); err == nil {
			t.Errorf("%s is taken for a whole number", value)
		}
	}
}
