package shell

import (
	"os/exec"
	"testing"
)

func TestAShellReadsTheWordBack(t *testing.T) {
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no sh")
	}
	for _, word := range []string{
		"", "results", "my results/experiment.toml", "Ann's run", "run (2)", "a&b", "a;b", "$HOME", "~", "*", "#1",
		`back\slash`, "two\nlines", "données", `network.train=["a", "w"]`, "network.activation=max(z, 0.1*z)",
	} {
		command := `printf '[%s]' ` + quoteFor("linux", word)
		got, err := exec.Command(sh, "-c", command).Output()
		if err != nil || string(got) != "["+word+"]" {
			t.Errorf("%s printed %q: %v", command, got, err)
		}
	}
}

func TestOnlyWordsThatNeedQuotesGetThem(t *testing.T) {
	for _, c := range []struct{ system, word, want string }{
		{"linux", "results/experiment.toml", "results/experiment.toml"},
		{"linux", "sgd.epsilon=1e-3", "sgd.epsilon=1e-3"},
		{"darwin", "my results", "'my results'"},
		{"windows", `C:\results\experiment.toml`, `C:\results\experiment.toml`},
		{"windows", `C:\my results\experiment.toml`, `"C:\my results\experiment.toml"`},
	} {
		if got := quoteFor(c.system, c.word); got != c.want {
			t.Errorf("on %s: got %s, want %s", c.system, got, c.want)
		}
	}
}
