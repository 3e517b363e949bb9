package main

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/store"
)

// workspace is a copy of the folders that a release wrote, in which a test gives commands.
type workspace struct {
	*testing.T
	dir string
}

func newWorkspace(t *testing.T) workspace { return workspaceOf(t, "testdata/format1") }

func workspaceOf(t *testing.T, released string) workspace {
	w := workspace{t, t.TempDir()}
	w.check(os.CopyFS(w.dir, os.DirFS(released)))
	return w
}

func (w workspace) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// execute runs a command line, in which @ stands for the workspace.
func (w workspace) execute(line string) (stdout, stderr string, err error) {
	args := strings.Fields(line)
	for i, arg := range args {
		args[i] = strings.Replace(arg, "@", w.dir+string(filepath.Separator), 1)
	}
	var results, log strings.Builder
	err = execute(w.Context(), args, console{&results, &log})
	return results.String(), log.String(), err
}

// try returns all that a command line printed.
func (w workspace) try(line string) (string, error) {
	stdout, stderr, err := w.execute(line)
	return stdout + stderr, err
}

func (w workspace) do(line string) string {
	w.Helper()
	printed, err := w.try(line)
	w.check(err)
	return printed
}

func (w workspace) read(name string) []byte {
	w.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	w.check(err)
	return data
}

func (w workspace) results(name string) *store.Results {
	w.Helper()
	results, err := migrate.Read(filepath.Join(w.dir, name))
	w.check(err)
	return results
}

// rows reads a CSV file as a set of cells for each row.
func (w workspace) rows(name string) (rows []map[string]string) {
	w.Helper()
	records, err := csv.NewReader(bytes.NewReader(w.read(name))).ReadAll()
	w.check(err)
	for _, record := range records[1:] {
		cells := map[string]string{}
		for i, column := range records[0] {
			cells[column] = record[i]
		}
		rows = append(rows, cells)
	}
	return rows
}

func (w workspace) write(name, text string) {
	w.Helper()
	w.check(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o666))
}

func (w workspace) array(name string) (values []float64) {
	w.Helper()
	w.check(npy.Read(bytes.NewReader(w.read(name)), &values))
	return values
}

func (w workspace) refuses(line, want string) {
	w.Helper()
	if _, err := w.try(line); err == nil || exitStatus(err) != exitBadInput || !strings.Contains(err.Error(), want) {
		w.Errorf("%s gave %v, want %q", line, err, want)
	}
}
