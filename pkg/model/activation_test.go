package model_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

func typed(text string) model.Activation { return model.Activation{Kind: model.Formula, Formula: text} }

func TestShapesOfFormulas(t *testing.T) {
	for text, want := range map[string]model.Shape{
		"relu(z)":                   {Kinks: []float64{0}, Growth: 1, Straight: true},
		"max(z, 0.1*z)":             {Kinks: []float64{0}, Growth: 1, Straight: true},
		"min(relu(z), 6)":           {Kinks: []float64{0, 6}, Straight: true},
		"relu(z-1000)":              {Kinks: []float64{1000}, Growth: 1, Straight: true},
		"relu(z-0.3)^2":             {Kinks: []float64{0.3}, Growth: 2},
		"relu(1-z^2)":               {Kinks: []float64{-1, 1}},
		"relu(z)+exp(min(z, 0))-1":  {Kinks: []float64{0}, Growth: 1},
		"sign(z)*z^2":               {Kinks: []float64{0}, Growth: 2},
		"log(1+exp(z))":             {Growth: 1},
		"z*sigmoid(1.702*z)":        {Growth: 1},
		"1/(1+exp(-4*z))":           {},
		"sin(z)":                    {},
		"exp(-z^2)":                 {},
		"exp(z)":                    {Growth: math.Inf(1)},
		"hermite(3, z) - z^3 + 4*z": {Growth: 1, Straight: true, Polynomial: []float64{0, 1}},
	} {
		got, err := typed(text).Shape()
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		sameLists := floats.EqualApprox(got.Kinks, want.Kinks, 1e-14) && floats.Equal(got.Polynomial, want.Polynomial)
		if !sameLists || got.Growth != want.Growth || got.Straight != want.Straight {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestZerosAtTheEndDoNotRaiseTheDegree(t *testing.T) {
	shape := must(model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1, 0, 0}}.Shape())
	if shape.Growth != 1 || len(shape.Polynomial) != 2 {
		t.Errorf("got %+v", shape)
	}
}

func TestPiecewiseHasTheSlopeOnTheLeft(t *testing.T) {
	shape := must(model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0, 1}, {1, 3}, {2, 2}}}.Shape())
	for _, c := range [][3]float64{{-1, 1, 0}, {0, 1, 0}, {0.5, 2, 2}, {1, 3, 2}, {2, 2, -1}, {3, 2, 0}} {
		if value, slope := shape.At(c[0]); value != c[1] || slope != c[2] {
			t.Errorf("at %v: %v and %v", c, value, slope)
		}
	}
}

func TestActivationsWithNoGradientAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"sign(z)": "jumps at z = 0", "log(z)": "not finite", "1/z": "not finite", "abs(sin(z))": "kinks",
		"sqrt(abs(z))": "not finite", "relu(x)": "may use z",
	} {
		err := typed(text).Validate()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
