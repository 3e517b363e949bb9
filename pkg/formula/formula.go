// Package formula compiles typed arithmetic, such as "relu(x1) + 0.5*x2^2", into fast functions.
//
// A formula knows + - * / ^, pi, relu, erf, tanh, sigmoid, exp, log, sqrt, sin, cos and abs.
// Letter case does not matter, and all arithmetic is in float64.
package formula

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// MaxLength is the longest formula accepted, in bytes.
const MaxLength = 100_000

// Formula is a compiled formula. It is safe for concurrent use.
type Formula struct {
	eval  function
	uses  []int
	kinks []function
}

// Parse compiles a formula whose variables are the given names, in that order.
func Parse(text string, names ...string) (*Formula, error) {
	return parse(text, strings.Join(names, ", "), func(name string) int {
		return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	})
}

// ParseTarget compiles a formula in the coordinates x1 … x<dim>, which are variables 0 … dim−1.
func ParseTarget(text string, dim int) (*Formula, error) {
	return parse(text, fmt.Sprintf("x1 to x%d", dim), func(name string) int {
		digits, found := strings.CutPrefix(name, "x")
		index, err := strconv.Atoi(digits)
		if !found || err != nil || index < 1 || index > dim {
			return -1
		}
		return index - 1
	})
}

// At evaluates the formula. It reads only the variables that Uses lists.
func (f *Formula) At(variables []float64) float64 { return f.eval(variables) }

// Uses lists the variables that the formula reads, in increasing order.
func (f *Formula) Uses() []int { return f.uses }

// Kinks returns the argument of each relu and abs: the formula may bend where one changes sign.
func (f *Formula) Kinks() []func(variables []float64) float64 { return f.kinks }

// typeset undoes what copying from a paper does to operators.
var typeset = strings.NewReplacer("−", "-", "·", "*", "×", "*")

func parse(text, known string, lookup func(name string) int) (*Formula, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the formula has %d characters; the limit is %d", len(text), MaxLength)
	}
	// The parser would drop what follows as a comment.
	if at := max(strings.Index(text, "//"), strings.Index(text, "/*")); at >= 0 {
		return nil, unknownOperator(text[at : at+2])
	}
	// The empty configuration has no limit on nodes: the length is the limit.
	tree, err := parser.ParseWithConfig(strings.ToLower(typeset.Replace(text)), &conf.Config{})
	if syntax := (*file.Error)(nil); errors.As(err, &syntax) {
		return nil, fmt.Errorf("%s at character %d of the formula", syntax.Message, syntax.From+1)
	} else if err != nil {
		return nil, err
	}
	c := compiler{known: known, lookup: lookup, uses: map[int]bool{}}
	root, err := c.compile(tree.Node)
	if err != nil {
		return nil, err
	}
	return &Formula{eval: root.eval, uses: slices.Sorted(maps.Keys(c.uses)), kinks: c.kinks}, nil
}
