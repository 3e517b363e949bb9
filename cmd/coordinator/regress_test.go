package main

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// succeeds runs a command line and returns what it printed.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	var stdout strings.Builder
	if err := execute(t.Context(), args, console{&stdout, io.Discard}); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return stdout.String()
}

func failsWith(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	var stdout strings.Builder
	err := execute(t.Context(), args, console{&stdout, io.Discard})
	if err == nil || exitStatus(err) != status || !strings.Contains(err.Error(), message) || stdout.Len() > 0 {
		t.Errorf("%v: printed %q and returned %v, want status %d and %q", args, &stdout, err, status, message)
	}
}

func saveTable(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil || len(data) == 0 {
		t.Fatalf("%v is empty or absent: %v", path, err)
	}
	return string(data)
}

// The price is 1 + 2·area − 3·age, give or take 0.5 in a pattern that no plane can follow.
const houses = "\uFEFFHouses\r\n\r\ntown;Area;Price;Age\r\n" +
	"Ayr;0;1,5;0\r\nAyr;1;2,5;0\r\nEly;0;-2,5;1\r\nEly;1;0,5;1\r\n"

func TestRegressPrintsBothFitsAsJSON(t *testing.T) {
	type line struct {
		Intercept, MSE float64
		Coefficients   []float64
		Method         string
		Steps          int
		Converged      bool
	}
	path := saveTable(t, houses)
	for _, method := range strings.Fields("gd sgd random-stop momentum adagrad rmsprop adam") {
		var got struct {
			Features   []string
			Exact, Fit line
		}
		printed := succeeds(t, "regress", path, "--target", "price", "--features", "age,area", "--method", method,
			"--steps", "1e6", "--json")
		if err := json.Unmarshal([]byte(printed), &got); err != nil {
			t.Fatal(err)
		}
		miss := func(l line) float64 {
			return max(math.Abs(l.Intercept-1), math.Abs(l.Coefficients[0]+3), math.Abs(l.Coefficients[1]-2),
				math.Abs(l.MSE-0.25))
		}
		if !slices.Equal(got.Features, []string{"Age", "Area"}) || miss(got.Exact) > 1e-13 || miss(got.Fit) > 0.02 ||
			!got.Fit.Converged || got.Fit.Method != method || got.Fit.Steps < 1 {
			t.Errorf("%s printed %s", method, printed)
		}
	}
}

func TestRegressWritesFiguresAndKeepsNamesAsText(t *testing.T) {
	path, out := saveTable(t, "<script>x</script>,y\n-2,4\n-1,1\n0,0\n1,1\n2,4.5\n"), filepath.Join(t.TempDir(), "fit")
	failsWith(t, exitFailure, "diverged", "regress", path, "--method", "gd", "--step", "3", "--out", out)
	printed := succeeds(t, "regress", path, "--out", out)
	if !strings.Contains(printed, "explains little") || succeeds(t, "regress", path, "--out", out) != printed {
		t.Errorf("printed %s", printed)
	}
	for _, name := range []string{"report.html", "loss.csv", "figures/line-1.svg", "figures/line-1.pdf",
		"figures/loss.svg"} {
		if strings.Contains(textOf(t, out, name), "<script>x") {
			t.Errorf("%s holds the column's name as markup", name)
		}
	}
	stored := textOf(t, out, "fit.json")
	failsWith(t, exitBadInput, out, "regress", path, "--method", "adam", "--out", out)
	failsWith(t, exitBadInput, out, "regress", saveTable(t, "x,y\n1,2\n2,5\n"), "--out", out)
	if textOf(t, out, "fit.json") != stored || stored != succeeds(t, "regress", path, "--json") {
		t.Errorf("fit.json changed, or differs from --json: %s", stored)
	}
}

func TestRegressDrawsDegenerateTables(t *testing.T) {
	for _, text := range []string{"x,y\n1,2\n", "x,y\n1,0\n2,0\n", "a,b,c,y\n1,2,5,3\n2,4,5,7\n",
		"x,y\n1e-140,1e140\n3e-140,2e140\n4e-140,0\n"} {
		out := t.TempDir()
		printed := succeeds(t, "regress", saveTable(t, text), "--target", "y", "--out", out)
		all := printed + textOf(t, out, "figures", "loss.svg") + textOf(t, out, "loss.csv")
		if strings.Contains(all, "NaN") {
			t.Errorf("%q gave a NaN: %s", text, printed)
		}
	}
}

func TestRegressAsksWhetherNumbersAreNames(t *testing.T) {
	path := saveTable(t, "0,1\n1,3\n2,5\n4,9\n")
	failsWith(t, exitBadInput, "--no-header", "regress", path)
	for flag, want := range map[string]string{
		"--header":    `"1" on 1 feature over 3 rows`,
		"--no-header": `"y" on 1 feature over 4 rows`,
	} {
		if printed := succeeds(t, "regress", path, flag); !strings.Contains(printed, want) {
			t.Errorf("%s printed %s", flag, printed)
		}
	}
}

func TestRegressRefusesBadInput(t *testing.T) {
	path := saveTable(t, houses)
	failsWith(t, exitBadInput, `line 4, column "town"`, "regress", path, "--target", "price")
	failsWith(t, exitBadInput, `no column is named "cost"`, "regress", path, "--target", "cost")
	failsWith(t, exitBadInput, "absent.csv", "regress", "absent.csv")
	failsWith(t, exitBadInput, "--method", "regress", path, "--method", "newton")
	failsWith(t, exitBadInput, "whole number", "regress", path, "--steps", "1.5")
	failsWith(t, exitBadInput, "data.csv", "regress", path, "--features", "area", "--out", filepath.Dir(path))
	if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 || textOf(t, path) != houses {
		t.Errorf("the refused folder now holds %v: %v", entries, err)
	}
}
