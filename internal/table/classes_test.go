package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestClassesAreOrderedByValueOrElseByText(t *testing.T) {
	for text, want := range map[string]string{
		"x,y\n1,M\n2,B\n3,M":                 "[B M] [1 0 1]",
		"x,y\n1,10\n2,9\n3,1e1\n4,-2":        "[-2 9 10] [2 1 2 0]",
		"x,y\n1,10\n2,9\n3,none":             "[10 9 none] [0 1 2]",
		"x,y\n1,True\n2,-0\n3,1.0":           "[0 1] [1 0 1]",
		"x,y\n1,true\n2,maybe\n3,007":        "[007 maybe true] [2 1 0]",
		"x,y\n1,25000000\n2,0.50":            "[0.5 25000000] [1 0]",
		"x,y\n1,aa\n2,Aa\n3,AA":              "[AA Aa aa] [2 1 0]",
		"x,y\n1,e\u0301 a\n2,f\n3,é\u00a0 a": "[f é a] [1 0 1]",
		structuredNpy(3, `('x', '|u1'), ('y', '|S2')`, 2, []byte("\x0110\x0109")): "[09 10] [1 0]",
		"0.5,+\n2,-": "[+ -] [0 1]",
		plainNpy("<f8", "(3, 2)", []float64{0, 10, 0, 9, 0, 10}): "[9 10] [1 0 1]",
	} {
		got, err := parse(text, Columns{Classes: true})
		if err != nil || fmt.Sprint(got.Classes, got.Y) != want {
			t.Errorf("%q: got %+v, %v, want %s", text, got, err, want)
		}
	}
}

func TestTestRowsTakeThePlacesOfTheTrainingClasses(t *testing.T) {
	training := Schema{
		Features: []string{"x1"}, Layout: []string{"x1", "y"}, Targets: []string{"y"},
		Classes: []string{"007", "10", "none"},
	}
	const pair = `('x', '<f8', (1,)), (('target', 'y'), '<f8')`
	for text, want := range map[string]string{
		"x1,y\n1,none\n2,7.0":                              "[2 0]",
		plainNpy("<f8", "(2, 2)", []float64{0, 10, 0, 7}):  "[1 0]",
		structuredNpy(3, pair, 2, []float64{0, 10, 0, 10}): "[1 1]",
		plainNpy("<f8", "(2, 2)", []float64{0, 10, 0, 8}):  `row 1 (counted from 0), column "y": "8" is not among`,
		structuredNpy(3, pair, 2, []float64{0, 10, 0, 8}):  `row 1 (counted from 0), column "y": "8" is not among`,
	} {
		rows, err := parse(text, training.Like())
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(rows.Y)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestClassesThatCannotBeMeantAreRefused(t *testing.T) {
	column := func(format string) (rows string) {
		for i := range MaxClasses {
			rows += fmt.Sprintf("1,"+format+"\n", i+1)
		}
		return rows
	}
	many := "x,y\n" + column("c%d")
	oneIsRare := "x,y\n" + column("%d00") + strings.TrimPrefix(column("%d00"), "1,100\n")
	for _, text := range []string{many, "x,y\n" + column("%d"), oneIsRare} {
		if got, err := parse(text, Columns{Classes: true}); err != nil || len(got.Classes) != MaxClasses {
			t.Errorf("the most classes give %v", err)
		}
	}
	for text, want := range map[string]string{
		many + "1,more":                     "over 256 classes",
		"x,y\n1,Gentoo\n2,Adelie\n3,gentoo": `"Gentoo" and "gentoo" are spelled almost alike`,
		"x,y\n1,yes\n2,no\n3,No":            `"No" and "no" are spelled almost alike`,
		"x,y\n1,1.1\n2,1.10\n3,2a":          `"1.1" and "1.10" are spelled almost alike`,
		structuredNpy(3, `('x', '|u1'), ('y', '|S2')`, 3, []byte("\x0101\x0102\x011\x00")): `"01" and "1" are`,

		"x,y\n1,Gentoo\n2,Gentoo.":                    "almost alike",
		"x,y\n1,Gentoo\n2,Ｇentoo":                     "almost alike",
		"x,y\n" + column("%d.5"):                      "256 numbers from 1.5 to 256.5",
		"x,y\n" + column("%d00"):                      "256 numbers from 100 to 25600",
		"x,y\n1,9007199254740992\n2,9007199254740993": "too long a number",
	} {
		if _, err := parse(text, Columns{Classes: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLettersOfBothCasesGetANote(t *testing.T) {
	got, err := parse("x,y\n1,M\n2,F\n3,f", Columns{Classes: true})
	if err != nil || fmt.Sprint(got.Notes) != `["F" and "f" are read as two classes.]` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSeveralTargetsStandInTheOrderAskedFor(t *testing.T) {
	const want = "[2 5] [3 1 6 4]"
	values := []float64{1, 2, 3, 4, 5, 6}
	for _, text := range []string{
		"x1,x2,y\n1,2,3\n4,5,6", "Title\nX1;x2;Y\n1,0;2;3\n\n4;5;6", plainNpy("<f8", "(2, 3)", values),
		structuredNpy(3, `('x', '<f8', (2,)), ('y', '<f8')`, 2, values),
		structuredNpy(3, `(('target 1', 'x1'), '<f8'), ('x2', '<f8'), (('target 2', 'y'), '<f8')`, 2, values),
	} {
		got, err := parse(text, Columns{Targets: []string{"y", "x1"}})
		if err != nil || fmt.Sprint(got.X, got.Y) != want || got.Rows() != 2 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestAClassIsWrittenAsANumberOrStaysText(t *testing.T) {
	var out strings.Builder
	err := Write(&out, []string{"a", "b", "c"}, [][]any{{Class("-1"), Class("=1+1"), Class(`"p", q`)}})
	if want := "a,b,c\n-1,'=1+1,\"\"\"p\"\", q\"\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
