package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// birds is an experiment with default settings on a table of three species, beside some other files.
func birds(t *testing.T) (parseWith func(overrides ...string) (*Experiment, error)) {
	t.Helper()
	dir, measured := t.TempDir(), "bill,mass,wing,species\n"
	for i := range 300 {
		measured += fmt.Sprintf("1,%d.5,2,Gentoo\n", i)
	}
	for name, text := range map[string]string{
		"birds.csv":    "bill,mass,wing,species\n1,10,7,Gentoo\n2,20,8,Adelie\n3,30,9,Chinstrap\n4,40,7,Adelie\n",
		"test.csv":     "Species;wing;mass;bill\nGentoo;6;50;5\n",
		"unseen.csv":   "bill,mass,wing,species\n1,10,7,Gentoo\n1,10,7,Emperor\n",
		"measured.csv": measured,
		"first.csv":    "species,bill,mass\nGentoo,1,10\nAdelie,2,20\n",
		"numbered.csv": "bill,species\n1,2\n2,0\n3,1\n4,0\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text := "[data]\nkind = 'file'\npath = 'birds.csv'\n" + small[strings.Index(small, "[network]"):]
	return func(overrides ...string) (*Experiment, error) {
		return Parse(filepath.Join(dir, "e.toml"), []byte(text), overrides)
	}
}

const (
	entropy    = "network.loss=cross-entropy network.train=['a','w'] "
	twoTargets = "data.target=['wing','mass'] data.features=['bill'] network.train=['a'] "
)

func TestSeveralOutputsReachTheModel(t *testing.T) {
	parseWith := birds(t)
	const oneHot = "3 true [Adelie Chinstrap Gentoo] [0 0 1 1 0 0 0 1 0 1 0 0] [0 0 1]"
	for set, want := range map[string]string{
		entropy:                                  oneHot,
		entropy + "data.classes=true":            oneHot,
		"data.classes=true init.a.law=signs":     oneHot,
		twoTargets:                               "2 false [wing mass] [7 10 8 20 9 30 7 40] [6 50]",
		twoTargets + "data.target=['mass']":      "0 false [mass] [10 20 30 40] [50]",
		twoTargets + "observe.data_means.m=y2^2": "2 false [wing mass] [7 10 8 20 9 30 7 40] [6 50]",
	} {
		e, err := parseWith(append(strings.Fields(set), "data.test=test.csv")...)
		if err != nil {
			t.Fatalf("%s: %v", set, err)
		}
		checkRepeats(t, e)
		run := e.Runs[0]
		law := run.Model.Data
		got := fmt.Sprint(law.Outputs, law.Classes, run.Columns.Outputs(), law.Table.Y, run.Test.Y)
		if err := run.Model.Validate(); got != want || run.Classes != nil || err != nil {
			t.Errorf("%s gives %s and %v, want %s", set, got, err, want)
		}
	}
}

func TestHeldOutRowsKeepAllTheirTargets(t *testing.T) {
	e, err := birds(t)(strings.Fields(twoTargets + "data.holdout=0.5 sweep.seed=[1,2,3,4]")...)
	if err != nil {
		t.Fatal(err)
	}
	wings := []float64{7, 8, 9, 7}
	for _, run := range e.Runs {
		train := run.Model.Data.Table
		x, y := slices.Concat(train.X, run.Test.X), slices.Concat(train.Y, run.Test.Y)
		for i, bill := range x {
			if len(run.Test.X) != 2 || y[2*i] != wings[int(bill)-1] || y[2*i+1] != 10*bill {
				t.Errorf("%v has the targets %v", x, y)
			}
		}
	}
}

func TestFaultsOfSeveralOutputsAreNamed(t *testing.T) {
	parseWith := birds(t)
	const oneParticle = "data.classes=true data.features=['bill'] network.particles=1 "
	const measured = entropy + "data.path=measured.csv "
	for set, want := range map[string]string{
		entropy + "data.test=unseen.csv":                     `data.test: .* line 3, .* "Emperor" is not among`,
		entropy + "data.holdout=0.5":                         `data.holdout: holds out every row of the class`,
		measured:                                             `data.path: .* is the same in every row`,
		entropy + "data.classes=false":                       `data.classes: cannot be false`,
		entropy + "data.target=['mass','wing']":              `classes must stand in one column; several`,
		entropy + "observe.data_means.m=log(y2)":             `must be finite for every sample`,
		entropy + "observe.particle_means.m=a4":              `unknown variable "a4"`,
		entropy + saveStart(t, 1, 0, 1, 2, 3):                `dim \+ 4 = 7 columns: a1…a3, b, w1…wd`,
		entropy + "sgd.rates.a=0":                            `init.a: is constant, .* sgd.rates.a above 0`,
		measured + "data.target=species":                     `has only the class "Gentoo"`,
		measured + "data.target=mass data.features=['bill']": `"mass": too many classes`,

		"data.path=first.csv":            `or name it as the target in place of "mass"`,
		"data.target=['mass','species']": `several targets must all be numbers`,

		"data.classes=true": `init.a: is constant, and a is not trained, so all 3 outputs would be equal`,
		"data.classes=true init.a={law='normal',scale=0,mean=1} init.mirror=true": `init.a: is constant`,
		oneParticle + saveStart(t, 2, 2, 2, 0, 1):                                 `equal columns of a`,
		"data.classes=true network.loss=logistic":                                 `takes one output`,

		twoTargets + "network.loss=exponential":    `"exponential" takes one output`,
		twoTargets + "data.target=[]":              `data.target: must be a column name`,
		twoTargets + "data.target=['mass','MASS']": `the target "MASS" is chosen twice`,
		twoTargets + "data.features=['mass']":      `"mass" is the target`,

		"data={kind='gaussian',dim=2,target=['x1','x2']}":       `data.target: is a list, but several outputs need`,
		entropy + "data={kind='two-gaussians',dim=2,delta=0.5}": `network.loss: has an output for each class`,
	} {
		_, err := parseWith(strings.Fields(set)...)
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %s", set, err, want)
		}
	}
}

func TestClassesThatAreFittedAsNumbersGetANote(t *testing.T) {
	parseWith := birds(t)
	for target, want := range map[string]bool{"species": true, "bill": false} {
		e, err := parseWith("data.path=numbered.csv", "data.target="+target)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(fmt.Sprint(e.Notes), "which are fitted as numbers") != want {
			t.Errorf("%s has the notes %q", target, e.Notes)
		}
	}
}

func TestTheAdviceOnThreeSpeciesWorksAtOnce(t *testing.T) {
	parseWith := birds(t)
	setting := regexp.MustCompile(`[\w.]+ = ("[^"]*"|\[[^\]]*\]|\{[^}]*\})`)
	for _, c := range []struct{ set, after, until string }{
		{"", "for classes, set", ", or for two"},
		{"network.loss=logistic", "for more, set", ""},
		{"network.loss=cross-entropy", "be equal; set", ", or init"},
		{"network.loss=cross-entropy", "], or", ""},
	} {
		_, err := parseWith(strings.Fields(c.set)...)
		_, advice, _ := strings.Cut(fmt.Sprint(err), c.after)
		if c.until != "" {
			advice, _, _ = strings.Cut(advice, c.until)
		}
		e, again := parseWith(append(strings.Fields(c.set), setting.FindAllString(advice, -1)...)...)
		if err == nil || again != nil || e.Runs[0].Model.Outputs() != 3 {
			t.Errorf("after %v comes %v", err, again)
		}
	}
}
