// Package migrate holds all that the program knows about result folders in formats 1 and 2. It converts them in memory
// when they are opened, so a folder that cannot be written still reports and predicts. Whatever is then added to a
// folder is in the present format, and its earlier journal lines, checkpoints and limits stay as they are.
//
// Importing the package registers it with package store, which then converts manifests, records and stored limits by
// itself. What depends on the experiment file is converted by the functions that are exported here.
//
// Whoever changes a stored shape adds its conversion to this package.
package migrate

import "github.com/meanfield/meanfield/internal/store"

// converter implements store.Converter.
type converter struct{}

func init() { store.RegisterConverter(converter{}) }
