package calibration

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/npy"
)

// setting is one experiment. The oracles read it directly, and the product reads the files that it writes.
type setting struct {
	kind          string // data.kind
	dim           int
	target        string
	noise, delta  float64
	informative   int
	train, test   []sample
	unit          unit
	loss          string
	trained       string // some of the letters a, b and w
	alpha, sphere float64
	a, b, w       law
	mirror        bool
	given         []float64 // the rows of init.file
	particles     int

	epsilon, decay float64
	times          []float64
	rates          [3]float64
	schedule       schedule
	temperature    string

	tolerance, effort float64 // without a tolerance, the run is a trial
	threshold         float64 // of the mean with a step
	seed              int
	oracle            oracle
}

// sample is a weighted point of the data.
type sample struct {
	x         []float64
	y, weight float64
}

// law is the starting law of a, b or w. Without a kind it is the constant mean.
type law struct {
	kind        string
	mean, scale float64
}

type unit struct {
	text         string
	at           func(z float64) (value, slope float64)
	kinked       bool
	coefficients []float64  // of 1, z and z², if it has no other terms
	kernel       pairKernel // nil without a closed form
}

type schedule struct {
	text     string
	integral func(t float64) float64
}

func (l law) String() string {
	if l.kind == "" {
		return fmt.Sprint(l.mean)
	}
	return fmt.Sprintf("{ law = %q, mean = %g, scale = %g }", l.kind, l.mean, l.scale)
}

func (s *setting) width() int { return s.dim + 2 }

// rate is η for the j-th number of a particle, or 0 if that is not trained.
func (s *setting) rate(j int) float64 {
	group := min(j, 2)
	if strings.IndexByte(s.trained, "abw"[group]) < 0 {
		return 0
	}
	return cmp.Or(s.rates[group], 1)
}

// write puts the data and the start into dir, and returns the text of the experiment file.
func (s *setting) write(dir string) string {
	var text strings.Builder
	line := func(wanted bool, format string, args ...any) {
		if wanted {
			fmt.Fprintf(&text, format+"\n", args...)
		}
	}
	line(true, "seed = %d\n[data]\nkind = %q", s.seed, s.kind)
	line(s.kind != "file", "dim = %d", s.dim)
	line(s.target != "", "target = %q\nnoise = %g", s.target, s.noise)
	line(s.kind == "two-gaussians", "delta = %g\ninformative = %d", s.delta, s.informative)
	line(s.train != nil, "path = %q", writeTable(dir, "train.csv", s.train))
	line(s.test != nil, "test = %q", writeTable(dir, "test.csv", s.test))

	var groups, rates []string
	for j, name := range "abw" {
		if s.rate(j) > 0 {
			groups, rates = append(groups, `"`+string(name)+`"`), append(rates, fmt.Sprintf("%c = %g", name, s.rate(j)))
		}
	}
	line(true, "[network]\nparticles = %d\nactivation = %q\nloss = %q", s.particles, s.unit.text, s.loss)
	line(true, "train = [%s]\noutput_scale = %g", strings.Join(groups, ", "), s.alpha)
	line(s.sphere > 0, "sphere = %g", s.sphere)

	line(s.given == nil, "[init]\na = %v\nb = %v\nmirror = %t", s.a, s.b, s.mirror)
	line(s.given == nil, "w = { law = %q, scale = %g }", s.w.kind, s.w.scale)
	line(s.given != nil, "[init]\nfile = %q", s.writeStart(dir))

	line(true, "[sgd]\nepsilon = %g\ntime = %g\ndecay = %g", s.epsilon, slices.Max(s.times), s.decay)
	line(true, "schedule = %q\nrates = { %s }", s.schedule.text, strings.Join(rates, ", "))
	line(s.temperature != "", "temperature = %q", s.temperature)

	times := strings.ReplaceAll(fmt.Sprint(s.times), " ", ", ")
	line(true, "[observe]\ntimes = %s\nsnapshots = %s", times, times)
	line(s.temperature == "", "tracers = 8")
	line(true, `particle_means = { kink = "abs(w1)", jump = "(1 + sign(w1 - %g))/2" }`, s.threshold)
	line(true, `data_means = { fit = "prediction*y", size = "abs(prediction)" }`)

	line(true, "[limit]\nspread = false\neffort = %g", s.effort)
	line(s.tolerance > 0, "tolerance = %g", s.tolerance)
	return text.String()
}

func writeTable(dir, name string, rows []sample) string {
	if rows == nil {
		return ""
	}
	var text []byte
	for j := range rows[0].x {
		text = fmt.Appendf(text, "x%d,", j+1)
	}
	text = append(text, "y\n"...)
	for _, row := range rows {
		for _, x := range row.x {
			text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ',')
		}
		text = append(strconv.AppendFloat(text, row.y, 'g', -1, 64), '\n')
	}
	check(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	return name
}

func (s *setting) writeStart(dir string) string {
	const name = "start.npy"
	if s.given != nil {
		file := must(os.Create(filepath.Join(dir, name)))
		check(npy.Write(s.particles, s.width(), func(yield func([]float64, error) bool) { yield(s.given, nil) })(file))
		check(file.Close())
	}
	return name
}

// lossAt returns ℓ(y,ŷ) and the residual −½ ∂ℓ/∂ŷ.
func (s *setting) lossAt(y, prediction float64) (loss, residual float64) {
	switch s.loss {
	case "logistic":
		return math.Log1p(math.Exp(-y * prediction)), y / (1 + math.Exp(y*prediction)) / 2
	case "exponential":
		return math.Exp(-y * prediction), y * math.Exp(-y*prediction) / 2
	}
	return (y - prediction) * (y - prediction), y - prediction
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
