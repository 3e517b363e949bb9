package experiment

import (
	"strings"
	"testing"
)

func TestOnlyACloseKeyIsSuggested(t *testing.T) {
	for typed, want := range map[string]string{
		"sede":              "seed",
		"sgd.tiem":          "sgd.time",
		"SGD.Epsilon":       "sgd.epsilon",
		"sgd.eps":           "sgd.epsilon",
		"sgd.batch_size":    "sgd.batch",
		"sgd.weight_decay":  "sgd.decay",
		"data.dimension":    "data.dim",
		"data.standardise":  "data.standardize",
		"network.decay":     "sgd.decay",
		"observe.data_mean": "observe.data_means",
		"sgd.momentum":      "",
		"sgd.optimizer":     "",
		"sgd.lr":            "",
		"sgd.beta":          "",
		"sgd.epochs":        "",
		"data.size":         "",
		"network.layers":    "",
		"network.n":         "",
		"author":            "",
	} {
		if got, found := closeKey(typed); got != want || found != (want != "") {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestAKeyLikeNoOtherGetsTheKeysOfItsTable(t *testing.T) {
	for key, want := range map[string]string{
		"sgd.rates.first": "unknown key; the keys of [sgd.rates] are a, b, w",
		"plot.colour":     "plot.colour: unknown key",
	} {
		if got := unknownKey(key, "line 1").Error(); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
