package tabulate

import (
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Curve returns the table of a curved shape that is no activation of a model. It is made anew at each call.
func Curve(shape model.Shape) (kernel.Unit, error) { return curved(shape) }
