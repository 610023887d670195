package cli

import (
	"github.com/spf13/pflag"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/classify/library"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

func (a *app) familySteps(flags *pflag.FlagSet) stepMaker {
	path := flags.String("library", "", "the family library; without one every family is unknown")
	remember := flags.Bool("remember", false, "keep the unknowns in the library, so that later cases say where they were seen")
	return func() (steps []triage.Step, err error) {
		var model *classify.Model
		store := a.store(*path)
		switch {
		case *path == "" && *remember:
			return nil, usagef("--remember needs --library FILE")
		case *remember:
			// A library that cannot be made must show now, and not after an hour of triage.
			if library.Exists(*path) != nil {
				_, _, err = store.Learn(nil)
			}
			steps = append(steps, triage.Remember(store, a.output))
		}
		if *path != "" && err == nil {
			model, err = a.load(store)
		}
		return append([]triage.Step{triage.Classify(store, model)}, steps...), err
	}
}
