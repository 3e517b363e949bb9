package migrate

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/experiment"
)

const plainRun = `
data = { kind = "gaussian", dim = 3, target = "x1" }
network = { particles = 50, activation = "relu" }
sgd = { epsilon = 1e-3, time = 1 }`

func digestOf(t *testing.T, overrides ...string) string {
	t.Helper()
	e, err := experiment.Parse("plain.toml", []byte(plainRun), overrides)
	if err != nil {
		t.Fatal(err)
	}
	return format2Digest(e.Runs[0], new(canonical.Memo))
}

// Stored folders hold this digest. If the test fails, a field was renamed or is not zero by default: mend that.
func TestFormat2DigestsWhatIsNotAtItsDefault(t *testing.T) {
	sum := sha256.Sum256([]byte(strings.Join([]string{
		`.Model.Activation.Kind="relu"`, `.Model.Data.Dim=3`, `.Model.Data.Kind="gaussian"`, `.Model.Data.Target="x1"`,
		`.Model.Epsilon=0.001`, `.Model.Init.A.Mean=1`, `.Model.Init.W.Kind="normal"`, `.Model.Init.W.Scale=1`,
		`.Model.N=50`, `.Model.Seed=1`, `.Model.Train.W=1`, `.Observe.Limit=1`, `.Observe.Particles=1`, `.Trial=1`,
	}, "\n")))
	want := fmt.Sprintf("%x", sum[:8])
	for _, same := range [][]string{
		nil,
		{"sgd.batch=1", "sgd.decay=0", "sgd.schedule=1", "limit.effort=1", "init.b=0"},
		{"sgd.epsilon=0.05/N", "sgd.steps=7", "observe.times=[0]", "observe.risk_samples=9", "observe.tracers=2"},
	} {
		if got := digestOf(t, same...); got != want {
			t.Errorf("with %v the digest is %s, want %s", same, got, want)
		}
	}
	for _, other := range []string{"sgd.batch=2", "sgd.decay=1e-9", "seed=2", "limit.effort=2", "observe.every=1"} {
		if digestOf(t, other) == want {
			t.Errorf("%s does not change the digest", other)
		}
	}
}
