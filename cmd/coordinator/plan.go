package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/plan"
	"github.com/meanfield/meanfield/internal/study"
)

type planCmd struct {
	Dir    string   `arg:"" help:"A folder with a finished run or sweep."`
	Within float64  `required:"" placeholder:"TOL" help:"The largest gap between the network and its limit."`
	Of     string   `default:"risk" placeholder:"Q" help:"risk (default), test_risk, function_distance or a mean."`
	Where  []string `sep:"none" placeholder:"KEY=VALUE" help:"In a sweep, the value of a swept key. May be repeated."`
	JSON   bool     `name:"json" help:"Print only the settings, as a JSON object."`
	threadsFlag
}

func (*planCmd) Help() string {
	return `The gap stays within the tolerance at every observed time, for 19 seeds in 20. Nothing is trained.
The last line has the flags to give to run.

Examples:

	coordinator plan results --within 1e-4
	coordinator plan results --within 0.01 --of function_distance`
}

func (c *planCmd) Run(out console) error {
	threads, err := c.threads()
	if err != nil {
		return err
	}
	advice, err := plan.Advise(plan.Question{Dir: c.Dir, Where: c.Where, Of: c.Of, Within: c.Within})
	if err != nil {
		return badInput{err}
	}
	if c.JSON {
		settings := map[string]any{}
		for _, s := range advice.Settings {
			settings[s.Key] = experiment.OverrideValue(s.Value)
		}
		return json.NewEncoder(out.stdout).Encode(settings)
	}
	options := study.Options{Threads: threads, Backend: study.Embedded{}}
	cost, err := study.Cost(advice.Experiment, options)
	if err != nil {
		return err
	}
	if err := study.CheckCost(advice.Experiment, options, machine.Memory()); err != nil {
		cost += fmt.Sprintf(" It cannot run here: %v.", err)
	}
	_, err = fmt.Fprintln(out.stdout, strings.Join(advice.Lines(cost), "\n"))
	return err
}
