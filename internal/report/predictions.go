package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// contourLevels is how many levels show a prediction over the plane.
const contourLevels = 7

// predictionSection draws the predictions of the network and of its limit over the data's line or plane.
func (s *subject) predictionSection(g grid) figure.Section {
	section := figure.Section{Heading: "The prediction"}
	samples := only(g.detailed(), func(at rates.Sample) bool { return len(at.Prediction) > 0 })
	if len(samples) == 0 || samples[0].Run.Domain == nil {
		return section
	}
	domain := samples[0].Run.Domain
	switch {
	case len(domain.Outputs) == 0:
		slider, draw := s.ofOneOutput(domain, "The prediction")
		section.Sliders = []figure.Slider{named(inFrames(slider, samples, draw), "prediction")}
	case s.oneHot && len(domain.Axes) > 1:
		slider := figure.Slider{Title: "The decision boundaries", Caption: "On a line, the largest output changes."}
		draw := func(ofRun, ofLimit []float64) figure.Figure { return s.classesOverPlane(domain, ofRun, ofLimit) }
		section.Sliders = []figure.Slider{named(inFrames(slider, samples, draw), "prediction")}
	default:
		for c, name := range domain.Outputs {
			slider, drawOne := s.ofOneOutput(withOutput(domain, c), "The prediction for "+name)
			draw := func(ofRun, ofLimit []float64) figure.Figure {
				f := drawOne(outputOf(domain, ofRun, c), outputOf(domain, ofLimit, c))
				f.Note = name // a figure's own file has no title
				return f
			}
			slider = named(inFrames(slider, samples, draw), fmt.Sprint("prediction-y", c+1))
			section.Sliders = append(section.Sliders, slider)
		}
	}
	return section
}

// drawing makes a figure of two predictions on a grid. The limit's may be missing.
type drawing func(ofRun, ofLimit []float64) figure.Figure

// inFrames gives a slider a frame for each sample.
func inFrames(slider figure.Slider, samples []rates.Sample, draw drawing) figure.Slider {
	for _, at := range samples {
		var ofLimit []float64
		if at.Compared() {
			ofLimit = at.LimitPrediction
		}
		f := draw(at.Prediction, ofLimit)
		f.Note = joined(f.Note, timeNote(at.T, timesOf(samples)))
		slider.Frames = append(slider.Frames, f)
	}
	return slider
}

// ofOneOutput returns a slider with no frames yet, and the way to draw them.
func (s *subject) ofOneOutput(domain *store.Domain, title string) (figure.Slider, drawing) {
	slider, draw := figure.Slider{Title: title}, s.overLine
	if len(domain.Axes) > 1 {
		slider.Caption, draw = "Lines of equal prediction.", s.overPlane
		if len(classesOf(domain)) > 0 {
			slider.Caption = "On the line, the prediction is midway between the labels."
			if s.outputs <= 1 {
				slider.Title = "The decision boundary"
			}
		}
	}
	return slider, func(ofRun, ofLimit []float64) figure.Figure { return draw(domain, ofRun, ofLimit) }
}

// withOutput is a domain whose rows keep only the label of output c.
func withOutput(domain *store.Domain, c int) *store.Domain {
	dim := len(domain.Axes)
	keep := func(row []float64) []float64 { return append(slices.Clone(row[:dim]), row[dim+c]) }
	return &store.Domain{Names: domain.Names, Axes: domain.Axes, Rows: each(domain.Rows, keep)}
}

// outputOf picks output c out of a prediction on the grid.
func outputOf(domain *store.Domain, prediction []float64, c int) []float64 {
	return columnOf(slices.Collect(slices.Chunk(prediction, len(domain.Outputs))), c)
}

func featureTitle(domain *store.Domain, j int) string {
	name := domain.Names[j]
	return cmp.Or(map[string]string{"x1": "x₁", "x2": "x₂"}[name], name)
}

func columnOf(rows [][]float64, j int) []float64 {
	return each(rows, func(row []float64) float64 { return row[j] })
}

// classesOf lists the labels in the plane, if they take just two values.
func classesOf(domain *store.Domain) []float64 {
	labels := each(domain.Rows, last)
	slices.Sort(labels)
	if classes := slices.Compact(labels); len(classes) == 2 {
		return classes
	}
	return nil
}

