package samples_test

import (
	"crypto/sha256"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/samples"
)

func Example() {
	law := samples.Law{Kind: samples.Hypercube, Dim: 3, Target: "x1 + 10*x1*x2"}
	stream, err := samples.NewStream(law, 1, samples.Training)
	if err != nil {
		log.Fatal(err)
	}
	x, y := stream.Rows(1e12, 1) // any sample is as quick as the first
	fmt.Println(y[0] == x[0]+10*x[0]*x[1])
	// Output: true
}

func open(t *testing.T, law samples.Law, purpose samples.Purpose) *samples.Stream {
	t.Helper()
	stream, err := samples.NewStream(law, 7, purpose)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

// numbered is a table whose row i has x = y = i.
func numbered(rows int, cyclic bool) samples.Law {
	values := make([]float64, rows)
	for i := range values {
		values[i] = float64(i)
	}
	return samples.Law{Kind: samples.File, Dim: 1, Table: &samples.Table{X: values, Y: values}, Cyclic: cyclic}
}

func TestSamplesDependOnlyOnTheirIndexAndPurpose(t *testing.T) {
	for _, law := range []samples.Law{
		{Kind: samples.TwoGaussians, Dim: 37, Delta: 0.5, Informative: 19},
		{Kind: samples.Gaussian, Dim: 5, Target: "x5", Noise: 1},
		{Kind: samples.Hypercube, Dim: 70, Target: "x1"},
		numbered(1000, false),
	} {
		stream := open(t, law, samples.Training)
		allX, allY := stream.Rows(0, 50)
		for k := range allY {
			if x, y := stream.Rows(int64(k), 1); !slices.Equal(x, allX[k*law.Dim:][:law.Dim]) || y[0] != allY[k] {
				t.Fatalf("%s: sample %d differs when it is drawn alone", law.Kind, k)
			}
		}
		if x, _ := open(t, law, samples.HeldOut).Rows(0, 50); slices.Equal(x, allX) {
			t.Errorf("%s: the held-out samples are the training ones", law.Kind)
		}
	}
}

func TestMoments(t *testing.T) {
	const count = 100_000
	check := func(name string, law samples.Law, want float64, of func(x []float64, y float64) float64) {
		xs, ys := open(t, law, samples.Training).Rows(0, count)
		values := make([]float64, count)
		for k, y := range ys {
			values[k] = of(xs[k*law.Dim:], y)
		}
		if mean, deviation := stat.MeanStdDev(values, nil); math.Abs(mean-want) > 4*deviation/math.Sqrt(count) {
			t.Errorf("%s: mean %v, want %v", name, mean, want)
		}
	}
	two := samples.Law{Kind: samples.TwoGaussians, Dim: 20, Delta: 0.8, Informative: 18}
	check("y", two, 0, func(_ []float64, y float64) float64 { return y })
	for j, want := range map[int]float64{0: 1.6, 15: 1.6, 17: 1.6, 18: 0} {
		check(fmt.Sprint("y·x², coordinate ", j), two, want,
			func(x []float64, y float64) float64 { return y * x[j] * x[j] })
	}
	noisy := samples.Law{Kind: samples.Gaussian, Dim: 2, Target: "x2^2", Noise: 0.5}
	check("noise²", noisy, 0.25, func(x []float64, y float64) float64 { return (y - x[1]*x[1]) * (y - x[1]*x[1]) })
	check("parity", samples.Law{Kind: samples.Hypercube, Dim: 2, Target: "x1*x2"}, 0,
		func(_ []float64, y float64) float64 { return y })
	check("row", numbered(11, false), 5, func(x []float64, _ float64) float64 { return x[0] })
}

func TestTableOrders(t *testing.T) {
	if _, y := open(t, numbered(3, true), samples.Training).Rows(2, 5); !slices.Equal(y, []float64{2, 0, 1, 2, 0}) {
		t.Errorf("cyclic rows: %v", y)
	}
	for _, rows := range []int{1, 2, 16, 17, 1000} {
		law := numbered(rows, true)
		_, y := open(t, law, samples.HeldOut).Rows(0, rows)
		slices.Sort(y)
		if !slices.Equal(y, law.Table.Y) {
			t.Errorf("%d rows: the held-out stream does not visit each once", rows)
		}
		if _, y := open(t, law, samples.HeldOut).Rows(samples.InOrder, rows); !slices.Equal(y, law.Table.Y) {
			t.Errorf("%d rows: the samples from InOrder on are not the rows in their order", rows)
		}
	}
}

// A checkpoint resumes on the samples that it began with, so their bits are part of the stored formats.
func TestSamplesAreThoseOfTheReleases(t *testing.T) {
	hash := sha256.New()
	for _, law := range []samples.Law{
		{Kind: samples.TwoGaussians, Dim: 37, Delta: 0.8, Informative: 19},
		{Kind: samples.Gaussian, Dim: 5, Target: "x5", Noise: 0.5},
		{Kind: samples.Hypercube, Dim: 70, Target: "x1*x2", Noise: 0.25},
		numbered(1000, false),
		numbered(77, true),
	} {
		for _, purpose := range []samples.Purpose{samples.Training, samples.HeldOut} {
			x, y := open(t, law, purpose).Rows(12345, 300)
			fmt.Fprintln(hash, x, y)
		}
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)[:8]); got != "0b4ee595be02444e" {
		t.Errorf("the samples have the digest %s", got)
	}
}
