package formula

import (
	"fmt"
	"strconv"
	"strings"
)

// Variable is a number or a vector that a formula may read. A formula gets the values of its variables one after
// another, a vector's coordinates in their order.
type Variable struct {
	Name string
	// Dim is 0 for a number. A vector w has the coordinates w1 … w<Dim>.
	Dim int
	// Averaged lets a vector's name stand for the mean of its coordinates.
	Averaged bool
}

// scope is the variables that a formula may read.
type scope []Variable

// find returns the index of the first value that a name stands for, and how many it stands for: 0 if it is unknown.
func (s scope) find(name string) (first, count int) {
	for _, v := range s {
		size := max(v.Dim, 1)
		if strings.EqualFold(v.Name, name) && (v.Dim == 0 || v.Averaged) {
			return first, size
		}
		digits, found := strings.CutPrefix(name, v.Name)
		coordinate, err := strconv.Atoi(digits)
		if found && err == nil && coordinate >= 1 && coordinate <= v.Dim {
			return first + coordinate - 1, 1
		}
		first += size
	}
	return 0, 0
}

func (s scope) String() string {
	var known []string
	for _, v := range s {
		if v.Dim == 0 || v.Averaged {
			known = append(known, v.Name)
		}
		if v.Dim > 1 || v.Dim == 1 && !v.Averaged {
			known = append(known, fmt.Sprintf("%[1]s1 to %[1]s%d", v.Name, v.Dim))
		}
	}
	if len(known) == 0 {
		return "no variable"
	}
	return strings.Join(known, ", ")
}
