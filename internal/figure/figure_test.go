package figure

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
	"pgregory.net/rapid"
)

// texts parses an SVG strictly and returns the text in it.
func texts(t rapid.TB, svg []byte) []string {
	var found []string
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			found = append(found, string(text))
		}
	}
}

func TestNumber(t *testing.T) {
	for x, want := range map[float64]string{
		0: "0", 16384: "16384", 0.012345: "0.0123", -2.5: "−2.5", 1234.5: "1230", 1e-6: "10⁻⁶",
		-1.2345e-5: "−1.23×10⁻⁵",
		9.9996e-5:  "10⁻⁴", 2e10: "2×10¹⁰", math.Inf(1): "–", math.NaN(): "–",
	} {
		if got := Number(x); got != want {
			t.Errorf("Number(%v) = %q, want %q", x, got, want)
		}
	}
}

func TestTicks(t *testing.T) {
	for want, ticks := range map[string][]plot.Tick{
		"−0.4 −0.2 0.0 0.2 0.4":           linearTicks(-0.5, 0.5),
		"0 10⁻⁶ 2×10⁻⁶ 3×10⁻⁶ 4×10⁻⁶":     linearTicks(0, 4.1e-6),
		"1.00005 1.00010 1.00015 1.00020": linearTicks(1.00002, 1.00023),
		"10⁻² 10⁻¹ 10⁰ 10¹":               logTicks(0.005, 30),
		"5 10 20 50":                      logTicks(4, 60),
		"10⁻¹⁵ 10⁻¹² 10⁻⁹ 10⁻⁶ 10⁻³ 10⁰":  logTicks(1e-17, 2),
	} {
		var texts []string
		for _, tick := range slices.DeleteFunc(ticks, plot.Tick.IsMinor) {
			texts = append(texts, tick.Label)
		}
		if got := strings.Join(texts, " "); got != want {
			t.Errorf("ticks %q, want %q", got, want)
		}
	}
}

func TestTheFontHasOurSymbols(t *testing.T) {
	face := typesetter().Cache().Lookup(typeface, 10)
	for _, r := range "‖∇εγλτσΔρΨŷ√∞≈≤∝×−±½¼⁻⁰⁴⁹₁₂ₜ…" {
		if glyph, _ := face.Face.GlyphIndex(&sfnt.Buffer{}, r); glyph == 0 {
			t.Errorf("no glyph for %c", r)
		}
	}
}

func TestPDFTextIsAsWideAsItWasMeasured(t *testing.T) {
	const words = "‖w‖ AV ε 10⁻⁵ H"
	face, record := typesetter().Cache().Lookup(typeface, 10), &recorder.Canvas{}
	(&pdfCanvas{Canvas: record}).FillString(face, vg.Point{}, words)
	var right, top vg.Length
	for _, part := range record.Actions[0].(*recorder.Fill).Path {
		right, top = max(right, part.Pos.X), max(top, part.Pos.Y)
	}
	if want := face.Width(words); right > want || right < want-1.2 || top < 7 || top > 8 {
		t.Errorf("the outlines reach to (%v, %v); the text is %v wide", right, top, want)
	}
}

func TestTextStaysText(t *testing.T) {
	const name = `</text><b a="1">&amp; $x^2$ 重`
	f := Figure{Title: name, X: Axis{Title: name + "\x00\n"}, Y: Axis{Title: strings.Repeat("long ", 1e5)}}
	f.Add(Line{Legend: name})
	found := strings.Join(texts(t, f.SVG()), "|")
	if strings.Count(found, name) != 3 || !strings.Contains(found, "…") || len(found) > 1000 {
		t.Errorf("the SVG's text is %q", found)
	}
}

