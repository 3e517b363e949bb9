package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const root = "../.."

var (
	shownCommand = regexp.MustCompile(`(?m)^    (?:go run \./cmd/)?(coordinator .*?)(?: > (\S+))?$`)
	shownLink    = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]+))?\)`)
	shownCode    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// TestShownCommandsRun types each page's commands into a folder of its own, cut to a few steps.
func TestShownCommandsRun(t *testing.T) {
	const shorter = " --set sgd.steps=100 --set limit.tolerance=1e-3 --set limit.effort=0.02"
	scripts := t.TempDir()
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		var lines []string
		for _, shown := range shownCommand.FindAllStringSubmatch(textOf(t, root, page), -1) {
			command, output := "exec "+shown[1], shown[2]
			if strings.Contains(command, " --out ") {
				command += shorter + "\nstdout '^Report: '"
			}
			lines = append(lines, command)
			if output != "" {
				lines = append(lines, "cp stdout "+output)
			}
		}
		if lines == nil {
			t.Errorf("%s shows no command", page)
		}
		script := filepath.Join(scripts, filepath.Base(page)+".txtar")
		if err := os.WriteFile(script, []byte(strings.Join(lines, "\n")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	testscript.Run(t, testscript.Params{Dir: scripts, Setup: func(env *testscript.Env) error {
		return os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS(filepath.Join(root, "examples")))
	}})
}

func TestLinksResolve(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		for _, link := range shownLink.FindAllStringSubmatch(shownCode.ReplaceAllString(textOf(t, page), ""), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to a missing file: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(textOf(t, target)), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""),
			" ", "-"))
	}
	return anchors
}
