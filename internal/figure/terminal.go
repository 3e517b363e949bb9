package figure

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// terminalWidth is the most characters in a line of a table, unless a single column takes more.
const terminalWidth = 100

// Lines sets the table as plain text with aligned columns, between its title and its caption. A terminal would wrap
// the rows of a wide table, so its columns are divided evenly among the fewest blocks that fit.
func (t Table) Lines() []string {
	if len(t.Rows) == 0 {
		return nil
	}
	tooWide := func(line string) bool { return utf8.RuneCountInString(line) > terminalWidth }
	body := t.blocks(1)
	for count := 2; count <= len(t.breaks())-1 && slices.ContainsFunc(body, tooWide); count++ {
		body = t.blocks(count)
	}
	return slices.Compact(slices.Concat([]string{t.Title, ""}, body, []string{strings.TrimSpace(t.Caption), ""}))
}

// breaks lists the columns at which a block may begin, and then the end of the table.
func (t Table) breaks() (columns []int) {
	for column := t.Labels; column <= len(t.Header); column++ {
		if !slices.Contains(t.Attached, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// blocks sets the columns in so many blocks. Each starts with the rows' labels, and ends with an empty line.
func (t Table) blocks(count int) []string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	breaks := t.breaks()
	start := func(block int) int { return breaks[(len(breaks)-1)*block/count] }
	for block := range count {
		for _, row := range append([][]string{t.Header}, t.Rows...) {
			for _, entry := range slices.Concat(row[:t.Labels], row[start(block):start(block+1)]) {
				fmt.Fprint(aligned, oneLine(entry), "\t")
			}
			fmt.Fprintln(aligned)
		}
		fmt.Fprintln(aligned)
	}
	_ = aligned.Flush() // a builder cannot fail
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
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
