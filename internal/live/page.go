package live

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

const refreshSeconds = 2

// page is the report so far, with a first section left for the progress.
func (s Snapshot) page() *figure.Page {
	page := report.Page(cmp.Or(s.Results, &store.Results{}))
	page.Refresh = refreshSeconds
	page.Sections = slices.Insert(page.Sections, 0, figure.Section{})
	return page
}

func (s Snapshot) progressSection() figure.Section {
	return figure.Section{Heading: "Progress", Tables: []figure.Table{s.progress(), s.workers()}}
}

func (s Snapshot) progress() figure.Table {
	steps, left := strconv.FormatInt(s.Steps, 10), "–"
	if s.PlannedSteps > 0 {
		steps += fmt.Sprintf(" of %d (%d%%)", s.PlannedSteps, int(100*float64(s.Steps)/float64(s.PlannedSteps)))
	}
	if seconds := float64(s.PlannedSteps-s.Steps) / s.StepsPerSecond; seconds >= 0 && seconds < 1e9 {
		left = (time.Duration(seconds) * time.Second).String()
	}
	runs := s.runs()
	return figure.Table{
		Header: []string{"Now", "Steps", "Steps a second", "Time left at that speed", "Runs finished", "Diverged"},
		Rows: [][]string{{
			s.Phase, steps, figure.Number(s.StepsPerSecond), left,
			fmt.Sprintf("%d of %d", runs[store.Finished], s.plannedRuns()), strconv.Itoa(runs[store.Diverged]),
		}},
	}
}

func (s Snapshot) workers() figure.Table {
	if len(s.Workers) == 0 {
		return figure.Table{Rows: [][]string{{"No worker is connected."}}}
	}
	table := figure.Table{Header: []string{"Worker", "Kernel", "Threads", "Particles", "Runs"}}
	for _, w := range s.Workers {
		table.Rows = append(table.Rows, []string{
			w.Name, w.Kernel, strconv.Itoa(w.Threads), strconv.Itoa(w.Particles), strconv.Itoa(w.Runs),
		})
	}
	return table
}

func (s Snapshot) runs() map[store.Status]int {
	counts := map[store.Status]int{store.Running: 0, store.Finished: 0, store.Diverged: 0}
	if s.Results != nil {
		for i := range s.Results.Runs {
			counts[s.Results.Runs[i].Status]++
		}
	}
	return counts
}

func (s Snapshot) plannedRuns() int {
	if s.Results == nil {
		return 0
	}
	return s.Results.Planned
}
