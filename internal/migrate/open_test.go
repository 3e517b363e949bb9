package migrate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Each folder is copied alone, so the data and start files that it names are gone.
func TestEarlierFoldersAreReadWithTheirSettings(t *testing.T) {
	for name, holds := range map[string]func(s *store.Settings) bool{
		"format1/started":  func(s *store.Settings) bool { return s.Start != "" && s.Model.Data.Noise == 0.5 },
		"format1/labelled": func(s *store.Settings) bool { return s.Model.Data.Kind == samples.File && !s.Limit },
		"format1/cyclic":   func(s *store.Settings) bool { return s.Start != "" && s.Table != "" },
		"format1/limit":    func(s *store.Settings) bool { return s.Start == "" && s.Table == "" },
		"format2/flow":     func(s *store.Settings) bool { return s.Model.Epsilon == 0 },
		"format2/noisy":    func(s *store.Settings) bool { return s.Model.Temperature > 0 },
		"format2/table":    func(s *store.Settings) bool { return s.Table != "" && s.Model.Data.Dim == 3 },
		"format2/sweep":    func(s *store.Settings) bool { return s.Model.Epsilon > 0 && s.Particles },
	} {
		dir := filepath.Join(t.TempDir(), "folder")
		if err := os.CopyFS(dir, os.DirFS("../../cmd/coordinator/testdata/"+name)); err != nil {
			t.Fatal(err)
		}
		results, err := Read(dir)
		if err != nil || len(results.Runs)+len(results.Limits) == 0 {
			t.Fatalf("%s: %v", name, err)
		}
		for _, run := range results.Runs {
			if m := run.Settings.Model; !holds(run.Settings) || m.N != run.N || m.Epsilon != run.Epsilon {
				t.Errorf("%s: a run has the settings %+v", name, run.Settings)
			}
		}
		for _, limit := range results.Limits {
			if !holds(limit.Settings) {
				t.Errorf("%s: a limit has the settings %+v", name, limit.Settings)
			}
		}
	}
}
