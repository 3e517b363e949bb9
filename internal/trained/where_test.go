package trained

import (
	"slices"
	"strconv"
	"testing"

	"github.com/meanfield/meanfield/internal/store"
)

func TestWhereFindsTheValueThatWasMeant(t *testing.T) {
	var swept []store.Value
	for _, text := range []string{"true", "0", "0.30000000000000004", "0.7", "0.7000000000000001", "32", "1e+15"} {
		number, err := strconv.ParseFloat(text, 64)
		swept = append(swept, store.Value{Text: text, Number: number, Numeric: err == nil})
	}
	for text, want := range map[string][]string{
		"True": {"true"}, "0.3": {"0.30000000000000004"}, "0.7": {"0.7"}, "31.99999999999999": {"32"},
		"false": nil, "0.3000001": nil, "1e-300": nil, "1000000000000001": nil, "inf": nil,
	} {
		var got []string
		for _, value := range valuesMeant(swept, text) {
			got = append(got, value.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s finds %q, want %q", text, got, want)
		}
	}
}
