package stratify

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

const (
	// extremeRatio is the size, over the mean size of the ordinary rows, past which a row is extreme. Sizes are
	// squares, so that is five deviations. A sample of a few hundred ordinary rows then shows their variance.
	extremeRatio = 25
	// medianRows are enough to find the middle of a column.
	medianRows = 255
)

// Extremes is the rows of a table that a sample may miss, though they weigh on a mean.
type Extremes struct {
	Rows  []int     // in increasing order
	sizes []float64 // of each of those, over the mean size of the ordinary rows
}

// FindExtremes looks at the labels y and at the dim features x, which are given row by row. The size of a row's labels
// is their squared distance from the medians. That of its features is raised to a power, as a unit of that growth would
// raise it.
func FindExtremes(x, y []float64, dim int, growth float64) (e Extremes) {
	const mostGrowth = 4 // higher powers could overflow, and single out the same rows
	rows := len(x) / dim
	ofLabels, ofFeatures := squaredDistances(y, len(y)/rows), squaredDistances(x, dim)
	for row := range ofFeatures {
		ofFeatures[row] = math.Pow(ofFeatures[row], min(max(growth, 1), mostGrowth))
	}
	usualLabel, usualFeatures := ordinaryMean(ofLabels), ordinaryMean(ofFeatures)
	for row := range rows {
		if size := max(ofLabels[row]/usualLabel, ofFeatures[row]/usualFeatures); size > extremeRatio {
			e.Rows, e.sizes = append(e.Rows, row), append(e.sizes, size)
		}
	}
	return e
}

// squaredDistances measures each row from the medians of the columns, which no outlier moves.
func squaredDistances(values []float64, width int) []float64 {
	squares := make([]float64, len(values)/width)
	some := byIndex(min(medianRows, len(squares)), len(squares), 0)
	medians, column := make([]float64, width), make([]float64, len(some))
	for j := range medians {
		for i, row := range some {
			column[i] = values[row*width+j]
		}
		slices.Sort(column)
		medians[j] = column[len(column)/2]
	}
	for row := range squares {
		for j, value := range values[row*width:][:width] {
			squares[row] += float64((value - medians[j]) * (value - medians[j]))
		}
	}
	return squares
}

// ordinaryMean is the mean of the sizes that are not extreme beside it. It sets them aside in rounds, since a very
// large one hides the others. If the ordinary sizes are all 0, it is tiny but positive.
func ordinaryMean(sizes []float64) float64 {
	const tiny = 1e-30
	ordinary, whole := slices.Clone(sizes), floats.Sum(sizes)/float64(len(sizes))
	for {
		count := len(ordinary)
		mean := floats.Sum(ordinary) / float64(count)
		ordinary = slices.DeleteFunc(ordinary, func(size float64) bool { return size > extremeRatio*mean })
		if len(ordinary) == count {
			return cmp.Or(mean, tiny*whole, 1)
		}
	}
}

// Has reports whether a row is extreme.
func (e Extremes) Has(row int) bool {
	_, found := slices.BinarySearch(e.Rows, row)
	return found
}

// Sample draws about n of the rows of a table that has one label for each, and says how many rows each stands for.
// Up to half of them are extreme. The others are picked evenly by the rank of their labels.
func (e Extremes) Sample(labels []float64, n int, seed uint64) (rows []int, counts []float64) {
	rows, counts = e.bySize(n/2, seed)
	// Extreme row i has e.Rows[i] − i ordinary rows before it.
	ordinaryRow := func(k int) int {
		return k + sort.Search(len(e.Rows), func(i int) bool { return e.Rows[i]-i > k })
	}
	ordinary := len(labels) - len(e.Rows)
	n = min(n-len(rows), ordinary)
	for _, k := range ByKey(n, ordinary, seed, func(k int) float64 { return labels[ordinaryRow(k)] }) {
		rows, counts = append(rows, ordinaryRow(k)), append(counts, float64(ordinary)/float64(n))
	}
	return rows, counts
}

// bySize draws n extreme rows, or all of them. Each has a chance in proportion to its size, but of at most 1.
func (e Extremes) bySize(n int, seed uint64) (rows []int, counts []float64) {
	sizes, order := slices.Clone(e.sizes), make([]int, len(e.sizes))
	floats.Argsort(sizes, order)
	totals := floats.CumSum(make([]float64, len(sizes)), sizes)
	last := len(sizes) - 1
	for ; last >= 0 && (last < n || sizes[last]*float64(n) > totals[last]); last-- {
		rows, counts, n = append(rows, e.Rows[order[last]]), append(counts, 1), n-1
	}
	offset := rand.New(rand.NewPCG(seed, 0)).Float64()
	for k := 0; last >= 0 && k < n; k++ {
		spacing := totals[last] / float64(n)
		i, _ := slices.BinarySearch(totals[:last], (float64(k)+offset)*spacing)
		rows, counts = append(rows, e.Rows[order[i]]), append(counts, spacing/sizes[i])
	}
	return rows, counts
}
