package formula_test

import (
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/formula"
)

func Example() {
	target, err := formula.ParseTarget("relu(x1) + 0.5*x3^2", 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(target.At([]float64{1, 0, 4}), target.Uses())
	// Output: 9 [0 2]
}

func TestValues(t *testing.T) {
	const v = 0.7
	for text, want := range map[string]float64{
		"1/2": 0.5, "-t^2": -v * v, "2^3^2": 512, "t^(-1/4)": math.Pow(v, -0.25), "t^-1": 1 / v, "t**3": v * v * v,
		"1 - t - t": 1 - 2*v, "1e-2/T": 0.01 / v, "−2·t": -2 * v, "+.5": 0.5, "1_000": 1000,
		strings.Repeat("1+", 40_000) + "0": 40_000,
		"softplus(t)":                      math.Log(1 + math.Exp(v)), "softplus(1000)": 1000,
		"gelu(t)": v * (1 + math.Erf(v/math.Sqrt2)) / 2, "hermite(3, t)": v*v*v - 3*v,
		"sign(-t) + sign(0)": -1, "min(t, 1) + max(t, 2)": v + 2,
		"ReLU(-t) + abs(-t)": v, "sin(Pi/6) + cos(π)": -0.5,
		"erf(t)*tanh(t)": math.Erf(v) * math.Tanh(v), "sigmoid(log(t))": v / (1 + v),
		"sin(t)^2 + cos(t)^2": 1, "sqrt(exp(t))": math.Exp(v / 2),
	} {
		f, err := formula.Parse(text, "t")
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := f.At([]float64{v}); !(math.Abs(got-want) < 1e-14) {
			t.Errorf("%s = %v, want %v", text, got, want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"x3": "x1 to x2", "x0": `"x0"`, "selu(x1)": `unknown function "selu"`,
		"max(x1)": "two arguments", "hermite(x1, 2)": "whole number", "relu(x1, x2)": "one argument", "x1 % 2": `"%"`,
		"x1 // 2": `"//"`, "x1 /* 2 */": `"/*"`,
		"x1 +": "character", "'text'": "not arithmetic", "!x1": "operator", "": "character",
		strings.Repeat("1+", 1e5): "limit",
	} {
		if _, err := formula.ParseTarget(text, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"relu(x1) + 0.5*x2^2", "x1.a()", "[1]", "let a = 1; a", "x1 ? 1 : 2",
		strings.Repeat("(", 50_000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := formula.ParseTarget(text, 2)
		if err != nil {
			return
		}
		x := []float64{0.5, -2}
		if first, again := parsed.At(x), parsed.At(x); math.Float64bits(first) != math.Float64bits(again) {
			t.Errorf("%q gave %v, then %v", text, first, again)
		}
	})
}

func TestArgumentsOfAFunction(t *testing.T) {
	f, err := formula.ParseTarget("erf(2*x1) + relu(x1) - erf(x2)", 2)
	if err != nil {
		t.Fatal(err)
	}
	x, found := []float64{3, 5}, f.Arguments("erf")
	if len(found) != 2 || found[0](x) != 6 || found[1](x) != 5 {
		t.Errorf("found %d arguments, or the wrong ones", len(found))
	}
}
