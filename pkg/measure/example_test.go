package measure_test

import (
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/measure"
)

func ExampleW1() {
	particles, err := measure.NewLaw([]float64{0, 1, 1, 1}, nil)
	if err != nil {
		log.Fatal(err)
	}
	limit, err := measure.NewLaw([]float64{0, 1}, []float64{0.5, 0.5})
	if err != nil {
		log.Fatal(err)
	}
	floor, _ := limit.Floor(4)
	fmt.Printf("W1 = %.4f; four independent draws would give %.4f\n", measure.W1(particles, limit), floor)
	// Output: W1 = 0.2500; four independent draws would give 0.1875
}

func ExampleFitPower() {
	slope := measure.FitPower(measure.Series{
		X: []float64{100, 1000, 10000},
		Y: []measure.Seeds{{0.11, 0.09, 0.10}, {0.030, 0.034, 0.031}, {0.010, 0.011, 0.009}},
	})
	fmt.Printf("%.2f [%.2f, %.2f]\n", slope.Value, slope.Low, slope.High)
	// Output: -0.50 [-0.59, -0.41]
}
