package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/meanfield/meanfield/examples"
)

type exampleCmd struct {
	Name string `arg:"" optional:"" help:"The example to print. Leave it out to list them."`
}

func (*exampleCmd) Help() string {
	return `Example:

	coordinator example quadratic > quadratic.toml
	coordinator run quadratic.toml --out results`
}

func (c *exampleCmd) Run(out console) error {
	if c.Name == "" {
		list := tabwriter.NewWriter(out.stdout, 0, 0, 2, ' ', 0)
		for _, example := range examples.List() {
			fmt.Fprintf(list, "%s\t%s\n", example.Name, example.Summary)
		}
		return list.Flush()
	}
	text, err := examples.File(c.Name)
	if err != nil {
		return badInput{err}
	}
	_, err = out.stdout.Write(text)
	return err
}
