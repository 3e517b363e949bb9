package calibration

// scatterCase is an experiment whose N and ε are small enough for first order to hold, and cheap enough for many seeds.
type scatterCase struct {
	name, solver string
	quick        bool    // it runs under go test
	given        bool    // all seeds start from the same particles, as from init.file
	effort       float64 // is set where the spread needs more than the least work, as it does with temperature
	text         string
}

// scatterOverrides apply to every case. The deviations need no sharp limit.
var scatterOverrides = []string{"sgd.time=1", "observe.times=[0.25, 1]", "limit.tolerance=1e-2", "limit.effort=0.05"}

const (
	allTrained = `train = ["a", "b", "w"]`
	normalAB   = `a = { law = "normal", mean = 0.5 }, b = { law = "normal", scale = 0.5 }`
)

var scatterCases = []scatterCase{
	{name: "ReLU teacher, label noise, schedule, own means", solver: "reduced", text: `
		data = { kind = "gaussian", dim = 5, target = "2*relu(x1)", noise = 0.3 }
		network = { particles = 256, activation = "relu", train = ["a", "w"] }
		sgd = { epsilon = 1e-3, schedule = "1/(1 + t)" }
		observe = { particle_means = { overlap = "a*w1" }, data_means = { fit = "y*prediction" } }`},
	{name: "two Gaussians, logistic loss, rates, decay", solver: "reduced", text: `
		data = { kind = "two-gaussians", dim = 4, delta = 0.6 }
		network = { particles = 256, activation = "z^2", train = ["a", "w"], loss = "logistic" }
		init = { a = 0.5 }
		sgd = { epsilon = 1e-3, decay = 0.1, rates = { a = 2, w = 0.5 } }`},
	{name: "sphere", solver: "reduced", text: `
		data = { kind = "gaussian", dim = 4, target = "tanh(2*x1)" }
		network = { particles = 256, activation = "tanh", sphere = 1 }
		sgd = { epsilon = 2e-3 }`},
	{name: "table, test rows, mirror, α = 2, batch of 4", solver: "general", quick: true, text: `
		data = { kind = "file", path = "example:wave.csv", holdout = 0.2 }
		network = { particles = 256, activation = "tanh", output_scale = 2, ` + allTrained + ` }
		init = { mirror = true, ` + normalAB + ` }
		sgd = { epsilon = 4e-3, batch = 4 }`},
	{name: "table in cyclic order, ReLU", solver: "general", text: `
		data = { kind = "file", path = "example:circle.csv", order = "cyclic" }
		network = { particles = 512, activation = "relu", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 1e-3 }`},
	{name: "hypercube, exponential loss", solver: "general", text: `
		data = { kind = "hypercube", dim = 5, target = "sign(x1 + x2 + x3)" }
		network = { particles = 256, activation = "tanh", loss = "exponential", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 2e-3 }`},
	{name: "given start", solver: "general", given: true, text: `
		data = { kind = "gaussian", dim = 3, target = "x1*x2", noise = 0.2 }
		network = { particles = 64, activation = "relu", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 5e-4 }`},
	{name: "temperature, two Gaussians", solver: "grid", effort: 4, text: `
		data = { kind = "two-gaussians", dim = 4, delta = 0.6 }
		network = { particles = 256, activation = "tanh(z^2) - 0.5" }
		sgd = { epsilon = 1e-3, temperature = 0.05, decay = 0.2 }`},
	{name: "temperature, sphere", solver: "grid", effort: 4, text: `
		data = { kind = "gaussian", dim = 4, target = "tanh(2*x1)" }
		network = { particles = 256, activation = "tanh", sphere = 1 }
		sgd = { epsilon = 2e-3, temperature = 0.05 }`},
	{name: "temperature, ReLU teacher", solver: "langevin", effort: 4, text: `
		data = { kind = "gaussian", dim = 5, target = "2*relu(x1)", noise = 0.3 }
		network = { particles = 256, activation = "relu", train = ["a", "w"] }
		sgd = { epsilon = 1e-3, temperature = 0.05, decay = 0.2 }`},
	{name: "falling temperature, table, mirror", solver: "langevin", effort: 8, text: `
		data = { kind = "file", path = "example:wave.csv" }
		network = { particles = 256, activation = "tanh", ` + allTrained + ` }
		init = { mirror = true, ` + normalAB + ` }
		sgd = { epsilon = 2e-3, temperature = "0.1/(1 + 4*t)", rates = { a = 0.5 } }`},
	{name: "temperature, given start", solver: "langevin", effort: 8, given: true, text: `
		data = { kind = "file", path = "example:wave.csv" }
		network = { particles = 256, activation = "tanh", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 1e-3, temperature = 0.05 }`},
	{name: "three classes, cross-entropy, test rows", solver: "general", quick: true, text: `
		data = { kind = "file", path = "testdata/three.csv", holdout = 0.2 }
		network = { particles = 128, activation = "tanh", loss = "cross-entropy", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 5e-3 }
		observe = { particle_means = { overlap = "a2*w1" }, data_means = { fit = "y1*prediction3" } }`},
	{name: "three classes, cross-entropy, given start", solver: "general", given: true, text: `
		data = { kind = "file", path = "testdata/three.csv" }
		network = { particles = 64, activation = "tanh", loss = "cross-entropy", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 2e-3 }`},
	{name: "three classes, square loss, ReLU", solver: "general", text: `
		data = { kind = "file", path = "testdata/three.csv", classes = true }
		network = { particles = 256, activation = "relu", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 2e-3 }`},
	{name: "three classes, eight full batches", solver: "discrete", text: `
		data = { kind = "file", path = "testdata/three.csv" }
		network = { particles = 128, activation = "tanh", loss = "cross-entropy", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 0.125, batch = "full" }
		limit = { discrete = true }`},
	{name: "eight long steps on fixed samples", solver: "discrete", text: `
		data = { kind = "gaussian", dim = 3, target = "x1*x2", seed = 7 }
		network = { particles = 64, activation = "tanh", ` + allTrained + ` }
		init = { ` + normalAB + ` }
		sgd = { epsilon = 0.125, batch = 4 }
		limit = { discrete = true }`},
}
