package sobol

import (
	"slices"
	"testing"
)

func TestPointsFillEveryCellOnce(t *testing.T) {
	const side, dim = 16, 6
	points := Points(0, side*side, dim, 7)
	lines, plane := map[[2]int]bool{}, map[[2]int]bool{}
	for point := range slices.Chunk(points, dim) {
		plane[[2]int{int(point[0] * side), int(point[1] * side)}] = true
		for j, x := range point {
			lines[[2]int{j, int(x * side * side)}] = true
		}
	}
	if len(plane) != side*side || len(lines) != dim*side*side {
		t.Errorf("the points fill %d cells of the plane, and %d along the axes", len(plane), len(lines))
	}
	if !slices.Equal(Points(37, 100, dim, 7), points[37*dim:137*dim]) {
		t.Error("a later stretch differs from the whole")
	}
}
