package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"coordinator": main})
}

// TestScripts runs the sessions in testdata as a user would. They may use
//
//	status N COMMAND…   which runs a command that must exit with status N
//	checkout FOLDER…    which copies folders of the repository
//	[pandas]            which holds when $PYTHON has NumPy and pandas
func TestScripts(t *testing.T) {
	python := pythonWithPandas()
	small, err := os.ReadFile("testdata/small.toml")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "checkout": checkout},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PYTHON", python)
			return os.WriteFile(env.WorkDir+"/small.toml", small, 0o666)
		},
		Condition: func(name string) (bool, error) { return name == "pandas" && python != "", nil },
	})
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func checkout(ts *testscript.TestScript, _ bool, folders []string) {
	for _, folder := range folders {
		ts.Check(os.CopyFS(ts.MkAbs(folder), os.DirFS(filepath.Join(root, folder))))
	}
}

func pythonWithPandas() string {
	for _, name := range []string{"python3", "/usr/bin/python3"} {
		path, err := exec.LookPath(name)
		if err == nil && exec.Command(path, "-c", "import numpy, pandas").Run() == nil {
			return path
		}
	}
	return ""
}
