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

type term struct {
	eval     function
	constant bool
}

var functions = map[string]func(float64) float64{
	"relu":    func(z float64) float64 { return max(z, 0) },
	"sigmoid": func(z float64) float64 { return 1 / (1 + math.Exp(-z)) },
	"erf":     math.Erf,
	"tanh":    math.Tanh,
	"exp":     math.Exp,
	"log":     math.Log,
	"sqrt":    math.Sqrt,
	"sin":     math.Sin,
	"cos":     math.Cos,
	"abs":     math.Abs,
}

type compiler struct {
	known  string
	lookup func(name string) int
	uses   map[int]bool
	kinks  []function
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

func number(value float64) term {
	return term{func([]float64) float64 { return value }, true}
}

func folded(eval function, constant bool) term {
	if constant {
		return number(eval(nil))
	}
	return term{eval: eval}
}

func (c *compiler) variable(name string) (term, error) {
	index := c.lookup(name)
	if index < 0 && (name == "pi" || name == "π") {
		return number(math.Pi), nil
	}
	if index < 0 {
		return term{}, fmt.Errorf("unknown variable %.40q: this formula may use %s", name, c.known)
	}
	c.uses[index] = true
	return term{eval: func(v []float64) float64 { return v[index] }}, nil
}

func (c *compiler) call(name string, arguments []ast.Node) (term, error) {
	apply, found := functions[name]
	if !found {
		return term{}, fmt.Errorf("unknown function %.40q: formulas know %s",
			name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if len(arguments) != 1 {
		return term{}, fmt.Errorf("%s takes one argument, not %d", name, len(arguments))
	}
	inner, err := c.compile(arguments[0])
	if err != nil {
		return term{}, err
	}
	if name == "relu" || name == "abs" {
		c.kinks = append(c.kinks, inner.eval)
	}
	return folded(func(v []float64) float64 { return apply(inner.eval(v)) }, inner.constant), nil
}

func (c *compiler) binary(operator string, leftNode, rightNode ast.Node) (term, error) {
	left, err := c.compile(leftNode)
	if err != nil {
		return term{}, err
	}
	right, err := c.compile(rightNode)
	if err != nil {
		return term{}, err
	}
	l, r := left.eval, right.eval
	var eval function
	switch operator {
	case "+":
		eval = func(v []float64) float64 { return l(v) + r(v) }
	case "-":
		eval = func(v []float64) float64 { return l(v) - r(v) }
	case "*":
		eval = func(v []float64) float64 { return l(v) * r(v) }
	case "/":
		eval = func(v []float64) float64 { return l(v) / r(v) }
	case "^", "**":
		eval = power(l, right)
	default:
		return term{}, unknownOperator(operator)
	}
	return folded(eval, left.constant && right.constant), nil
}

func unknownOperator(operator string) error {
	return fmt.Errorf("unknown operator %q: formulas know + - * / ^", operator)
}

func power(base function, exponent term) function {
	if exponent.constant {
		switch exponent.eval(nil) {
		case 2:
			return func(v []float64) float64 { z := base(v); return z * z }
		case 3:
			return func(v []float64) float64 { z := base(v); return z * z * z }
		}
	}
	return func(v []float64) float64 { return math.Pow(base(v), exponent.eval(v)) }
}