func (s *subject) overLine(domain *store.Domain, ofRun, ofLimit []float64) figure.Figure {
	f := figure.Figure{X: figure.Axis{Title: featureTitle(domain, 0)}, Y: figure.Axis{Title: "prediction ŷ"}}
	x := domain.Axes[0]
	if rows := domain.Rows; len(rows) > 0 {
		features, labels := columnOf(rows, 0), columnOf(rows, 1)
		f.Add(figure.Points{Legend: "data", X: features, Y: labels, Color: figure.Grey, Faint: true})
	}
	if len(domain.Target) > 0 {
		f.Add(figure.Line{Legend: "target", X: x, Y: domain.Target, Color: figure.Grey})
	}
	f.Add(figure.Line{Legend: s.runName(), X: x, Y: ofRun, Color: runColor})
	if len(ofLimit) > 0 {
		f.Add(figure.Line{Legend: s.limitName(), X: x, Y: ofLimit, Color: limitColor, Dashed: true})
	}
	return f
}

// planeFigure has the axes of a plane of data.
func planeFigure(domain *store.Domain) figure.Figure {
	x, y := domain.Axes[0], domain.Axes[1]
	return figure.Figure{
		X: figure.Axis{Title: featureTitle(domain, 0), Min: x[0], Max: last(x)},
		Y: figure.Axis{Title: featureTitle(domain, 1), Min: y[0], Max: last(y)},
	}
}

// addDots marks some of a domain's rows in its plane.
func addDots(f *figure.Figure, domain *store.Domain, legend string, rows [][]float64, color figure.Color) {
	if len(rows) > 0 {
		many := len(domain.Rows) > manyDots
		f.Add(figure.Points{Legend: legend, X: columnOf(rows, 0), Y: columnOf(rows, 1), Color: color, Faint: many})
	}
}

// classColors leaves out those of the network and of the limit.
var classColors = []figure.Color{figure.Purple, figure.Green, figure.Black, figure.Amber, figure.Sky, figure.Grey}

// classesOverPlane draws the rows by their class, and the outline of the region in which each output is the largest.
func (s *subject) classesOverPlane(domain *store.Domain, ofRun, ofLimit []float64) figure.Figure {
	f := planeFigure(domain)
	for c, name := range domain.Outputs {
		rows := only(domain.Rows, func(row []float64) bool { return row[len(domain.Axes)+c] == 1 })
		addDots(&f, domain, name, rows, classColors[c%len(classColors)])
	}
	outline := func(lines figure.Contours, prediction []float64) {
		series, points := lines.Legend, slices.Collect(slices.Chunk(prediction, len(domain.Outputs)))
		lines.X, lines.Y, lines.Levels = domain.Axes[0], domain.Axes[1], []float64{0}
		for c, name := range domain.Outputs {
			lead := func(outputs []float64) float64 {
				return outputs[c] - slices.Max(slices.Concat(outputs[:c], outputs[c+1:]))
			}
			lines.Series, lines.Z = joined(series, name), each(points, lead)
			f.Add(lines)
			lines.Legend = "" // one entry stands for all classes
		}
	}
	outline(figure.Contours{Legend: s.runName(), Color: runColor, Broad: true}, ofRun)
	if len(ofLimit) > 0 {
		outline(figure.Contours{Legend: s.limitName(), Color: limitColor}, ofLimit)
	}
	return f
}

func (s *subject) overPlane(domain *store.Domain, ofRun, ofLimit []float64) figure.Figure {
	f, x, y := planeFigure(domain), domain.Axes[0], domain.Axes[1]
	levels := floats.Span(make([]float64, contourLevels+2), slices.Min(ofRun), slices.Max(ofRun))[1 : contourLevels+1]
	classes := classesOf(domain)
	if len(classes) == 0 {
		addDots(&f, domain, "data", domain.Rows, figure.Grey)
	}
	for i, class := range classes {
		rows := only(domain.Rows, func(row []float64) bool { return last(row) == class })
		addDots(&f, domain, "y = "+num(class), rows, classColors[i])
		levels = []float64{floats.Sum(classes) / 2}
	}
	f.Add(figure.Contours{Legend: s.runName(), X: x, Y: y, Z: ofRun, Levels: levels, Color: runColor, Broad: true})
	if len(ofLimit) > 0 {
		f.Add(figure.Contours{Legend: s.limitName(), X: x, Y: y, Z: ofLimit, Levels: levels, Color: limitColor})
	}
	return f
}
