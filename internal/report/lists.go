package report

import (
	"cmp"
	"math"
	"slices"
)

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func last[T any](items []T) T { return items[len(items)-1] }

// only copies the items that pass a test.
func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// spaced picks at most so many items evenly, the first and the last among them.
func spaced[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = items[(i*(len(items)-1)+(most-1)/2)/max(most-1, 1)]
	}
	return picked
}

func present(x float64) bool { return !math.IsNaN(x) }

func allMissing(values []float64) bool { return !slices.ContainsFunc(values, present) }

func anyPositive(values []float64) bool {
	return slices.ContainsFunc(values, func(x float64) bool { return x > 0 })
}

// withoutRepeats keeps the first of any items that are equal.
func withoutRepeats[T comparable](items []T) (kept []T) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func greatest[T any](items []T, size func(T) float64) T {
	return slices.MaxFunc(items, func(a, b T) int { return cmp.Compare(size(a), size(b)) })
}
