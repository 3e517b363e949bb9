package table

import (
	"encoding/csv"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const clean = "area,price,age\n1.5,10,-3\n2.25,20.5,4\n1e3,30,0\n"

func replace(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := Table{Target: "price", Features: []string{"area", "age"}, X: []float64{1.5, -3, 2.25, 4, 1000, 0}, Y: []float64{10, 20.5, 30}}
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
		"true minus":          replace("-", "−"),
	} {
		got, err := Parse(name, []byte(text), Columns{Target: " PRICE"})
		if err != nil {
			t.Error(err)
		} else if got.Notes = nil; !reflect.DeepEqual(*got, want) {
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
		{"y,Y\n1,2", Columns{Target: "Y"}, "Y [y] [1] [2]"},
		{"y,400,410\n1,2,3", Columns{}, "y [400 410] [2 3] [1]"},
		{"weight, kg;y\n1,5;2", Columns{}, "y [weight, kg] [1.5] [2]"},
		{"x,\"net\nprice\"\n1,2", Columns{Target: "net price"}, "net price [x] [1] [2]"},
		{"x,prix\u0301\n1,2", Columns{Target: "PRIX\u0301"}, "prix\u0301 [x] [1] [2]"},
		{"set,a,b,y\ny,1,2,3\n\"two\nlines\",4,5,6\n,7,8,9", Columns{Features: []string{"B", "a"}}, "y [b a] [2 1 5 4 8 7] [3 6 9]"},
		{"x,y,part\n1,2,5\" disk\n3,4,\"a \"\"b\"\", c\"\n5,6,7\" disk", Columns{Features: []string{"x"}}, "y [x] [1 3 5] [2 4 6]"},
		{"x,y,note\n1,2,\"open\n3,4,b\n5,6,\"c\"\n", Columns{Features: []string{"x"}}, "y [x] [1 3 5] [2 4 6]"},
		{"x,y\n1,1\n2,2\n3,3\n6,6", Columns{}, "y [x] [1 2 3 6] [1 2 3 6]"},
	} {
		got, err := Parse("test", []byte(c.text), c.want)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if s := fmt.Sprintf("%s %v %v %v", got.Target, got.Features, got.X, got.Y); s != c.got {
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
		{"x,y\n1,2\n3\n", Columns{}, `line 3, column "y": the value is missing`},
		{"x,y\n1,5,2,5\n", Columns{}, "line 2: the row has 4 cells"},
		{"x,y\nm,kg\n1,2\n", Columns{}, "units"},
		{"set,x,y\nI,1,2\n", Columns{}, `choosing the features from "x"`},
		{"x,,y\n1,2,3\n", Columns{}, "line 2, column 2"},
		{"x,y\n1,2\n\"3,4\n5,6\n", Columns{}, "line 3"},
		{"x;y\n1.234,5;2\n", Columns{}, "thousands separators"},
		{"x;y\n1,5;2\n1.234;3\n", Columns{}, `line 3 has "1.234" and line 2 has "1,5"`},
		{"x;y\n950;2\n1.234;3\n", Columns{}, `line 3: "1.234" may hold`},
		{"x,y\n\"1,234\",2\n", Columns{}, `line 2: "1,234" may hold`},
		{"n,x,y\na,1,2\nb,2,3\nc,4,4\nTotal,7,9\n\n", x, "line 5 holds the totals"},
		{"x,x,y\n1,2,3\n", Columns{}, "columns 1 and 2 are both"},
		{"x,y\n1,2\n", Columns{Target: "z"}, `no column is named "z"; the columns are "x", "y"`},
		{"x,y\n1,2\n", Columns{Features: []string{"y"}}, "is the target"},
		{"x,y\n1,2\n", Columns{Features: []string{"x", "X"}}, "chosen twice"},
		{"1,2\n3,4\n", Columns{}, "no header"},
		{"y\n1\n", Columns{}, "at least two columns"},
		{"x,y\n", Columns{}, "no data rows"},
		{" \n", Columns{}, "empty"},
		{"PK\x03\x04\x14\x00\x00", Columns{}, "not a text file"},
		{strings.Repeat("x", maxLineBytes+2*blockBytes), Columns{}, "a line is longer"},
	} {
		if _, err := Parse("test", []byte(c.text), c.columns); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestLimitsAreEnforcedFromTheFirstRows(t *testing.T) {
	start := "x,y\n" + strings.Repeat("1,2\n", 2000)
	for want, c := range map[string]struct{ size, memory int64 }{
		"limit of 8 GiB": {MaxBytes + 1, 1 << 40}, "250000000 fit": {MaxBytes, 1 << 40}, "1.0 GiB of memory": {1 << 28, 1 << 30},
	} {
		if _, err := parse(strings.NewReader(start), c.size, c.memory, Columns{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRowsAndLineNumbersSurviveBlockBoundaries(t *testing.T) {
	const rows = 400_000 // enough to use blocks again
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var text strings.Builder
		text.WriteString("x,note,y" + end)
		for i := range rows {
			fmt.Fprintf(&text, "%d,\"a%sb\",%d%s", i, end, -i, end)
		}
		want := Columns{Features: []string{"x"}}
		got, err := Parse("test", []byte(text.String()), want)
		if err != nil || len(got.Y) != rows {
			t.Fatalf("%q: %v", end, err)
		}
		for i := range rows {
			if got.X[i] != float64(i) || got.Y[i] != float64(-i) {
				t.Fatalf("%q: row %d is %v, %v", end, i, got.X[i], got.Y[i])
			}
		}
		_, err = Parse("test", []byte(text.String()+"1,c,?"), want)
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
			if got, err := Parse("test", []byte(form), Columns{}); err != nil || !slices.Equal(got.X, values) {
				t.Fatalf("%q: got %v, %v", form, got, err)
			}
		}
	})
}

func TestShortDecimalsEqualParseFloat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, cell := range rapid.SliceOfN(rapid.StringMatching(`-?[0-9]{0,9}[.-]?[0-9]{0,9}`), 50, 50).Draw(t, "cells") {
			want, err := strconv.ParseFloat(cell, 64)
			if got, _, ok := shortDecimal(cell); ok && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
				t.Fatalf("%q: got %v, want %v, %v", cell, got, want, err)
			}
		}
	})
}

func TestSplitterReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.SliceOfN(rapid.StringOf(rapid.SampledFrom([]rune("a1 ,\"\n"))), 1, 4)).Draw(t, "rows")
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		s := newSplitter(text.String(), ',')
		for _, want := range rows {
			if got := s.row(nil); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		if s.rest != "" || s.lines != strings.Count(text.String(), "\n") {
			t.Fatalf("left %q after %d lines", s.rest, s.lines)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{clean, "T\r\nx;y\r\n1,5;\"2\"\r\n", ",a,y\n\"p\nq\",1,2\n", "# ,\n", "\xff\xfex\x00"} {
		f.Add(seed, "")
	}
	f.Fuzz(func(t *testing.T, text, target string) {
		got, err := Parse("test", []byte(text), Columns{Target: target})
		if err != nil {
			return
		}
		finite := !slices.ContainsFunc(slices.Concat(got.X, got.Y), func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
		if !finite || len(got.X) == 0 || len(got.X) != len(got.Y)*len(got.Features) {
			t.Errorf("accepted as %v", got)
		}
	})
}
