package experiment

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const sweepTable = "sweep"

// entry is the value of one key, as TOML gave it.
type entry struct {
	value    any
	where    string
	override bool // it came from --set or [sweep]
}

// settings maps dotted keys to their values. It holds no tables.
type settings map[string]entry

// document is an experiment file with its tables flattened.
type document struct {
	name     string
	settings settings
	axes     []axis
	order    []string // the keys as they stand in the file
}

func parseDocument(name string, text []byte) (*document, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	offsets, count := keyOffsets(text)
	if count > maxKeys {
		return nil, &Error{Where: name, Problem: fmt.Sprintf("has more keys than the limit of %d", maxKeys)}
	}
	var tree map[string]any
	err := toml.Unmarshal(text, &tree)
	var syntax *toml.DecodeError
	if errors.As(err, &syntax) {
		return nil, syntaxError(name, text, syntax)
	}
	if err != nil {
		return nil, &Error{Where: name, Problem: err.Error()}
	}
	values := flatten("", tree)
	d := &document{name: name, settings: settings{}}
	d.order = inOrder(values, offsets)
	for _, key := range d.order {
		where := lineOf(name, 1+strings.Count(string(text[:offsets[key]]), "\n"))
		if err := d.put(key, entry{value: values[key], where: where}); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func syntaxError(name string, text []byte, syntax *toml.DecodeError) error {
	line, column := syntax.Position()
	typed, problem := strings.Split(string(text), "\n")[line-1], strings.TrimPrefix(syntax.Error(), "toml: ")
	// Pasting brings curly quotes and no-break spaces, of which the library names only the first byte.
	odd, size := utf8.DecodeRuneInString(typed[min(column-1, len(typed)):])
	if size > 1 {
		problem = fmt.Sprintf("%q is not plain ASCII: retype it", odd)
	}
	problem += fmt.Sprintf(", in %q", abridge(strings.TrimSpace(typed)))
	if strings.Contains(typed, `\`) {
		problem += "; a path with backslashes needs single quotes"
	}
	return &Error{Where: lineOf(name, line), Problem: problem}
}

func lineOf(name string, line int) string { return fmt.Sprintf("%s, line %d", name, line) }

// flatten turns nested tables into dotted keys. An empty table gives none.
func flatten(key string, value any) map[string]any {
	table, ok := value.(map[string]any)
	if !ok {
		return map[string]any{key: value}
	}
	flat := map[string]any{}
	for name, inner := range table {
		maps.Copy(flat, flatten(dotted(key, name), inner))
	}
	return flat
}

func dotted(table, name string) string {
	if table == "" {
		return name
	}
	return table + "." + name
}

// keyOffsets finds where each dotted key stands, which decoding forgets, and counts the names in
// them. It stops at a syntax error, or just past maxKeys.
func keyOffsets(text []byte) (offsets map[string]int, count int) {
	offsets = map[string]int{}
	var visit func(table string, node *unstable.Node) string
	visit = func(key string, node *unstable.Node) string {
		switch node.Kind {
		case unstable.InlineTable, unstable.Array:
			for items := node.Children(); items.Next(); {
				visit(key, items.Node())
			}
		case unstable.KeyValue, unstable.Table, unstable.ArrayTable:
			for parts := node.Key(); parts.Next() && count <= maxKeys; count++ {
				key = dotted(key, string(parts.Node().Data))
				offsets[key] = int(parts.Node().Raw.Offset)
			}
			if node.Kind == unstable.KeyValue {
				visit(key, node.Value())
			}
		}
		return key
	}
	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			visit(table, node)
		} else {
			table = visit("", node)
		}
	}
	return offsets, count
}

// OverrideValue reads the value of a --set. One that is not TOML is text, since shells eat quotes.
func OverrideValue(text string) any {
	if value := DecodeValue(text); value != nil {
		return value
	}
	return strings.TrimSpace(text)
}

// set applies one --set key=value.
func (d *document) set(assignment string) error {
	key, text, found := strings.Cut(assignment, "=")
	where := "--set " + abridge(assignment)
	if !found {
		return &Error{Where: where, Problem: "needs the form key=value, such as network.particles=1e6"}
	}
	value := OverrideValue(text)
	key = strings.ReplaceAll(strings.TrimSpace(key), `"`, "")
	if _, isTable := value.(map[string]any); isTable && (key == sweepTable || strings.HasPrefix(key, sweepTable+".")) {
		return d.setAxes(key, text, value, where)
	}
	d.unsweep(key)
	return d.put(key, entry{value: value, where: where, override: true})
}

// setAxes applies a table of axes in the order in which they were typed. One for all of [sweep] replaces it.
func (d *document) setAxes(key, text string, table any, where string) error {
	if key == sweepTable {
		d.axes = nil
	}
	offsets, _ := keyOffsets([]byte(key + "=" + text))
	lists := flatten(key, table)
	for _, name := range inOrder(lists, offsets) {
		if err := d.put(name, entry{value: lists[name], where: where, override: true}); err != nil {
			return err
		}
	}
	return nil
}

func inOrder(values map[string]any, offsets map[string]int) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int { return offsets[a] - offsets[b] })
}

func (d *document) put(key string, e entry) error {
	swept, found := strings.CutPrefix(key, sweepTable+".")
	if !found {
		return d.settings.put(key, e)
	}
	return d.sweep(swept, e)
}

// clash reports whether a value for one key leaves no room for the other.
func clash(a, b string) bool { return within(a, b) || within(b, a) || alternatives[a] == b }

func (s settings) put(key string, e entry) error {
	if e.override {
		maps.DeleteFunc(s, func(old string, _ entry) bool { return clash(old, key) })
	}
	_, isTable := e.value.(map[string]any)
	if !isTable {
		return s.putLeaf(key, e)
	}
	values := flatten(key, e.value)
	for _, leaf := range slices.Sorted(maps.Keys(values)) {
		if err := s.putLeaf(leaf, entry{values[leaf], e.where, e.override}); err != nil {
			return err
		}
	}
	return nil
}

func (s settings) putLeaf(key string, e entry) error {
	if !isKey(key) {
		return unknownKey(key, e.where)
	}
	s[key] = e
	return nil
}
