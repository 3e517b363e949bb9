package team

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestEveryItemRunsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 3, 8} {
		team := New(size)
		for loop := range 3000 {
			runs := make([]int, rng.IntN(20))
			team.Run(rng.IntN(size+2), len(runs), func(item int) { runs[item]++ })
			for item, count := range runs {
				if count != 1 {
					t.Fatalf("%d threads, loop %d: item %d ran %d times", size, loop, item, count)
				}
			}
			if loop%500 == 0 {
				time.Sleep(time.Millisecond) // lets the helpers fall asleep
			}
		}
		team.Close()
	}
}
