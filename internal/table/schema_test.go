package table

import (
	"fmt"
	"strings"
	"testing"
)

// trainedOn returns the schema of a table with the given header.
func trainedOn(t *testing.T, header string, want Columns) Schema {
	t.Helper()
	want.Header = new(true)
	got, err := parse(header+"\n"+strings.Repeat("1.5,", strings.Count(header, ","))+"1", want)
	if err != nil {
		t.Fatal(err)
	}
	return Schema{Features: got.Features, Layout: got.Layout, Targets: got.Targets, Header: want.Header}
}

func TestNewRowsTakeTheTrainingLayout(t *testing.T) {
	const two = "[0.5 2.5 0.2 1.8]"
	first := trainedOn(t, "label,p,q", Columns{Targets: []string{"label"}})
	wide := trainedOn(t, "id,p,q,y", Columns{Features: []string{"p", "q"}})
	spectrum, counted := trainedOn(t, "400.5,450.5,y", Columns{}), trainedOn(t, "0,1,y", Columns{})
	single := trainedOn(t, "p,y", Columns{})
	swapped := trainedOn(t, "p,q,y", Columns{Features: []string{"q", "p"}})
	for _, c := range []struct {
		schema     Schema
		text, want string
	}{
		{first, "label,p,q\n1,0.5,2.5\n0,0.2,1.8\n", two},
		{first, "1,0.5,2.5\n0,0.2,1.8\n", two},
		{first, "M,0.5,2.5\n,0.2,1.8\n", two},
		{first, plainNpy("<f8", "(2, 3)", []float64{1, 0.5, 2.5, 0, 0.2, 1.8}), two},
		{first, "0.5,2.5\n\n0.2,1.8\n\n", two},
		{first, "Homes,March\nq,p\n2.5,0.5\n1.8,0.2\n", two},
		{first, "1,2,3\n0,4,5\n", "[2 3 4 5]"},
		{first, "0,1\n0.5,2.5\n", "line 1 might be names or data: begin with"},
		{first, "1,0.5,2.5,7\n", "add a header"},
		{wide, "7,0.5,2.5,1\n8,0.2,1.8,0\n", two},
		{wide, "#7,0.5,2.5,1\n8,0.2,1.8,0\n", two},
		{spectrum, "# 400.5,450.5\n0.5,2.5\n0.2,1.8\n", two},
		{spectrum, "# 450.5,400.5\n2.5,0.5\n", "might be names"},
		{wide, "7,0.5,2.5\n", "add a header"},
		{swapped, "2.5,0.5,1\n1.8,0.2,0\n", two},
		{swapped, "p,q\n2.5,0.5\n1.8,0.2\n", two},
		{swapped, "2.5,0.5\n1.8,0.2\n", "might follow data.features"},
		{Schema{Features: first.Features}, "1,0.5,2.5\n", "add a header"},
		{Schema{Features: []string{"x3", "x1"}}, "x1,x2\n1,2\n", `no column is named "x3"`},

		{first, "p,q\n0.5,2.5\n,\n0.2,1.8\n", "line 3: the row has no values"},
		{first, "p,q\n,\n0.2,1.8\n", "line 2: the row has no values"},
		{first, "p\tq\n0.2\t1.8\n\t\n", "line 3: the row has no values"},
		{first, ",\n0.2,1.8\n", "line 1: the row has no values"},
		{single, "p\n0.5\n\"\"\n", "line 3: the row has no values"},
		{single, "p\n0.5\n\n0.2\n", "line 3: the row has no values"},
		{single, "p\n0.5\n" + strings.Repeat("\n", 3*chunkBytes) + "0.2\n", "line 3: the row has no values"},
		{single, "p\n0.5\n0.2\n\n", "[0.5 0.2]"},

		{spectrum, "400.5,450.5\n0.5,2.5\n0.2,1.8\n", two},
		{spectrum, "400,5;450,5\n0,5;2,5\n0,2;1,8\n", two},
		{spectrum, ",400.5,450.5\n0,0.5,2.5\n1,0.2,1.8\n", two},
		{spectrum, "0.5,2.5\n0.2,1.8\n", two},
		{spectrum, "400.50,450.50\n0.5,2.5\n", "might be names"},
		{counted, "0,1\n0,1\n1,0\n", "[0 1 1 0]"},
		{counted, "1,0\n0,1\n", "might be names"},
		{trainedOn(t, "true,false,y", Columns{}), "TRUE,FALSE\n0.5,2.5\n0.2,1.8\n", two},
		{trainedOn(t, "7,y", Columns{}), "7\n0.5\n", "[0.5]"},
	} {
		rows, err := c.schema.Read(save(t, c.text), len(c.schema.Features))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(rows.X)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q against %q: got %s, want %s", c.text, c.schema.Layout, got, c.want)
		}
	}
}

func TestATestTableTakesTheTrainingLayout(t *testing.T) {
	first := trainedOn(t, "id,label,p,q", Columns{Targets: []string{"label"}, Features: []string{"q", "p"}})
	for schema, texts := range map[*Schema][]string{
		&first: {
			"7,1,0.5,2.5\n", "1,0.5,2.5\n", "q,label,p\n2.5,1,0.5\n,,\n", "x1,x2,y\n2.5,0.5,1\n",
		},
		new(trainedOn(t, "0,1,2", Columns{})): {"0,1,2\n2.5,0.5,1\n", "2,1,0\n1,0.5,2.5\n", "2.5,0.5,1\n"},
	} {
		for _, text := range texts {
			got, err := parse(text, schema.Like())
			if err != nil || fmt.Sprint(got.X, got.Y) != "[2.5 0.5] [1]" {
				t.Errorf("%q: got %+v, %v", text, got, err)
			}
		}
	}
}
