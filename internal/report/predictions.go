package report

import (
	"cmp"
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
	slider, draw := figure.Slider{Title: "The prediction"}, s.overLine
	if len(domain.Axes) > 1 {
		slider.Caption, draw = "Lines of equal prediction.", s.overPlane
		if len(classesOf(domain)) > 0 {
			slider.Title, slider.Caption = "The decision boundary",
				"On the line, the prediction is midway between the labels."
		}
	}
	for _, at := range samples {
		var ofLimit []float64
		if at.Compared() {
			ofLimit = at.LimitPrediction
		}
		f := draw(domain, at.Prediction, ofLimit)
		f.Note = timeNote(at.T, timesOf(samples))
		slider.Frames = append(slider.Frames, f)
	}
	section.Sliders = []figure.Slider{named(slider, "prediction")}
	return section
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

func (s *subject) overPlane(domain *store.Domain, ofRun, ofLimit []float64) figure.Figure {
	x, y := domain.Axes[0], domain.Axes[1]
	f := figure.Figure{
		X: figure.Axis{Title: featureTitle(domain, 0), Min: x[0], Max: last(x)},
		Y: figure.Axis{Title: featureTitle(domain, 1), Min: y[0], Max: last(y)},
	}
	dots := func(legend string, rows [][]float64, color figure.Color) {
		if len(rows) > 0 {
			many := len(domain.Rows) > manyDots
			f.Add(figure.Points{Legend: legend, X: columnOf(rows, 0), Y: columnOf(rows, 1), Color: color, Faint: many})
		}
	}
	levels := floats.Span(make([]float64, contourLevels+2), slices.Min(ofRun), slices.Max(ofRun))[1 : contourLevels+1]
	classes := classesOf(domain)
	if len(classes) == 0 {
		dots("data", domain.Rows, figure.Grey)
	}
	for i, class := range classes {
		rows := only(domain.Rows, func(row []float64) bool { return last(row) == class })
		dots("y = "+num(class), rows, []figure.Color{figure.Purple, figure.Green}[i])
		levels = []float64{floats.Sum(classes) / 2}
	}
	f.Add(figure.Contours{Legend: s.runName(), X: x, Y: y, Z: ofRun, Levels: levels, Color: runColor, Broad: true})
	if len(ofLimit) > 0 {
		f.Add(figure.Contours{Legend: s.limitName(), X: x, Y: y, Z: ofLimit, Levels: levels, Color: limitColor})
	}
	return f
}
