package figure

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
)

// numberColumns are those that a layer may fill, in the order of the CSV file.
var numberColumns = []string{"x", "x_end", "y", "low", "high", "z"}

// CSV lists the numbers that the figure draws: a row for each point, under the name of its series.
func (f *Figure) CSV() ([]byte, error) {
	layers := make([]map[string][]float64, len(f.Layers))
	for k, layer := range f.Layers {
		layers[k] = layer.columns()
	}
	used := slices.DeleteFunc(slices.Clone(numberColumns), func(name string) bool {
		return !slices.ContainsFunc(layers, func(columns map[string][]float64) bool { return len(columns[name]) > 0 })
	})
	var rows [][]any
	for k, columns := range layers {
		legend, series := f.Layers[k].names()
		series = cmp.Or(series, legend, fmt.Sprint("layer ", k+1))
		for i := range max(len(columns["x"]), len(columns["y"])) {
			row := make([]any, 1+len(used))
			row[0] = series
			for j, name := range used {
				if i < len(columns[name]) {
					row[1+j] = columns[name][i]
				}
			}
			rows = append(rows, row)
		}
	}
	var out bytes.Buffer
	err := table.Write(&out, append([]string{"series"}, used...), rows)
	return out.Bytes(), err
}

// Data is what a page is drawn from: a summary that is saved as JSON, and measurements that are saved as CSV.
type Data struct {
	SummaryFile, TableFile string
	Summary                any
	Columns                []string
	Rows                   [][]any
}

// Complete writes a page and its data into a folder, and marks the folder as complete.
func (p *Page) Complete(folder *store.Folder, data Data) error {
	if err := store.WriteJSON(folder.Path(data.SummaryFile), data.Summary); err != nil {
		return err
	}
	writeTable := func(w io.Writer) error { return table.Write(w, data.Columns, data.Rows) }
	if err := store.WriteFile(folder.Path(data.TableFile), writeTable); err != nil {
		return err
	}
	if err := p.Write(folder.Path()); err != nil {
		return err
	}
	return folder.MarkComplete(data.SummaryFile, data.TableFile)
}
