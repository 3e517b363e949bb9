package formula

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// The syntax tree becomes closures because expr's own machine takes as long as a whole SGD step.
type function = func(variables []float64) float64

// term is a compiled part of a formula.
type term struct {
	eval     function
	enclose  func(*surveyor) enclosure
	constant bool
	bare     bool // it is one variable

	// These two serve formulas in one variable.
	derive     func(z float64) (value, slope float64)
	polynomial polynomial
}

type compiler struct {
	scope     scope
	uses      map[int]bool
	kinks     []function
	inner     []function
	arguments map[string][]function // by the name of the function called
}

func (c *compiler) compile(node ast.Node) (term, error) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		return number(float64(node.Value)), nil
	case *ast.FloatNode:
		return number(node.Value), nil
	case *ast.IdentifierNode:
		return c.variable(node.Value)
	case *ast.UnaryNode:
		return c.binary(node.Operator, &ast.IntegerNode{}, node.Node)
	case *ast.BinaryNode:
		return c.binary(node.Operator, node.Left, node.Right)
	case *ast.BuiltinNode:
		return c.call(node.Name, node.Arguments)
	case *ast.CallNode:
		return c.call(node.Callee.String(), node.Arguments)
	}
	return term{}, fmt.Errorf("%.40q is not arithmetic", node.String())
}

func (c *compiler) compileAll(nodes ...ast.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		compiled, err := c.compile(node)
		if err != nil {
			return nil, err
		}
		terms[i] = compiled
	}
	return terms, nil
}

func number(value float64) term {
	return term{
		eval:       func([]float64) float64 { return value },
		enclose:    func(s *surveyor) enclosure { return s.constant(value) },
		constant:   true,
		derive:     func(float64) (float64, float64) { return value, 0 },
		polynomial: polynomial{value},
	}
}

// folded replaces a term by its value if all its operands are constant.
func folded(t term, operands ...term) term {
	if slices.ContainsFunc(operands, func(operand term) bool { return !operand.constant }) {
		return t
	}
	return number(t.eval(nil))
}

func (c *compiler) variable(name string) (term, error) {
	first, count := c.scope.find(name)
	switch {
	case count == 0 && (name == "pi" || name == "π"):
		return number(math.Pi), nil
	case count == 0:
		return term{}, fmt.Errorf("unknown variable %.40q: this formula may use %s", name, c.scope)
	case count == 1:
		return c.value(first), nil
	}
	total := c.value(first)
	for i := 1; i < count; i++ {
		total = sum(total, c.value(first+i))
	}
	return quotient(total, number(float64(count))), nil
}

// value is the term that reads one of the values of the variables.
func (c *compiler) value(index int) term {
	c.uses[index] = true
	return term{
		eval:       func(v []float64) float64 { return v[index] },
		enclose:    func(s *surveyor) enclosure { return s.variable(index) },
		bare:       true,
		derive:     func(z float64) (float64, float64) { return z, 1 },
		polynomial: polynomial{0, 1},
	}
}

// twoArguments lists the functions that are not unary.
var twoArguments = []string{"hermite", "max", "min"}

func (c *compiler) call(name string, nodes []ast.Node) (term, error) {
	f, isUnary := functions[name]
	switch {
	case isUnary && len(nodes) != 1:
		return term{}, fmt.Errorf("%s takes one argument, not %d", name, len(nodes))
	case !isUnary && !slices.Contains(twoArguments, name):
		known := slices.AppendSeq(slices.Clone(twoArguments), maps.Keys(functions))
		slices.Sort(known)
		return term{}, fmt.Errorf("unknown function %.40q: formulas know %s", name, strings.Join(known, ", "))
	case !isUnary && len(nodes) != 2:
		return term{}, fmt.Errorf("%s takes two arguments, not %d", name, len(nodes))
	}
	arguments, err := c.compileAll(nodes...)
	if err != nil {
		return term{}, err
	}
	if name == "hermite" {
		return hermiteOf(arguments[0], arguments[1])
	}
	if !isUnary {
		lead := difference(arguments[0], arguments[1]).eval
		c.kinks, c.inner = append(c.kinks, lead), append(c.inner, lead)
		return folded(extremum(name == "max", arguments[0], arguments[1]), arguments...), nil
	}
	c.arguments[name] = append(c.arguments[name], arguments[0].eval)
	if !arguments[0].constant {
		c.inner = append(c.inner, arguments[0].eval)
	}
	if f.kinked {
		c.kinks = append(c.kinks, arguments[0].eval)
	}
	return folded(applied(f, arguments[0]), arguments...), nil
}

func hermiteOf(degree, inner term) (term, error) {
	if !degree.constant || !isDegree(degree.eval(nil)) {
		return term{}, fmt.Errorf("the k of hermite(k, z) must be a whole number from 0 to %d", maxDegree)
	}
	k := int(degree.eval(nil))
	t := applied(hermite(k), inner)
	t.polynomial = inner.polynomial.hermite(k)
	t.enclose = func(s *surveyor) enclosure { return inner.enclose(s).hermite(k) }
	return folded(t, inner), nil
}

func (c *compiler) binary(operator string, left, right ast.Node) (term, error) {
	operands, err := c.compileAll(left, right)
	if err != nil {
		return term{}, err
	}
	combine, found := operators[operator]
	if !found {
		return term{}, unknownOperator(operator)
	}
	return folded(combine(operands[0], operands[1]), operands...), nil
}

func unknownOperator(operator string) error {
	return fmt.Errorf("unknown operator %q: formulas know + - * / ^", operator)
}
