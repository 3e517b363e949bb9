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
	outputs       int  // only a table has more than one
	classes       bool // its labels are one-hot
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
	ys        []float64 // in the place of y, if there are several outputs
}

func (p sample) labels() []float64 {
	if p.ys == nil {
		return []float64{p.y}
	}
	return p.ys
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

func (s *setting) width() int { return s.outputs + 1 + s.dim }

// rate is η for the j-th number of a particle, or 0 if that is not trained.
func (s *setting) rate(j int) float64 { return s.groupRate(min(max(j-s.outputs+1, 0), 2)) }

// groupRate is that of a, b or w, which are the groups 0 to 2.
func (s *setting) groupRate(group int) float64 {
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
	line(s.train != nil, "path = %q", s.writeTable(dir, "train.csv", s.train))
	line(s.test != nil, "test = %q", s.writeTable(dir, "test.csv", s.test))
	line(s.classes, "classes = true")
	line(s.outputs > 1 && !s.classes, `target = ["%s"]`, strings.Join(s.targets(), `", "`))

	var groups, rates []string
	for j, name := range "abw" {
		if rate := s.groupRate(j); rate > 0 {
			groups, rates = append(groups, `"`+string(name)+`"`), append(rates, fmt.Sprintf("%c = %g", name, rate))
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
	line(true, `data_means = { fit = "prediction1*y1", size = "abs(prediction%d)" }`, s.outputs)

	line(true, "[limit]\nspread = false\neffort = %g", s.effort)
	line(s.tolerance > 0, "tolerance = %g", s.tolerance)
	return text.String()
}

// targets names the columns of a table's labels.
func (s *setting) targets() (names []string) {
	if s.outputs == 1 || s.classes {
		return []string{"y"}
	}
	for c := range s.outputs {
		names = append(names, fmt.Sprint("y", c+1))
	}
	return names
}

func (s *setting) writeTable(dir, name string, rows []sample) string {
	if rows == nil {
		return ""
	}
	var text []byte
	for j := range rows[0].x {
		text = fmt.Appendf(text, "x%d,", j+1)
	}
	text = append(text, strings.Join(s.targets(), ",")+"\n"...)
	for _, row := range rows {
		labels := row.labels()
		if s.classes {
			labels = []float64{float64(slices.Index(labels, 1))}
		}
		for _, number := range slices.Concat(row.x, labels) {
			text = append(strconv.AppendFloat(text, number, 'g', -1, 64), ',')
		}
		text[len(text)-1] = '\n'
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

// lossOf is lossAt for any number of outputs.
func (s *setting) lossOf(labels, predictions []float64) (loss float64, residuals []float64) {
	var total float64
	for c := 0; c < len(labels) && s.loss == "cross-entropy"; c++ {
		total += math.Exp(predictions[c])
	}
	for c, y := range labels {
		own, residual := s.lossAt(y, predictions[c])
		if s.loss == "cross-entropy" {
			own, residual = y*(math.Log(total)-predictions[c]), (y-math.Exp(predictions[c])/total)/2
		}
		loss, residuals = loss+own, append(residuals, residual)
	}
	return loss, residuals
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
