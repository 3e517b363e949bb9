package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

type reportCmd struct {
	Dirs []string `arg:"" name:"dir" help:"Folders that run or limit has filled, or begun to."`
	Out  string   `placeholder:"DIR" help:"A folder for the report. Several results need one."`
}

func (*reportCmd) Help() string {
	return `Examples:

	coordinator report results
	coordinator report narrow wide --out both`
}

func (c *reportCmd) Validate() error {
	if len(c.Dirs) > 1 && c.Out == "" {
		return errors.New("a report of several folders needs --out=DIR")
	}
	return nil
}

func (c *reportCmd) Run(out console) error {
	if c.Out != "" && (len(c.Dirs) > 1 || !sameFile(c.Out, c.Dirs[0])) {
		if err := checkForReport(c.Out); err != nil {
			return badInput{err}
		}
		return c.write(c.Out, out)
	}
	folder, err := store.Open(c.Dirs[0]) // so that no run writes there meanwhile
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := c.write(c.Dirs[0], out); err != nil {
		return err
	}
	return folder.MarkRedrawn()
}

func (c *reportCmd) write(dir string, out console) error {
	folders, err := readFolders(c.Dirs)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var answer []string
	if len(folders) == 1 {
		answer, err = report.Write(dir, folders[0].Results)
	} else {
		page := report.Together(folders)
		answer, err = page.Lines(), page.Write(dir)
	}
	if err != nil {
		return err
	}
	printAnswer(out, answer, dir)
	return nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // what is missing is the same as no other
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// checkForReport refuses a folder in which a report would replace anything but an earlier one.
func checkForReport(dir string) error {
	if _, err := store.Load(dir); err == nil {
		return fmt.Errorf("--out %s holds results, with a report of their own; name a new folder", dir)
	}
	if figure.Holds(dir) {
		return nil
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("--out %s is in use, and holds no earlier report; name a new folder", dir)
	}
	return nil
}

// readFolders names each folder by the last part of its path, or by all of it where two would be named alike.
func readFolders(dirs []string) ([]report.Folder, error) {
	var folders []report.Folder
	for i, dir := range dirs {
		results, err := migrate.Read(dir)
		switch {
		case err != nil:
			return nil, err
		case len(results.Runs) == 0 && len(results.Limits) == 0:
			return nil, badInput{fmt.Errorf("%s holds no run or limit to draw", dir)}
		case slices.ContainsFunc(dirs[:i], func(other string) bool { return sameFile(dir, other) }):
			return nil, badInput{fmt.Errorf("%s is named twice", dir)}
		}
		name := filepath.Base(dir)
		if slices.ContainsFunc(dirs, func(other string) bool { return other != dir && filepath.Base(other) == name }) {
			name = filepath.Clean(dir)
		}
		folders = append(folders, report.Folder{Name: name, Results: results})
	}
	return folders, nil
}
