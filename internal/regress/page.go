package regress

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/store"
)

const (
	drawnRows     = 2000
	drawnFeatures = 6
	drawnIterates = 12
)

// Write puts fit.json, loss.csv, the page and its figures in a folder.
func (r *Result) Write(folder *store.Folder) error {
	data := figure.Data{
		SummaryFile: "fit.json", Summary: r, TableFile: "loss.csv", Columns: []string{"step", "mse", "excess_mse"},
	}
	for _, s := range r.History {
		data.Rows = append(data.Rows, []any{s.Step, s.MSE, s.Excess})
	}
	page := figure.Page{
		Title:  "Linear regression of " + r.Target,
		Answer: append(r.headline(), r.Notes...),
		Sections: []figure.Section{
			{Heading: "The fit", Figures: r.fitFigures()},
			{Heading: "The descent", Figures: r.lossFigures()},
			{Heading: "Coefficients", Tables: []figure.Table{r.comparison()}},
		},
	}
	return page.Complete(folder, data)
}

// sample returns the rows to draw: all, or a random few, since evenly spaced ones could alias a pattern.
func (r *Result) sample() (x [][]float64, y []float64) {
	t, width := r.design.table, len(r.Features)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range min(r.Rows, drawnRows) {
		if r.Rows > drawnRows {
			from, to := i*r.Rows/drawnRows, (i+1)*r.Rows/drawnRows
			i = from + random.IntN(to-from)
		}
		x, y = append(x, t.X[i*width:][:width]), append(y, t.Y[i])
	}
	return x, y
}

func (r *Result) cloud(x, y []float64) figure.Points {
	legend := "data"
	if r.Rows > drawnRows {
		legend = fmt.Sprintf("%d of %d rows", drawnRows, r.Rows)
	}
	return figure.Points{Legend: legend, X: x, Y: y, Color: figure.Blue, Faint: len(x) > 200}
}

// fitFigures draws the lines against the features that move the prediction most.
func (r *Result) fitFigures() []figure.Figure {
	x, y := r.sample()
	columns := slices.Clone(r.design.columns)
	effect := func(c column) float64 { return math.Abs(r.Exact.Coefficients[c.feature]) / c.scale }
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(effect(b), effect(a)) })
	var figures []figure.Figure
	if len(r.Features) > 1 || len(columns) == 0 {
		figures = append(figures, r.predictions(x, y))
	}
	for _, c := range columns[:min(len(columns), drawnFeatures)] {
		figures = append(figures, r.lines(c.feature, x, y))
	}
	return figures
}

func (r *Result) predictions(x [][]float64, y []float64) figure.Figure {
	predicted := make([]float64, len(x))
	for i, row := range x {
		predicted[i] = r.Fit.Predict(row)
	}
	ends := []float64{slices.Min(predicted), slices.Max(predicted)}
	return figure.Figure{
		Name: "predictions", Title: "The target against its prediction",
		Caption: "A bend or a fan in the points is something that a linear model misses.",
		X:       figure.Axis{Title: fmt.Sprintf("predicted by %s", r.Fit.Method)}, Y: figure.Axis{Title: r.Target},
		Layers: []figure.Layer{r.cloud(predicted, y),
			figure.Line{Legend: "equal", X: ends, Y: ends, Color: figure.Black, Dashed: true}},
	}
}

// lines draws each model along feature j, with the other features held at their centre.
func (r *Result) lines(j int, x [][]float64, y []float64) figure.Figure {
	at := make([]float64, len(r.Features))
	for _, c := range r.design.columns {
		at[c.feature] = c.shift
	}
	along, adjusted := make([]float64, len(x)), make([]float64, len(x))
	for i, row := range x {
		along[i], at[j] = row[j], row[j]
		adjusted[i] = y[i] - r.Exact.Predict(row) + r.Exact.Predict(at)
	}
	ends := []float64{slices.Min(along), slices.Max(along)}
	draw := func(model Line, style figure.Line) figure.Line {
		for _, end := range ends {
			at[j] = end
			style.Y = append(style.Y, model.Predict(at))
		}
		style.X = ends
		return style
	}
	f := figure.Figure{
		Name: fmt.Sprintf("line-%d", j+1), Title: fmt.Sprintf("%s against %s", r.Target, r.Features[j]),
		X: figure.Axis{Title: r.Features[j]}, Y: figure.Axis{Title: r.Target},
		Layers: []figure.Layer{r.cloud(along, adjusted)},
	}
	if len(r.Features) > 1 {
		f.Y.Title += ", other features held fixed"
		f.Caption = "The exact fit's effect of the other features is taken out of each point."
	} else {
		legend := "earlier steps"
		for _, s := range r.History[:min(len(r.History)-1, drawnIterates)] {
			f.Add(draw(s.Line, figure.Line{Legend: legend, Color: figure.Grey, Faint: true}))
			legend = ""
		}
	}
	f.Add(draw(r.Fit.Line, figure.Line{Legend: string(r.Fit.Method), Color: figure.Orange}),
		draw(r.Exact, figure.Line{Legend: "exact", Color: figure.Black, Dashed: true}))
	return f
}

func (r *Result) lossFigures() []figure.Figure {
	var steps, mse, excess []float64
	for _, s := range r.History {
		steps, mse, excess = append(steps, float64(s.Step+1)), append(mse, s.MSE), append(excess, s.Excess)
	}
	curve := func(y []float64) figure.Line {
		return figure.Line{Legend: string(r.Fit.Method), X: steps, Y: y, Color: figure.Orange, Marks: true}
	}
	x, moved := figure.Axis{Title: "iterate (1 is the start)", Log: len(steps) > 20}, len(steps) > 1
	return []figure.Figure{{
		Name: "loss", Title: "The loss curve", X: x, Y: figure.Axis{Title: "mean squared error", Log: moved},
		Layers: []figure.Layer{curve(mse), figure.Level{Legend: "least", Y: r.Exact.MSE, Color: figure.Black}},
	}, {
		Name: "excess", Title: "The loss above its least value", X: x,
		Y:      figure.Axis{Title: "excess mean squared error", Log: moved},
		Layers: []figure.Layer{curve(excess)},
	}}
}
