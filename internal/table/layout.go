package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// layout says which cell of a row goes where.
type layout struct {
	header
	table   *Table // with the names, and no rows yet
	columns []int  // the features, and then the targets if they are read
	unnamed []int  // spacer columns, which must be empty
	want    Columns
	classes *classes         // if they are wanted
	index   map[string][]int // the columns, by their folded names
}

var rowLabels = regexp.MustCompile(`^(?i:row[._]?names|unnamed: 0(\.\d+)*)$`)

// NamesRowLabels reports whether a name is one that pandas or R gives to a column of row labels.
func NamesRowLabels(name string) bool { return rowLabels.MatchString(name) }

func newLayout(h header, want Columns) (*layout, error) {
	if len(h.names) > MaxColumns {
		return nil, fmt.Errorf("%d columns pass the limit of %d", len(h.names), MaxColumns)
	}
	l := &layout{header: h, table: &Table{}, want: want, index: map[string][]int{}}
	if want.Classes {
		l.classes = newClasses(want.training)
	}
	if h.title != "" {
		l.note("The title %s is left out.", quote(h.title))
	}
	if h.numbered && want.training != nil {
		names, err := want.nameColumns(len(h.names))
		if err != nil {
			return nil, err
		}
		l.names = names
	}
	if h.numbered {
		l.note("No row names the columns, so they are taken for %s.", List(l.names))
	}
	l.table.Layout = l.names
	for j, name := range l.names {
		l.index[fold(name)] = append(l.index[fold(name)], j)
	}
	// The columns x1 … xd stand in where the file has none of the features' own names.
	if want.training != nil && !slices.ContainsFunc(want.Features, l.has) && (want.Features == nil || l.has("x1")) {
		names := numberedNames(want.dim + 2)
		want.Features = names[:want.dim]
		if len(want.Targets) == 1 {
			want.Targets = nil
		}
		if l.has(names[want.dim]) {
			return nil, fmt.Errorf("there are more columns than the %d features", want.dim)
		}
	}
	targets, err := l.targets(want)
	if err != nil {
		return nil, err
	}
	if len(want.Features) > 0 {
		err = l.choose(want.Features, targets)
	} else {
		err = l.chooseAll(targets)
	}
	if err != nil {
		return nil, err
	}
	for _, j := range l.columns {
		l.table.Features = append(l.table.Features, l.names[j])
	}
	for _, j := range targets {
		l.table.Targets, l.columns = append(l.table.Targets, l.names[j]), append(l.columns, j)
	}
	return l, nil
}

// rowValues is how many values a row is counted as. One whose target is not read leaves room for a prediction.
func (l *layout) rowValues() int { return len(l.table.Features) + max(len(l.table.Targets), 1) }

// finish returns the table, once all its rows are read.
func (l *layout) finish() (*Table, error) {
	if l.classes == nil {
		return l.table, nil
	}
	return l.table, l.classes.order(l.table)
}

func (l *layout) note(format string, args ...any) {
	l.table.Notes = append(l.table.Notes, fmt.Sprintf(format, args...))
}

func (l *layout) has(name string) bool { return len(l.matches(name)) > 0 }

func (l *layout) chooseAll(targets []int) error {
	seen := make(map[string]int, len(l.names))
	for j, name := range l.names {
		earlier, twice := seen[name]
		seen[name] = j
		switch {
		case twice && name != "":
			return namedTwice(earlier, j, name)
		case slices.Contains(targets, j):
		case name == "" && j == 0:
			l.note("The first column has no name, so it is taken for row labels and left out.")
		case NamesRowLabels(name):
			l.note("The column %s is taken for row labels and left out.", quote(name))
		case name == "":
			l.unnamed = append(l.unnamed, j)
		default:
			l.columns = append(l.columns, j)
		}
	}
	if len(l.columns) == 0 {
		return fmt.Errorf("there is no feature column beside the target %s", quote(l.names[targets[0]]))
	}
	return nil
}

func (l *layout) choose(features []string, targets []int) error {
	taken := map[int]bool{}
	for _, name := range features {
		j, err := l.column(name)
		switch {
		case err != nil:
			return err
		case slices.Contains(targets, j):
			return fmt.Errorf("%s is the target, so it cannot be a feature too", quote(name))
		case taken[j]:
			return fmt.Errorf("the feature %s is chosen twice", quote(name))
		}
		l.columns, taken[j] = append(l.columns, j), true
	}
	return nil
}

// fold gives one spelling to names that are alike but for case, spaces, the form of accents, commas and a first #.
func fold(name string) string {
	return cases.Fold().String(tidy(strings.ReplaceAll(strings.TrimPrefix(name, "#"), ",", ".")))
}

// tidy removes the differences that cannot be seen: those in white space, and in the form of accents.
func tidy(name string) string { return norm.NFC.String(strings.Join(strings.Fields(name), " ")) }

// matches returns the columns spelled exactly as name or, failing that, alike.
func (l *layout) matches(name string) []int {
	alike := l.index[fold(name)]
	exact := slices.DeleteFunc(slices.Clone(alike), func(j int) bool { return l.names[j] != strings.TrimSpace(name) })
	if len(exact) > 0 {
		return exact
	}
	return alike
}

func (l *layout) column(name string) (int, error) {
	at := l.matches(name)
	switch {
	case len(at) == 0 || strings.TrimSpace(name) == "":
		return 0, fmt.Errorf("no column is named %s; the columns are %s", quote(name), List(l.names))
	case len(at) > 1:
		return 0, namedTwice(at[0], at[1], name)
	}
	return at[0], nil
}

func namedTwice(j, k int, name string) error {
	return fmt.Errorf("columns %d and %d are both named %s: rename one", j+1, k+1, quote(name))
}

// List shows the first few names in a message.
func List(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, quote(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}

// quote shows a cell in a message, shortened and with control characters escaped.
func quote(cell string) string { return fmt.Sprintf("%.60q", strings.TrimSpace(cell)) }
