package regress

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/table"
)

// weakFit is the adjusted R² below which a line explains little.
const weakFit = 0.25

// dataNotes says what the reader must know before trusting the coefficients.
func (r *Result) dataNotes(exact *solution) []string {
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	d := r.design
	if len(d.constant) > 0 {
		note("Constant in every row, so given the coefficient 0: %s.", table.List(d.constant))
	}
	if r.Rank == r.Rows {
		note("With %s for %s the fit passes through every row, whatever the data: it says nothing about new rows.",
			figure.Count(r.Rows, "row"), figure.Count(d.ones+len(r.Features), "coefficient"))
	}
	var collinear []string
	for _, j := range exact.collinear {
		if j >= d.ones {
			collinear = append(collinear, r.Features[d.columns[j-d.ones].feature])
		}
	}
	if len(collinear) > 0 {
		note("The columns %s are collinear, so many sets of coefficients fit equally well. "+
			"This is the smallest in standardised units; leave out %d of those columns to make the fit unique.",
			table.List(collinear), d.width()-r.Rank)
	}
	if r.R2 == nil {
		note("The target %q is constant: there is nothing to explain.", r.Target)
		return notes
	}
	adjusted := 1 - (1-*r.R2)*float64(r.Rows-d.ones)/float64(r.Rows-r.Rank)
	if r.Rank < r.Rows && adjusted < weakFit {
		note("A line explains little of %q: R² is %.3f, or %.3f allowing for the number of coefficients. "+
			"The relation may be curved, or mostly noise.", r.Target, *r.R2, adjusted)
	}
	return notes
}

func (r *Result) fitNotes(o Options) []string {
	if r.Fit.Converged {
		return nil
	}
	advice := "Allow more --steps or a larger --tolerance."
	if o.Step > 0 || o.NoPrecondition {
		advice = "Allow more --steps, or leave out --step and --no-precondition."
	}
	return []string{fmt.Sprintf("The %s fit has not converged: its mean squared error is %s, and the least is %s. %s",
		r.Fit.Method, figure.Digits(r.Fit.MSE, 6), figure.Digits(r.Exact.MSE, 6), advice)}
}

// headline is the result in two sentences.
func (r *Result) headline() []string {
	features, rows := figure.Count(len(r.Features), "feature"), figure.Count(r.Rows, "row")
	data := fmt.Sprintf("Least squares of %q on %s over %s", r.Target, features, rows)
	if r.R2 != nil {
		data += fmt.Sprintf(": R² = %.6f", *r.R2)
	}
	outcome := "stopped, not converged, after"
	if r.Fit.Converged {
		outcome = "converged in"
	}
	steps, batch := figure.Count(r.Fit.Steps, "step"), figure.Count(r.Fit.Batch, "row")
	return []string{data + ".", fmt.Sprintf("%s %s %s of %s.", r.Fit.Method, outcome, steps, batch)}
}

// comparison sets the two fits side by side.
func (r *Result) comparison() figure.Table {
	t := figure.Table{Header: []string{"", "exact", string(r.Fit.Method)}}
	add := func(name string, exact, fit float64) {
		if strings.ContainsFunc(name, unicode.IsControl) {
			name = strconv.Quote(name)
		}
		t.Rows = append(t.Rows, []string{name, fmt.Sprintf("%.10g", exact), fmt.Sprintf("%.10g", fit)})
	}
	if r.design.ones == 1 {
		add("(intercept)", r.Exact.Intercept, r.Fit.Intercept)
	}
	for j, name := range r.Features {
		add(name, r.Exact.Coefficients[j], r.Fit.Coefficients[j])
	}
	add("mean squared error", r.Exact.MSE, r.Fit.MSE)
	return t
}

// WriteText prints the result for a terminal.
func (r *Result) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "%s\n\n", strings.Join(r.headline(), "\n"))
	t := r.comparison()
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "\n%s\n", note)
	}
	return out.Flush()
}
