package experiment

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/store"
)

// InputsOf lists the data and start files that a result folder's experiment.toml names. It opens none of them.
func InputsOf(dir string) (inputs []string) {
	text, _ := os.ReadFile(filepath.Join(dir, store.ExperimentName)) // a file that is gone or damaged names none
	d, err := parseDocument("", text)
	if err != nil {
		return nil
	}
	add := func(key string, value any) {
		path, isText := value.(string)
		if !isText || !slices.Contains(paths, key) {
			return
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		inputs = append(inputs, path)
	}
	for key, e := range d.settings {
		add(key, e.value)
	}
	for _, a := range d.axes {
		for _, values := range a.values {
			for k, value := range values {
				add(a.keys[k], value)
			}
		}
	}
	return inputs
}