func TestAnyNumbersCanBeDrawn(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-2, 2),
		rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1), 5e-324, -1e299}))
	garbage := regexp.MustCompile(`NaN|Inf`)
	rapid.Check(t, func(t *rapid.T) {
		list := func() []float64 { return rapid.SliceOfN(number, 0, 4).Draw(t, "list") }
		axis := func() Axis {
			log, zero := rapid.Bool().Draw(t, "log"), rapid.Bool().Draw(t, "zero")
			return Axis{Log: log, Zero: zero, Min: number.Draw(t, "min"), Max: number.Draw(t, "max")}
		}
		x, y, z := list(), list(), list()
		f := Figure{X: axis(), Y: axis(), Plane: rapid.Bool().Draw(t, "plane"), Layers: []Layer{
			Line{X: x, Y: y, Marks: true}, Points{X: x, Y: y, Low: z, High: y}, Band{X: x, Low: y, High: z},
			Bars{Edges: x, Heights: y},
			Contours{X: x, Y: y, Z: z, Levels: y}, Slope{Slope: number.Draw(t, "slope"), X: 1, Y: 1},
			Level{Y: number.Draw(t, "level")},
		}}
		svg := f.SVG()
		texts(t, svg)
		pdf, pdfErr := f.PDF()
		numbers, csvErr := f.CSV()
		err := errors.Join(pdfErr, csvErr)
		if err != nil || !bytes.HasPrefix(pdf, []byte("%PDF")) || garbage.Match(svg) || garbage.Match(numbers) {
			t.Fatalf("error %v, or garbage in %s or %s", err, svg, numbers)
		}
	})
}

func TestThinningKeepsSpikes(t *testing.T) {
	line := make([]vg.Point, 100_000)
	for i := range line {
		line[i].X = vg.Length(i) * 0.003
	}
	line[12_345].Y, line[67_890].Y = 50, -50
	kept := thin(line)
	if len(kept) > 1100 || !slices.Contains(kept, line[12_345]) || !slices.Contains(kept, line[67_890]) ||
		kept[len(kept)-1] != line[len(line)-1] {
		t.Errorf("%d points are kept, or a spike or the end is lost", len(kept))
	}
}

func TestContoursOfAParaboloidAreCircles(t *testing.T) {
	c := Contours{Levels: []float64{0.49}}
	for i := range 41 {
		c.X = append(c.X, float64(i)/20-1)
	}
	c.Y = c.X
	for at := range 41 * 41 {
		c.Z = append(c.Z, c.X[at%41]*c.X[at%41]+c.Y[at/41]*c.Y[at/41])
	}
	p, record := plot.New(), &recorder.Canvas{}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -1, 1, -1, 1
	c.paint(surface{Canvas: draw.NewCanvas(record, 2, 2), plot: p})
	length, path := 0.0, record.Actions[len(record.Actions)-1].(*recorder.Stroke).Path
	for ends := range slices.Chunk(path, 2) {
		length += math.Hypot(float64(ends[1].Pos.X-ends[0].Pos.X), float64(ends[1].Pos.Y-ends[0].Pos.Y))
	}
	if math.Abs(length-2*math.Pi*0.7) > 0.01 {
		t.Errorf("the contour is %v long", length)
	}
}

