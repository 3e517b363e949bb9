package figure

import (
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Lines sets the table as plain text with aligned columns, between its title and its caption.
func (t Table) Lines() []string {
	if len(t.Rows) == 0 {
		return nil
	}
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		for _, entry := range row {
			_, _ = aligned.Write([]byte(oneLine(entry) + "\t")) // a builder cannot fail
		}
		_, _ = aligned.Write([]byte("\n"))
	}
	_ = aligned.Flush()
	lines := strings.Split(t.Title+"\n\n"+text.String()+"\n"+strings.TrimSpace(t.Caption)+"\n", "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return slices.Compact(lines)
}

// oneLine blanks the tabs, line breaks and escapes that a user's text may hold.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Lines is the opening of the page, for a terminal.
func (p *Page) Lines() []string { return slices.Concat(p.Alerts, p.Table.Lines(), p.Answer) }
