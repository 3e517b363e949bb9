// Package formula compiles typed arithmetic, such as "relu(x1) + 0.5*x2^2", into fast functions.
//
// A formula knows + - * / ^, pi, relu, erf, tanh, sigmoid, softplus, gelu, exp, log, sqrt, sin, cos, abs, sign,
// min, max and hermite(k, z). Letter case does not matter, and all arithmetic is in float64.
package formula

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// MaxLength is the longest formula accepted, in bytes.
const MaxLength = 100_000

// Formula is a compiled formula. It is safe for concurrent use.
type Formula struct {
	root      term
	uses      []int
	kinks     []function
	inner     []function
	arguments map[string][]function
}

// Parse compiles a formula whose variables are the given names, in that order.
func Parse(text string, names ...string) (*Formula, error) {
	return ParseVector(text, "", 0, names...)
}

// ParseTarget compiles a formula in the coordinates x1 … x<dim>, which are variables 0 … dim−1.
func ParseTarget(text string, dim int) (*Formula, error) { return ParseVector(text, "x", dim) }

// ParseVector compiles a formula whose variables are the given names, and after them the coordinates of a vector:
// w1 … w<dim>, if the vector is "w".
func ParseVector(text, vector string, dim int, names ...string) (*Formula, error) {
	var variables []Variable
	for _, name := range names {
		variables = append(variables, Variable{Name: name})
	}
	if dim > 0 {
		variables = append(variables, Variable{Name: vector, Dim: dim})
	}
	return ParseVariables(text, variables...)
}

// ParseVariables compiles a formula in any numbers and vectors.
func ParseVariables(text string, variables ...Variable) (*Formula, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	c := compiler{scope: variables, uses: map[int]bool{}, arguments: map[string][]function{}}
	root, err := c.compile(tree)
	if err != nil {
		return nil, err
	}
	uses := slices.Sorted(maps.Keys(c.uses))
	return &Formula{root: root, uses: uses, kinks: c.kinks, inner: c.inner, arguments: c.arguments}, nil
}

// At evaluates the formula. It reads only the variables that Uses lists.
func (f *Formula) At(variables []float64) float64 { return f.root.eval(variables) }

// Derivative evaluates a formula in one variable, and its exact slope. At a kink, that is the slope on the left.
func (f *Formula) Derivative(z float64) (value, slope float64) { return f.root.derive(z) }

// Polynomial returns the coefficients, constant term first, of a formula in one variable that is written as a
// polynomial. For any other it returns nil.
func (f *Formula) Polynomial() []float64 { return slices.Clone(f.root.polynomial) }

// Variable says which variable the formula is, if it is nothing more.
func (f *Formula) Variable() (index int, ok bool) {
	if !f.root.bare {
		return 0, false
	}
	return f.uses[0], true
}

// Uses lists the variables that the formula reads, in increasing order.
func (f *Formula) Uses() []int { return f.uses }

// Kinks returns a function for each relu, abs, sign, min and max: the formula may bend or jump where one of them
// changes sign.
func (f *Formula) Kinks() []func(variables []float64) float64 { return f.kinks }

// Inner returns what each function is applied to, unless that is a constant. For min and max it is the difference.
func (f *Formula) Inner() []func(variables []float64) float64 { return f.inner }

// Arguments returns the argument of each call of a function that takes one, such as "erf".
func (f *Formula) Arguments(name string) []func(variables []float64) float64 {
	return f.arguments[name]
}

// Substitute writes numbers in the place of some variables. A formula that reads none of them is returned as it is.
func Substitute(text string, values map[string]float64) (string, error) {
	tree, err := parse(text)
	if err != nil {
		return "", err
	}
	s := substitution{values: values}
	ast.Walk(&tree, &s)
	if !s.changed {
		return text, nil
	}
	return tree.String(), nil
}

type substitution struct {
	values  map[string]float64
	changed bool
}

func (s *substitution) Visit(node *ast.Node) {
	variable, ok := (*node).(*ast.IdentifierNode)
	if !ok {
		return
	}
	for name, value := range s.values {
		if strings.EqualFold(name, variable.Value) {
			// The brackets keep a minus sign away from a power, and the exponent keeps a large count from overflowing.
			variable.Value = "(" + strconv.FormatFloat(value, 'e', -1, 64) + ")"
			s.changed = true
		}
	}
}

// typeset undoes what copying from a paper does to operators.
var typeset = strings.NewReplacer("−", "-", "·", "*", "×", "*")

func parse(text string) (ast.Node, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the formula has %d characters; the limit is %d", len(text), MaxLength)
	}
	// The parser would drop what follows as a comment.
	comment := max(strings.Index(text, "//"), strings.Index(text, "/*"))
	if comment >= 0 {
		return nil, unknownOperator(text[comment : comment+2])
	}
	// The empty configuration has no limit on nodes: the length is the limit.
	tree, err := parser.ParseWithConfig(strings.ToLower(typeset.Replace(text)), &conf.Config{})
	var syntax *file.Error
	if errors.As(err, &syntax) {
		return nil, fmt.Errorf("%s at character %d of the formula", syntax.Message, syntax.From+1)
	}
	if err != nil {
		return nil, err
	}
	return tree.Node, nil
}
