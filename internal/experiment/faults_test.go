package experiment

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestFaultsNameTheKeyAndLine(t *testing.T) {
	swap := func(old, typed string) string { return strings.Replace(small, old, typed, 1) }
	for _, c := range []struct{ text, set, want string }{
		{swap("particles", "partcles"), "", "line 6: network.partcles: unknown key; did you mean network.particles?"},
		{swap("[sgd]", "[sdg]"), "", "line 9: sdg.epsilon: unknown key; did you mean sgd.epsilon?"},
		{small + "seed = 2", "", "line 11: sgd.seed: unknown key; did you mean seed?"},
		{small + "[init]\nw = { law = 'normal', scael = 1 }", "",
			"line 12: init.w.scael: unknown key; did you mean init.w.scale?"},
		{swap("10", "10.5"), "", "line 6: network.particles: must be a whole number"},
		{swap("10", "'ten'"), "", "line 6: network.particles: must be a whole number"},
		{swap("10", "0"), "", "line 6: network.particles: must be a whole number from 1"},
		{swap("0.01", "nan"), "", "line 9: sgd.epsilon: must be a number from 0"},
		{swap("0.01", "'1 - N'"), "", "line 9: sgd.epsilon: must be a number from 0 to 1e15, but is -9 at N = 10"},
		{swap("0.01", "0,01"), "", `line 9: `},
		{swap(`"relu"`, "“relu”"), "", `line 7: '“' is not plain ASCII`},
		{swap("= 3", "=\u00a03"), "", `line 3: '\u00a0' is not plain ASCII`},
		{swap("0.01", "1e-13"), "", "line 10: sgd.time: needs 1e+13 steps"},
		{swap("0.01", "5"), "", "line 10: sgd.time: is less than half a step"},
		{swap("time = 1\n", ""), "", "sgd.time: is missing"},
		{swap("x1", "x4"), "", "line 4: data.target"},
		{swap("x1", "log(x1)"), "", "line 4: data.target: must be finite"},
		{swap("relu", "rleu"), "", `line 7: network.activation: must be one of "erf", "relu"`},
		{swap("dim = 3", "dim = 3\ndelta = 0.5"), "", "line 4: data.delta: has no effect with data.kind = 'gaussian'"},
		{swap(`"relu"`, "'piecewise'\nknots = [[1, 0], [0, 1]]"), "",
			"line 8: network.knots: knot 2 must lie to the right"},
		{small + "steps = 5", "", "line 11: sgd.steps: cannot be given together with sgd.time"},
		{small + "time = 2", "", "line 11: "},
		{small + "schedule = 'log(t)'", "", "line 11: sgd.schedule: must be finite and not negative"},
		{small + "[observe]\ntimes = [2]", "", "line 12: observe.times: has the time 2, past the end"},
		{small + "temperature = 1\n[observe]\nterms = true", "", "line 13: observe.terms"},
		{small + "[sweep]\n'sgd.epsilon' = [0.1, -1]", "", "line 12: sgd.epsilon: must be a number from 0"},
		{small + "[sweep]\nseed = [1, 1.0]", "", "line 12: sweep.seed: lists 1 twice"},
		{small + "[sweep]\nseed = 3", "", "line 12: sweep.seed: needs a list"},
		{small + "[sweep]\nparticles = [1]", "", "line 12: particles: unknown key; did you mean network.particles?"},
		{small + "[sweep]\nsgd.time = [1]\nsgd.steps = [1]", "",
			"line 13: sweep.sgd.steps: cannot be swept together with sgd.time"},
		{small + "[sweep]\nseed = " + counting(400) + "\nsgd.batch = " + counting(400), "",
			"line 13: sweep.sgd.batch: makes the sweep larger than the limit"},
		{small + "[observe]\ntimes = [" + strings.Repeat("0, ", maxTimes) + "0]", "",
			"observe.times: has 10001 entries"},
		{small + "[sweep]\nsgd.time = [1, 1e6]\nsgd.epsilon = [1, 1e-7]", "", "line 12: sgd.time: needs 1e+13 steps"},
		{swap("x1", "x2") + "[sweep]\ndata.dim = [2, 1]", "",
			`line 4: data.target: unknown variable "x2": this formula may use x1 to x1`},
		{swap("dim = 3", "dim = 1000"), "network.particles=1e10", "network.particles: times data.dim is 1e+13"},
		{small, "sgd.epsilom=1", "--set sgd.epsilom=1: sgd.epsilom: unknown key; did you mean sgd.epsilon?"},
		{swap(`"relu"`, "'gelu'"), "", `or a formula in z such as "gelu(z)"`},
		{swap(`"relu"`, "'sign(z)'"), "", "line 7: network.activation: the activation jumps at z = 0"},
		{swap(`"x1"`, `"C:\Users"`), "", "needs single quotes"},
		{small, "network.loss=logistic", "line 4: data.target: has the labels"},
		{swap("x1", "sign(x1)"), "network.loss=logistic data.noise=1", "data.noise: must be 0"},
		{small, "network.sphere=1 network.train=['a']", "network.sphere: needs w to be trained"},
		{small, "network.sphere=1 sgd.rates.w=0", "network.sphere: needs w to be trained"},
		{small, "network.sphere=1 init.w.scale=0", "init.w.scale: is 0"},
		{small, "network.output_scale=0", "network.output_scale: must be a positive number"},
		{small, "init.mirror=true network.particles=7", "init.mirror: needs an even number"},
		{small, "sgd.rates.a=2", "sgd.rates.a: has no effect with network.train = ['w']"},
		{small, "sgd.temperature=0.5-t", "sgd.temperature: must be finite and not negative"},
		{small, "sgd.decay=t", `sgd.decay: must be a number from 0 to 1e15, not 't': unknown variable "t"`},
		{small, "sgd.epsilon=0 sgd.steps=5", "sgd.steps: has no meaning"},
		{small, "sgd.epsilon=0 sgd.temperature=1", "sgd.temperature: must be 0"},
		{swap("0.01", "0\nbatch = 2"), "", "sgd.batch: has no effect with sgd.epsilon = 0"},
		{small, "data.standardize=true", "data.standardize: has no effect with data.kind"},
		{small + "[observe]\nlimit = false\n[limit]\neffort = 1", "", "line 14: limit.effort: has no effect"},
		{small + "[observe]\nlimit = false\ntracers = 5", "", "line 13: observe.tracers: has no effect"},
		{small + "temperature = 1\n[observe]\ntracers = 5", "", "observe.tracers: has no effect with sgd.temperature"},
		{small + "[observe]\ntimes = [1]\nspacing = 'log'", "", "line 13: observe.spacing: has no effect"},
		{small, "observe.particle_means.Risk=a", "observe.particle_means.Risk: has the name of another column"},
		{small, "observe.particle_means.m=a observe.data_means.m=y", "data_means.m: has the name of another column"},
		{small, "observe.particle_means.m=w4", `observe.particle_means.m: unknown variable "w4"`},
		{small, "observe.particle_means.m=log(w1)", "observe.particle_means.m: must be finite for every particle"},
		{small, "observe.data_means.m=log(x1)", "observe.data_means.m: must be finite for every sample"},
		{small, "sgd.epsilon=0 init.seed=2 sweep.seed=[1,2]", "sweep.seed: has no effect, since sgd.epsilon = 0"},
		{small, "sgd.epsilon=0 sweep.data.seed=[1,2]", "sweep.data.seed: has no effect, since sgd.epsilon = 0"},
		{small, "data.seed=1 init.seed=2 sweep.seed=[1,2]", "sweep.seed: has no effect, since data.seed decides"},
		{small, "observe.data_means=y", "observe.data_means: must give each formula a name"},
		{small, "observe.particle_mean.m=a", "did you mean observe.particle_means?"},
		{small + "[sweep]\n'seed, sgd.batch' = [[1, 2], [3]]", "", "line 12: sweep.seed, sgd.batch: needs lists of 2"},
		{small + "[sweep]\n'seed, seed' = [[1, 2]]", "", "sets seed twice"},
		{small, "seed", "needs the form key=value"},
		{small, "sgd=1", "sgd: is a table"},
		{small, "init.file=absent.npy", "init.file: "},
	} {
		e, err := Parse("e.toml", []byte(c.text), strings.Fields(c.set))
		if err == nil {
			err = e.CheckSweptSeed(t.TempDir())
		}
		if fault := (*Error)(nil); !errors.As(err, &fault) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func counting(n int) string {
	values := make([]int, n)
	for i := range values {
		values[i] = i + 1
	}
	return encode(values)
}

func TestAFloodOfKeysIsRefusedBeforeDecoding(t *testing.T) {
	pairs := make([]string, 100_000)
	for i := range pairs {
		pairs[i] = fmt.Sprintf("k%d = 1", i)
	}
	for _, text := range []string{strings.Join(pairs, "\n"), "seed = [{" + strings.Join(pairs, ",") + "}]",
		strings.Repeat("k.", 100_000) + "k = 1"} {
		if _, err := Parse("e.toml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), "has more keys") {
			t.Errorf("%.20s…: %v", text, err)
		}
	}
}
