//go:build unix

package secure

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// newHome returns the path of the token file in an empty home folder.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv(TokenVariable, "")
	return filepath.Join(home, ".meanfield", "token")
}

func TestThoseWhoStartTogetherMakeOnePrivateToken(t *testing.T) {
	path := newHome(t)
	tokens := make([]string, 16)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i] = must(Token()) })
	}
	group.Wait()
	if len(tokens[0]) < leastTokenLength || len(slices.Compact(tokens)) != 1 {
		t.Errorf("the tokens are %q", tokens)
	}
	mode, files := must(os.Stat(path)).Mode(), must(os.ReadDir(filepath.Dir(path)))
	if mode != 0o600 || len(files) != 1 {
		t.Errorf("the file has mode %v, and its folder holds %v", mode, files)
	}
	newHome(t)
	if must(Token()) == tokens[0] {
		t.Error("another user has the same token")
	}
}

func TestTheVariableOverridesTheFile(t *testing.T) {
	path := newHome(t)
	t.Setenv(TokenVariable, "from the variable\n")
	token := must(Token())
	if _, err := os.Stat(path); token != "from the variable" || err == nil {
		t.Errorf("the token is %q, and looking for the file gave %v", token, err)
	}
}

func TestAnUnsafeTokenFileIsRefused(t *testing.T) {
	for cause, spoil := range map[string]func(path string) error{
		"other users": func(path string) error { return os.Chmod(path, 0o640) },
		"is empty":    func(path string) error { return os.Truncate(path, 0) },
	} {
		path := newHome(t)
		must(Token())
		must(path, spoil(path))
		if _, err := Token(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("wanted %q, got %v", cause, err)
		}
	}
}