func TestWriteSavesNamedFigures(t *testing.T) {
	dir := t.TempDir()
	slider := Slider{Frames: []Figure{{}, {Name: "two"}}}
	page := Page{Sections: []Section{{Figures: []Figure{{Name: "one"}}, Sliders: []Slider{slider}}}}
	if err := page.Write(dir); err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(filepath.Join(dir, FilesPath)); err != nil || len(files) != 6 {
		t.Errorf("the files are %v, error %v", files, err)
	}
	if err := os.WriteFile(filepath.Join(dir, FilesPath, "users-own.svg"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	page.Sections[0].Sliders = nil
	err := page.Write(dir)
	if files, _ := fs.Glob(os.DirFS(filepath.Join(dir, FilesPath)), "*"); err != nil ||
		strings.Join(files, " ") != "one.csv one.pdf one.svg users-own.svg" {
		t.Errorf("after redrawing, the files are %v, error %v", files, err)
	}
	page.Sections[0].Figures[0].Name = "../one"
	if page.Write(dir) == nil {
		t.Error("a figure was written outside its folder")
	}
}

func TestCSVHoldsTheNumbersThatAreDrawn(t *testing.T) {
	f := Figure{Layers: []Layer{
		Line{Legend: "only a key"},
		Line{Legend: "=A1", X: []float64{1, 2}, Y: []float64{1.0 / 3, math.NaN()}},
		Band{Series: "its band", X: []float64{1}, Low: []float64{-1}, High: []float64{2}},
		Bars{Legend: "bars", Edges: []float64{0, 0.5}, Heights: []float64{2}},
		Level{Y: 7},
	}}
	const want = "series,x,x_end,y,low,high\n'=A1,1,,0.3333333333333333,,\n'=A1,2,,,,\n" +
		"its band,1,,,-1,2\nbars,0,0.5,2,,\nlayer 5,,,7,,\n"
	if got, err := f.CSV(); err != nil || string(got) != want {
		t.Errorf("error %v, and the file is\n%s", err, got)
	}
}

// lastLine is where the figure's last line lands on the page.
func lastLine(f Figure) (path vg.Path) {
	record := &recorder.Canvas{}
	f.draw(record)
	for _, action := range record.Actions {
		if stroke, ok := action.(*recorder.Stroke); ok {
			path = stroke.Path
		}
	}
	return path
}

func TestALogAxisCanShowZero(t *testing.T) {
	line := Line{X: []float64{0, 0.01, 1, 100}, Y: []float64{4, 3, 2, 1}}
	path := lastLine(Figure{X: Axis{Log: true, Zero: true}, Layers: []Layer{line}})
	if len(path) != 4 {
		t.Fatalf("%d points are drawn", len(path))
	}
	first, second, third := path[1].Pos.X-path[0].Pos.X, path[2].Pos.X-path[1].Pos.X, path[3].Pos.X-path[2].Pos.X
	if first < 20 || math.Abs(float64(second-third)) > 1e-9 {
		t.Errorf("the segments are %v, %v and %v wide", first, second, third)
	}
}

func TestAPlaneKeepsItsAngles(t *testing.T) {
	for _, slope := range []float64{0.1, 1, 5} {
		path := lastLine(Figure{Plane: true, Layers: []Layer{Line{X: []float64{1, 2}, Y: []float64{slope, 2 * slope}}}})
		step := path[1].Pos.Sub(path[0].Pos)
		if got := float64(step.Y / step.X); math.Abs(got/slope-1) > 0.04 {
			t.Errorf("a slope of %v is drawn as %v", slope, got)
		}
	}
}

func TestTheLegendListsOnlyWhatIsDrawn(t *testing.T) {
	x := []float64{1, 2}
	f := Figure{Y: Axis{Log: true, Min: 1, Max: 100}}
	f.Add(
		Line{Legend: "shown line", X: x, Y: []float64{2, 50}},
		Line{Legend: "shown style"},
		Band{Legend: "shown band", X: x, Low: []float64{2, 2}, High: []float64{3, 3}},
		Crosses{Legend: "shown cross", X: x},
		Line{Legend: "hidden below the axis", X: x, Y: []float64{0.1, 0.2}, Marks: true},
		Points{Legend: "hidden on a log axis", X: x, Y: []float64{0, -1}},
		Band{Legend: "hidden by its thinness", X: x, Low: []float64{2, 2}, High: []float64{2.001, 2.001}},
		Level{Legend: "hidden above the axis", Y: 1000},
	)
	if svg := string(f.SVG()); strings.Count(svg, "shown") != 4 || strings.Contains(svg, "hidden") {
		t.Errorf("the figure is %s", svg)
	}
}

func TestATableInATerminal(t *testing.T) {
	table := Table{
		Title: "Title:", Caption: " Caption.", Header: []string{"ε", "y", "Note"},
		Rows: [][]string{{"10⁻⁴", "a\tb\n\x1b", ""}, {"1", "", "best"}},
	}
	const want = "Title:\n\nε     y      Note\n10⁻⁴  a b\n1            best\n\nCaption.\n"
	if got := strings.Join(table.Lines(), "\n"); got != want {
		t.Errorf("the table is\n%s", got)
	}
}

func TestAWideTableIsSetInBlocks(t *testing.T) {
	wide := strings.Repeat("⁴", 45)
	table := Table{
		Title: "Title:", Header: []string{"N", "a", "b", "c", "d"}, Labels: 1,
		Rows: [][]string{{"8", wide, wide, wide, "4"}},
	}
	got := regexp.MustCompile(" +").ReplaceAllString(strings.Join(table.Lines(), "\n"), " ")
	if want := "Title:\n\nN a b\n8 w w\n\nN c d\n8 w 4\n"; strings.ReplaceAll(got, wide, "w") != want {
		t.Errorf("the table is\n%s", got)
	}
}

func TestAnAttachedColumnStaysInTheBlockOfTheOneBefore(t *testing.T) {
	wide := strings.Repeat("⁴", 45)
	table := Table{
		Header: []string{"N", "a", "b", "its", "c"}, Labels: 1, Attached: []int{3},
		Rows: [][]string{{"8", wide, wide, wide, "4"}},
	}
	got := regexp.MustCompile(" +").ReplaceAllString(strings.Join(table.Lines(), "\n"), " ")
	if want := "\nN a\n8 w\n\nN b its c\n8 w w 4\n"; strings.ReplaceAll(got, wide, "w") != want {
		t.Errorf("the table is\n%s", got)
	}
}
