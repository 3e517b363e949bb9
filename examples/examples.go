// Package examples holds the built-in experiment files, and the data that they read.
package examples

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

//go:embed *.toml *.csv *.npy
var files embed.FS

// Example names a built-in experiment.
type Example struct {
	Name    string
	Summary string // the first line of its file
}

// List returns the examples in alphabetical order.
func List() []Example {
	names, _ := fs.Glob(files, "*.toml") // the pattern is valid
	list := make([]Example, len(names))
	for i, name := range names {
		text, _ := files.ReadFile(name) // Glob found it
		first, _, _ := strings.Cut(string(text), "\n")
		list[i] = Example{strings.TrimSuffix(name, ".toml"), strings.Trim(first, "# \r")}
	}
	return list
}

// File returns an experiment by its name, or a data file by its name and extension.
func File(name string) ([]byte, error) {
	file := strings.ToLower(name)
	if path.Ext(file) == "" {
		file += ".toml"
	}
	data, err := files.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("there is no example %q; `coordinator example` lists them", name)
	}
	return data, nil
}
