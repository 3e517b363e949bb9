package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDescendWritesEveryStudy(t *testing.T) {
	for line, picture := range map[string]string{
		"gd":                                "gap-logcosh",
		"average --steps 1e2":               "average-ripple",
		"almost-sure --steps 1e4 --paths 4": "paths-ripple",
		"batch --terms 20":                  "variance",
		"lines":                             "square",
		"cost --points 1e2,1e3 --steps 10":  "cost",
		"optimisers --steps 500 --seeds 2":  "optimisers-quadratic",
	} {
		out, args := t.TempDir(), strings.Fields("descend "+line)
		args = append(args, "--out", out)
		printed := succeeds(t, args...)
		if timed := args[1] == "cost"; !timed && !strings.HasPrefix(printed, "The claim held.") {
			t.Errorf("%s printed %s", line, printed)
		}
		table := textOf(t, out, args[1]+".csv")
		if strings.Count(table, "\n") < 3 || !strings.Contains(textOf(t, out, "report.html"), "The claim") {
			t.Errorf("%s wrote %s", line, table)
		}
		textOf(t, out, "figures", picture+".svg")
		textOf(t, out, "figures", picture+".pdf")
		if succeeds(t, args...) != printed || textOf(t, out, args[1]+".csv") != table {
			t.Errorf("%s changed its finished folder", line)
		}
	}
}

func TestDescendSaysNoWhenRunsDiverge(t *testing.T) {
	for _, line := range []string{
		"gd --step 1e9", "average --step 9 --steps 1000 --seeds 2", "almost-sure --alpha 1e9 --steps 1000 --paths 2",
		"lines --alpha 1e6", "optimisers --step 1e9 --steps 100 --seeds 1",
	} {
		out, args := t.TempDir(), strings.Fields("descend "+line)
		printed := succeeds(t, append(args, "--out", out, "--json")...)
		var verdict struct{ Held *bool }
		if err := json.Unmarshal([]byte(printed), &verdict); err != nil || verdict.Held == nil || *verdict.Held {
			t.Errorf("%s printed %s: %v", line, printed, err)
		}
		all := printed + textOf(t, out, args[1]+".csv")
		if strings.Contains(all, "NaN") || strings.Contains(all, "Inf") {
			t.Errorf("%s presents a number that is not finite: %s", line, printed)
		}
	}
}

func TestDescendRefusesBadInput(t *testing.T) {
	out := filepath.Join(t.TempDir(), "study")
	failsWith(t, exitBadInput, "--steps", "descend", "gd", "--steps", "0", "--out", out)
	failsWith(t, exitBadInput, "newton", "descend", "newton", "--out", out)
	failsWith(t, exitBadInput, "--out", "descend", "gd")
	if _, err := os.Stat(out); err == nil {
		t.Error("bad flags made a folder")
	}
	succeeds(t, "descend", "--out", out, "gd")
	verdict := textOf(t, out, "verdict.json")
	failsWith(t, exitBadInput, out, "descend", "lines", "--out", out)
	failsWith(t, exitBadInput, out, "descend", "gd", "--step", "0.1", "--out", out)
	failsWith(t, exitBadInput, out, "regress", saveTable(t, "x,y\n1,2\n2,3\n"), "--out", out)
	if textOf(t, out, "verdict.json") != verdict {
		t.Error("a refused command changed the folder")
	}
}

func TestAnInterruptedStudySaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := execute(ctx, []string{"descend", "average", "--out", t.TempDir()}, console{io.Discard, io.Discard})
	if err == nil || err.Error() != "interrupted" || exitStatus(err) != exitFailure {
		t.Error(err)
	}
}
