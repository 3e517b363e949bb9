package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const clean = "area,price,age\n1.5,10,-3\n2.25,20.5,4\n1e3,30,0\n"

func replace(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func parse(text string, want Columns) (*Table, error) { return File{"test", []byte(text)}.Table(want) }

func gzipped(text string) string {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return file.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String(replace(",", "\t", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := Table{Targets: []string{"price"}, Features: []string{"area", "age"},
		X: []float64{1.5, -3, 2.25, 4, 1000, 0},
		Y: []float64{10, 20.5, 30}}
	for name, text := range map[string]string{
		"clean":               clean,
		"semicolons":          replace(",", ";"),
		"decimal commas":      replace(",", ";", ".", ","),
		"tabs":                replace(",", "\t"),
		"tabs, commas":        replace(",", "\t", ".", ","),
		"bars":                replace(",", "|"),
		"quoted commas":       "area,price,age\n\"1,5\",10,-3\n\"2,25\",\"20,5\",4\n1e3,30,0\n",
		"byte-order mark":     "\uFEFF" + clean,
		"UTF-16":              utf16,
		"CRLF":                replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"no last line end":    strings.TrimSpace(clean),
		"empty rows":          "\n" + replace("\n", "\n\n  \n,,\n"),
		"spaces":              replace(",", " ,\u00a0 ", "\n", " \n "),
		"quotes":              `"` + strings.TrimSuffix(replace(",", `", "`, "\n", "\"\n\""), `"`),
		"spaces round quotes": `"` + strings.TrimSuffix(replace(",", `" , "`, "\n", "\" \n\""), `"`),
		"trailing separator":  replace("\n", ",\n"),
		"offset table":        "," + replace("\n", "\n,"),
		"title":               "House prices\n\n" + clean,
		"title with target":   "Price, by area, 2024\n" + clean,
		"title with quotes":   "The \"big\" 5\" survey\n" + clean,
		"title opens a quote": "\"Homes\" survey\n" + clean,
		"padded title":        "price,,\nRows,3,\n,,\n" + clean,
		"title, semicolons":   "Sales, price, 2024\n" + replace(",", ";", ".", ","),
		"separator line":      "sep=;\n" + replace(",", ";"),
		"NumPy's header":      "# " + clean,
		"pandas' index":       ",area,price,age\n0,1.5,10,-3\n1,2.25,20.5,4\n2,1e3,30,0\n",
		"late true minus":     strings.Repeat("A long preamble\n", 100) + replace("-", "−"),
		"very late minus":     replace("-", strings.Repeat(" ", chunkBytes)+"−"),
		"title with a comma":  "Homes, by area, this year\n" + clean,
		"title with years":    "Homes, 2023, 2024\n" + clean,
		"group names":         "Size,,Time\n" + clean,
		"bare #":              "#" + clean,
		"spaces alone":        replace(",", "   "),
		"savetxt":             "# Homes sold this year\n# " + replace(",", " "),
		"gzip":                gzipped(clean),
		"R's row names":       "rownames,area,price,age\n1,1.5,10,-3\n2,2.25,20.5,4\n3,1e3,30,0\n",
		"pandas' index twice": ",Unnamed: 0,area,price,age\n0,0,1.5,10,-3\n1,1,2.25,20.5,4\n2,2,1e3,30,0\n",
		"R's short header":    "area,price,age\n1,1.5,10,-3\n2,2.25,20.5,4\n3,1e3,30,0\n",
		"write.table":         `"area" "price" "age"` + "\n\"a b\" 1.5 10 -3\n\"7\" 2.25 20.5 4\n\"c\" 1e3 30 0\n",
		"true minus":          replace("-", "−"),
	} {
		got, err := parse(text, Columns{Targets: []string{" PRICE"}})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		got.Notes, got.Layout = nil, nil
		if !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %v", name, *got)
		}
	}
}

func TestChoosingColumns(t *testing.T) {
	for _, c := range []struct {
		text string
		want Columns
		got  string
	}{
		{clean, Columns{}, "age [area price] [1.5 10 2.25 20.5 1000 30] [-3 4 0]"},
		{"Homes\nRows,1\na,b,c\n1,2,3", Columns{}, "c [a b] [1 2] [3]"},
		{"Y,x\n1,2", Columns{}, "Y [x] [2] [1]"},
		{"y,Y\n1,2", Columns{Targets: []string{"Y"}}, "Y [y] [1] [2]"},
		{"0,1,target\n1,2,3", Columns{}, "target [0 1] [1 2] [3]"},
		{"2024-01,%\n1,2", Columns{}, "% [2024-01] [1] [2]"},
		{"x,GRÖSSE\n1,2", Columns{Targets: []string{"Größe"}}, "GRÖSSE [x] [1] [2]"},
		{"#y,a,b\n1,2,3", Columns{}, "y [a b] [2 3] [1]"},
		{"# y, a, b\n1.0 2.0 3.0", Columns{}, "y [a b] [2 3] [1]"},
		{"# y a b\n1,2,3", Columns{}, "y [a b] [2 3] [1]"},
		{"#,a,b\n1,2,3", Columns{}, "b [a] [2] [3]"},
		{"Prices, Berlin\na,b\n1,2", Columns{}, "b [a] [1] [2]"},
		{"Source,lab\nRows,1\n\na,b\n1,2", Columns{}, "b [a] [1] [2]"},
		{"a,g,p\n50,N,100\n60,Y,130", Columns{Features: []string{"a"}}, "p [a] [50 60] [100 130]"},
		{"a,y\nTrue,FALSE\nfalse,TRUE", Columns{}, "y [a] [1 0] [0 1]"},
		{"Fl\xe4che;Miete\n50,5;400", Columns{Features: []string{"Fläche"}}, "Miete [Fläche] [50.5] [400]"},
		{"1.0e+00 2.0e+00 3.0e+00\n4.0e+00 5.0e+00 6.0e+00", Columns{}, "y [x1 x2] [1 2 4 5] [3 6]"},
		{"# flats\n50,2,100\n80,3,165", Columns{Targets: []string{"x2"}}, "x2 [x1 y] [50 100 80 165] [2 3]"},
		{"0,1,2\n4,5,7", Columns{Header: new(true)}, "2 [0 1] [4 5] [7]"},
		{"0,1,2\n4,5,7", Columns{Header: new(false)}, "y [x1 x2] [0 1 4 5] [2 7]"},
		{"x\ty\n1\t1.100\n2\t1.450", Columns{}, "y [x] [1 2] [1.1 1.45]"},
		{"x,y,note\n1,2,\n3,4,\n5,7,new", Columns{Features: []string{"x"}}, "y [x] [1 3 5] [2 4 7]"},
		{"y,400,410\n1,2,3", Columns{}, "y [400 410] [2 3] [1]"},
		{"weight, kg;y\n1,5;2", Columns{}, "y [weight, kg] [1.5] [2]"},
		{"x,\"net\nprice\"\n1,2", Columns{Targets: []string{"net price"}}, "net price [x] [1] [2]"},
		{"x,prix\u0301\n1,2", Columns{Targets: []string{"PRIX\u0301"}}, "prix\u0301 [x] [1] [2]"},
		{"set,a,b,y\ny,1,2,3\n\"two\nlines\",4,5,6\n,7,8,9", Columns{Features: []string{"B", "a"}},
			"y [b a] [2 1 5 4 8 7] [3 6 9]"},
		{"x,y,part\n1,2,5\" disk\n3,4,\"a \"\"b\"\", c\"\n5,6,7\" disk", Columns{Features: []string{"x"}},
			"y [x] [1 3 5] [2 4 6]"},
		{"x,y,note\n1,2,\"open\n3,4,b\n5,6,\"c\"\n", Columns{Features: []string{"x"}}, "y [x] [1 3 5] [2 4 6]"},
		{"u,v,y\n-1,-1,1\n1,-1,3\n-1,1,7\n1,1,9\n0,0,5", Columns{}, "y [u v] [-1 -1 1 -1 -1 1 1 1 0 0] [1 3 7 9 5]"},
		{"n,x,y\na,1,1\nb,2,2\nTotal,9,3", Columns{Features: []string{"x"}}, "y [x] [1 2 9] [1 2 3]"},
		{"label,p,q\n1,2,0\n0,4,0", Columns{Targets: []string{"q"}}, "q [label p] [1 2 0 4] [0 0]"},
		{"class,p,q\n1,2,3", Columns{Features: []string{"class"}}, "q [class] [1] [3]"},
		{"2,5,malignant,benign\n1.5,2,3,4,5,0", Columns{}, "y [x1 x2 x3 x4 x5] [1.5 2 3 4 5] [0]"},
		{"400.5,450.5,kind\n1.5,2,M\n3,4,B", Columns{Targets: []string{"kind"}, Classes: true},
			"kind [400.5 450.5] [1.5 2 3 4] [1 0]"},
		{"1.5,2,y\n3,4,n", Columns{Targets: []string{"y"}, Classes: true}, "y [x1 x2] [1.5 2 3 4] [1 0]"},
		{"P,Q,R\n1,2,3\n4,5,6\na,b,c\n7,8,9", Columns{Targets: []string{"c"}, Header: new(true)}, "c [a b] [7 8] [9]"},
		{"Homes\n1.5,2,3", Columns{}, "y [x1 x2] [1.5 2] [3]"},
		{"Homes,Berlin,March\na,b,c\n1,2,3", Columns{Targets: []string{"c"}}, "c [a b] [1 2] [3]"},
		{"c,Berlin,March\na,b,c\n1,2,3", Columns{Targets: []string{"c"}}, "c [a b] [1 2] [3]"},
		{"2024,1,5\na,b,c\n1,2,3", Columns{Targets: []string{"c"}}, "c [a b] [1 2] [3]"},
		{"x,y\n1,1\n2,2\n3,3\n6,6", Columns{}, "y [x] [1 2 3 6] [1 2 3 6]"},
	} {
		got, err := parse(c.text, c.want)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if s := fmt.Sprintf("%s %v %v %v", got.Targets[0], got.Features, got.X, got.Y); s != c.got {
			t.Errorf("%q: got %s, want %s", c.text, s, c.got)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	x := Columns{Features: []string{"x"}}
	for _, c := range []struct {
		text    string
		columns Columns
		want    string
	}{
		{"x,y\n1,2\n\n,3\n", Columns{}, `line 4, column "x": the value is missing`},
		{"Title\r\n\r\nx,y\r\n1,NA\r\n2,3\r\n", Columns{}, `line 4, column "y": "NA" is not a number`},
		{"a,b\nNA,NA\n2,3\n", Columns{}, `line 2, column "a"`},
		{"x\ty\tz\n\"1\"\t\t3\n", Columns{}, `line 2, column "y": the value is missing`},
		{"x,y\n1,NaN\n", Columns{}, "not a finite number"},
		{"x,y\n1,1e999\n", Columns{}, "not a finite number"},
		{"x,y\n1,2024_01\n", Columns{}, "not a number"},
		{"x,y\n1,2\n3\n", Columns{}, "line 3: the row has 1 cell, but the table has 2 columns"},
		{"x,y\n1,5,2,5\n", Columns{}, "line 2: the row has 4 cells"},
		{"x,y\nm,kg\n1,2\n", Columns{}, `"m" is not a number (the line starts with "m,kg")`},
		{"set,x,y\nI,1,2\n", Columns{}, `choosing the features from "x"`},
		{"x,,y\n1,2,3\n", Columns{}, "line 2, column 2"},
		{"x,y\n1,2\n\"3,4\n5,6\n", Columns{}, "line 3"},
		{"x;y\n1.234,5;2\n", Columns{}, "thousands separators"},
		{"x;y\n1,5;2\n1.234;3\n", Columns{}, `line 3 has "1.234" and line 2 has "1,5"`},
		{"x;y\n950;2\n1.234;3\n", Columns{}, `line 3: "1.234" may hold`},
		{"x,y\n\"1,234\",2\n", Columns{}, `line 2: "1,234" may hold`},
		{"n,x,y\na,1,2\nb,2,3\nc,4,4\nTotal,7,9\n\n", x, "line 5 holds the totals"},
		{"x,x,y\n1,2,3\n", Columns{}, "columns 1 and 2 are both"},
		{"x,y\n1,2\n", Columns{Targets: []string{"z"}}, `no column is named "z"; the columns are "x", "y"`},
		{"x,y\n1,2\n", Columns{Features: []string{"y"}}, "is the target"},
		{"x,y\n1,2\n", Columns{Features: []string{"x", "X"}}, "chosen twice"},
		{"0,1,2\n3,4,9\n", Columns{}, "line 1 might be names or data"},
		{"400,410,425\n0.3,0.4,0.9\n", Columns{}, "--no-header"},
		{"town,2019,2020\nAyr,4,9\n", Columns{}, "might be names"},
		{"1.5,2x,2\n3,4,9\n", Columns{}, `line 1, column "x2": "2x"`},
		{"1.5,NA,2\n3,4,9\n", Columns{}, `line 1, column "x2": "NA"`},
		{"a,b,c\n1,2\n3,4\n", Columns{}, "line 2: the row has 2 cells"},
		{"area,rooms,price\n50,2,100\n80,3,165\n90,4,190\n", Columns{Targets: []string{"3"}}, `no column is named "3"`},
		{"area,garage,price\n50,N,100\n60,Y,130\n", Columns{}, `line 2, column "garage": "N"`},
		{"garage,price\nN,100\nY,130\n", Columns{}, `line 2, column "garage": "N"`},
		{"x\ty\n50\t950\n60\t1.100\n80\t1.450\n", Columns{}, `line 3: "1.100" may hold`},
		{"label,p,q\n1,2,3\n0,4,5\n", Columns{}, `either "label" or "q" may be meant`},
		{"x,y,Class\n1,2,3\n0,4,5\n", x, `either "Class" or "y" may be meant`},
		{"digit,p,q\n1,2,0\n0,4,0\n", Columns{}, `the default target, "q", is the same in every row`},
		{"400.5,450.5,label\n1.5,2,M\n3,4,B", Columns{Classes: true}, "might be names"},
		{"@relation r\n@attribute k {M,B}\n@data\n1.5,2,M\n2,3,B\n", Columns{}, `starts with "@data")`},
		{"1 1:0.5 2:0.3\n-1 1:0.2 3:1\n", Columns{}, `is not a number (the line starts with "1 1:0.5 2:0.3")`},
		{"a,y\n1,2\nNA,NA\n3,1\n", Columns{}, `"NA" is not a number (the line starts with "NA,NA")`},
		{"x,y\n1,M\n2,B\n", Columns{}, "the target holds text"},
		{"x,y\n1,M\n2,NA\n3,B\n", Columns{Classes: true}, `line 3, column "y": "NA" marks a missing value`},
		{"x,y\n1,M\n2,\n3,B\n", Columns{Classes: true}, `line 3, column "y"`},
		{"400,410,y\n1,5,2,5,3,5\n", Columns{}, "line 1: the row has 3 cells"},
		{"1.5,2\n3.5,4,5,6,7\n3.5,4,5,6,8\n", Columns{}, "line 1: the row has 2 cells"},
		{gzipped(clean)[:30], Columns{}, "cut short"},
		{"y\n1\n", Columns{}, "at least two columns"},
		{"x,y\n", Columns{}, "no data rows"},
		{" \n", Columns{}, "empty"},
		{"PK\x03\x04\x14\x00\x00", Columns{}, "not a text file"},
		{strings.Repeat("x", maxLineBytes+2*chunkBytes), Columns{}, "a line is longer"},
	} {
		if _, err := parse(c.text, c.columns); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestATableTooLargeIsRefusedBeforeItIsParsed(t *testing.T) {
	text := strings.NewReader("x,y\n" + strings.Repeat("1,2\n", 2000) + "?,?\n")
	for want, c := range map[string]struct{ size, memory int64 }{
		"limit of 8 GiB": {MaxBytes + 1, 1 << 40},
		"1000 fit":       {text.Size(), 60_000},
	} {
		s := &source{file: io.NewSectionReader(text, 0, c.size), memory: c.memory}
		s.Reader, _ = gunzip(io.NewSectionReader(text, 0, text.Size()))
		if _, err := s.table(Columns{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRowsAndLineNumbersSurviveChunkBoundaries(t *testing.T) {
	const rows = 400_000 // enough to use chunks again
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var text strings.Builder
		text.WriteString("x,note,y" + end)
		for i := range rows {
			fmt.Fprintf(&text, "%d,\"a%sb\",%d%s", i, end, -i, end)
		}
		want := Columns{Features: []string{"x"}}
		got, err := parse(text.String(), want)
		if err != nil || len(got.Y) != rows {
			t.Fatalf("%q: %v", end, err)
		}
		for i := range rows {
			if got.X[i] != float64(i) || got.Y[i] != float64(-i) {
				t.Fatalf("%q: row %d is %v, %v", end, i, got.X[i], got.Y[i])
			}
		}
		_, err = parse(text.String()+"1,c,?", want)
		if line := fmt.Sprintf("line %d,", 2*rows+2); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%q: got %v, want %s", end, err, line)
		}
	}
}

func TestWhatIsWrittenReadsBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), 1, 20).Draw(t, "values")
		var rows [][]any
		for _, v := range values {
			rows = append(rows, []any{v, 0.5})
		}
		var text strings.Builder
		if err := Write(&text, []string{"x", "y"}, rows); err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{text.String(), strings.NewReplacer(",", ";", ".", ",").Replace(text.String())} {
			if got, err := parse(form, Columns{Targets: []string{"y"}}); err != nil || !slices.Equal(got.X, values) {
				t.Fatalf("%q: got %v, %v", form, got, err)
			}
		}
	})
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	var text strings.Builder
	err := Write(&text, []string{"=a", "b"}, [][]any{{"@x", -1.5}, {math.NaN(), "-y, z"}, {7}})
	if want := "'=a,b\n'@x,-1.5\n,\"'-y, z\"\n7,\n"; err != nil || text.String() != want {
		t.Errorf("got %q, %v", &text, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, "T\r\nx;y\r\n1,5;\"2\"\r\n", ",a,y\n\"p\nq\",1,2\n", "# ,\n",
		"\xff\xfex\x00"} {
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, text, target string) {
		var want Columns
		if target != "" {
			want.Targets = []string{target}
		}
		got, err := parse(text, want)
		if err != nil {
			return
		}
		finite := !slices.ContainsFunc(slices.Concat(got.X, got.Y),
			func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
		if !finite || len(got.X) == 0 || len(got.X) != len(got.Y)*len(got.Features) {
			t.Errorf("accepted as %v", got)
		}
	})
}
