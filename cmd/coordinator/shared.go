package main

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/store"
)

// claimFor opens a folder that is new, or was made for the same kind of result with the same identity.
func claimFor(dir string, kind store.Kind, identity ...any) (*store.Folder, error) {
	earlierKey, err := migrate.ClaimKey(identity)
	if err != nil {
		return nil, err
	}
	return store.Claim(dir, kind, canonical.Digest(identity), earlierKey)
}

// counts lets int64 flags be typed as in an experiment file: 1000000, 1_000_000 or 1e6.
var counts = kong.KindMapper(reflect.Int64, kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("count")
	if err != nil {
		return err
	}
	count, err := strconv.ParseFloat(token.String(), 64)
	whole, ok := experiment.Whole(count)
	if err != nil || !ok || math.Abs(count) > 1<<53 {
		return fmt.Errorf("expected a whole number, not %q", token)
	}
	target.SetInt(whole)
	return nil
}))
