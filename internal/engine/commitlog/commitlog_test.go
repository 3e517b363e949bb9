package commitlog

import (
	"slices"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
)

// begin returns a commit log at step 10, with two samples a step.
func begin() *Log {
	return New(layout.Of(&model.Model{Batch: 2, Steps: 20, Activation: model.Activation{Kind: model.Tanh}}), 10)
}

func TestASpareIsAdoptedOnlyIfItsResidualsAreCommitted(t *testing.T) {
	moved := []float64{1, 2, 3, 4}
	for _, c := range []struct {
		commit, tried []float64
		want          int
	}{
		{moved, nil, 4},
		{[]float64{1, 2, 3, 4, 5, 6}, nil, 4},
		{[]float64{1, 2}, nil, 0},
		{[]float64{1, 2, 3, 5}, moved, 0},
		{moved, []float64{1, 2, 3, 5}, 0},
		{nil, nil, 0},
	} {
		l := begin()
		l.StoredSpare(moved)
		l.Commit(c.commit, c.tried)
		adopted := l.Adopt()
		l.Advance(adopted)
		if adopted != c.want || l.State() != HoldsNothing || l.Step() != int64(10+c.want/2) {
			t.Errorf("%v: adopted %d, and then %+v", c, adopted, l)
		}
		if !slices.Equal(l.Pending(), c.commit[c.want:]) {
			t.Errorf("%v: %v are pending", c, l.Pending())
		}
	}
}

func TestAHistoryHoldsUntilTheStepAfterTheFirstChange(t *testing.T) {
	l := begin()
	l.StoredZ()
	l.StoredHistory([]float64{1, 2, 3, 4, 5, 6})
	for want, residuals := range map[int][]float64{2: {1, 0, 3, 4}, 4: {1, 2, 0, 4}, 6: {1, 2, 3, 4, 0, 0}} {
		recorded, valid := l.Recorded(residuals)
		if recorded != 6 || valid != want || l.State() != HoldsZ {
			t.Errorf("%v: %d of %d samples are valid, want %d", residuals, valid, recorded, want)
		}
	}
	l.StoredSpare([]float64{1, 2})
	if recorded, _ := l.Recorded([]float64{1, 2}); recorded != 0 {
		t.Error("a spare passed for a history")
	}
}

func TestATryCommitsNothing(t *testing.T) {
	l := begin()
	l.Commit([]float64{1, 2}, []float64{3, 4})
	residuals, slopesUnder := l.Try([]float64{5, 6})
	if !slices.Equal(residuals, []float64{1, 2, 5, 6}) || !slices.Equal(slopesUnder, []float64{3, 4, 5, 6}) {
		t.Errorf("the try has %v, with slopes under %v", residuals, slopesUnder)
	}
	if len(l.Pending()) != 2 || l.UpToDate() {
		t.Errorf("%v are pending", l.Pending())
	}
	for _, lengths := range [][3]int{{1, 0, 0}, {2, 4, 0}, {10, 0, 10}} {
		if l.Check(lengths[0], lengths[1], lengths[2]) == nil {
			t.Errorf("lists of %v were not refused", lengths)
		}
	}
}
