package descend

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/store"
)

// Claim is one statement and what was measured of it.
type Claim struct {
	Claim    string `json:"claim"`
	Held     bool   `json:"held"`
	Evidence string `json:"evidence"`
}

// Outcome is what a study found.
type Outcome struct {
	Study     string   `json:"study"`
	Held      bool     `json:"held"` // every claim did
	Claims    []Claim  `json:"claims"`
	Broken    []string `json:"broken_hypotheses"`
	Constants Study    `json:"constants"`

	title   string
	setting []string // paragraphs on what was run
	columns []string
	rows    [][]any
	tables  []figure.Table
	figures []figure.Figure
}

func newOutcome(name, title string, constants Study, columns ...string) *Outcome {
	return &Outcome{Study: name, Held: true, Broken: []string{}, Constants: constants, title: title, columns: columns}
}

// claim records whether a claim held, with the evidence as a format and its arguments.
func (o *Outcome) claim(statement string, held bool, evidence string, args ...any) {
	o.Claims = append(o.Claims, Claim{statement, held, fmt.Sprintf(evidence, args...)})
	o.Held = o.Held && held
}

// assume records a hypothesis of the theorem, by the words for its failure.
func (o *Outcome) assume(holds bool, otherwise string) {
	if !holds {
		o.Broken = append(o.Broken, otherwise)
	}
}

func (o *Outcome) record(row ...any) { o.rows = append(o.rows, row) }

// Answer is the verdict and its reasons, a sentence or two each.
func (o *Outcome) Answer() []string {
	lines := []string{"The claim did not hold."}
	if o.Held {
		lines[0] = "The claim held."
	}
	for _, c := range o.Claims {
		verdict := "No"
		if c.Held {
			verdict = "Yes"
		}
		lines = append(lines, fmt.Sprintf("%s: %s (%s).", verdict, c.Claim, c.Evidence))
	}
	for _, broken := range o.Broken {
		lines = append(lines, "A hypothesis is broken: "+broken+".")
	}
	switch {
	case o.Held && len(o.Broken) > 0:
		lines = append(lines, "The theorem therefore does not promise this outcome: its hypotheses are sufficient, "+
			"not necessary.")
	case !o.Held && len(o.Broken) == 0:
		lines = append(lines, "No hypothesis is broken, so this run may be too short or too noisy to show the claim.")
	}
	return lines
}

const verdictName = "verdict.json"

// RunInto runs a study and writes STUDY.csv, verdict.json, the page and its figures.
// If the folder is finished already, it returns the stored verdict and changes nothing.
func RunInto(ctx context.Context, study Study, folder *store.Folder) (*Outcome, error) {
	if folder.Complete() {
		stored, err := os.ReadFile(folder.Path(verdictName))
		if err != nil {
			return nil, err
		}
		o := &Outcome{Constants: study}
		return o, json.Unmarshal(stored, o)
	}
	o, err := study.Measure(ctx)
	if err != nil {
		return nil, err
	}
	page := figure.Page{
		Title: o.title, Answer: o.Answer(),
		Sections: []figure.Section{{Heading: "Measurements", Text: o.setting, Tables: o.tables, Figures: o.figures}},
	}
	return o, page.Complete(folder, figure.Data{
		SummaryFile: verdictName, Summary: o, TableFile: o.Study + ".csv", Columns: o.columns, Rows: o.rows,
	})
}

func logAxis(name string) figure.Axis { return figure.Axis{Title: name, Log: true} }

func bound(name string, x, y []float64) figure.Line {
	return figure.Line{Legend: name, X: x, Y: y, Color: figure.Black, Dashed: true}
}
