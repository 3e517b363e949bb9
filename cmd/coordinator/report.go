package main

import (
	"fmt"

	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

type reportCmd struct {
	Dir string `arg:"" help:"A folder that run or limit has filled, or begun to."`
}

func (*reportCmd) Help() string {
	return `Example:

	coordinator report results`
}

func (c *reportCmd) Run(out console) error {
	folder, err := store.Open(c.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	results, err := store.Read(c.Dir)
	if err != nil {
		return err
	}
	if len(results.Runs) == 0 && len(results.Limits) == 0 {
		return badInput{fmt.Errorf("%s holds no run or limit to draw", c.Dir)}
	}
	answer, err := report.Write(c.Dir, results)
	if err != nil {
		return err
	}
	printAnswer(out, answer, c.Dir)
	return nil
}
