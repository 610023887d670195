package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodger-forensics/lodger/classify/markov"
	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/plugins"
)

type randomnessFlags struct {
	kind, model, save string
	train, allow      []string
	threshold         float64
}

func (a *app) randomnessCommand() *cobra.Command {
	var f randomnessFlags
	command := &cobra.Command{
		Use: "randomness FILE", Short: "Say which domains or names, one to a line, look generated", Args: cobra.MaximumNArgs(1),
		Example: "  lodger randomness domains.txt --kind domain\n" +
			"  lodger randomness --train dutch.txt --allow ours.txt --save dutch.model\n" +
			"  lodger randomness names.txt --model dutch.model",
		PreRunE: func(_ *cobra.Command, args []string) error { return f.check(args) },
		RunE: func(_ *cobra.Command, args []string) error {
			model, err := f.makeModel()
			if err == nil && f.save != "" {
				err = saveRandomnessModel(model, f.save)
			}
			if err != nil || len(args) == 0 {
				return err
			}
			names, err := readNames(args[0])
			if err != nil {
				return err
			}
			return a.printRandomness(names, model, f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.kind, "kind", "", "domain or name; without it, each line is a domain if it ends like one")
	flags.StringVar(&f.model, "model", string(markov.Default), "default, classic (as published), or a file that --save wrote")
	flags.StringArrayVar(&f.train, "train", nil, "learn from this text instead of using the built-in model")
	flags.StringArrayVar(&f.allow, "allow", nil, "a file of names or domains that are never random")
	flags.StringVar(&f.save, "save", "", "write the model and its allow-list to this file; FILE may then be left out")
	flags.Float64Var(&f.threshold, "threshold", 0, "the lowest score that counts as random")
	return command
}

func (f *randomnessFlags) method() (markov.Method, bool) {
	method := markov.Method(strings.ToLower(f.model))
	return method, method == markov.Default || method == markov.Classic
}

func (f *randomnessFlags) check(args []string) error {
	f.kind = strings.ToLower(f.kind)
	piped := slices.DeleteFunc(slices.Concat(args, f.train, f.allow, []string{f.model}), func(path string) bool { return path != container.Stdin })
	switch _, named := f.method(); {
	case len(args) == 0 && f.save == "":
		return usagef("randomness needs a file of names, or - for standard input")
	case !slices.Contains([]markov.Kind{markov.Guess, markov.Domain, markov.Name}, markov.Kind(f.kind)):
		return usagef("--kind takes domain or name, not %q", f.kind)
	case len(f.train) > 0 && !named:
		return usagef("--train makes a new model, so --model takes default or classic; to keep the model, use --save")
	case len(piped) > 1:
		return usagef("standard input can be read only once")
	case math.IsNaN(f.threshold) || f.threshold <= markov.Unjudged:
		return usagef("--threshold takes a number above %d", markov.Unjudged)
	}
	return nil
}

func (f *randomnessFlags) makeModel() (*markov.Model, error) {
	model, err := f.baseModel()
	if err != nil {
		return nil, err
	}
	for _, path := range f.allow {
		names, err := readNames(path)
		if err != nil {
			return nil, err
		}
		for name := range strings.Lines(names) {
			model.Allow(name)
		}
	}
	return model, nil
}

func (f *randomnessFlags) baseModel() (model *markov.Model, err error) {
	method, named := f.method()
	switch {
	case !named:
		file, err := readBytes(f.model)
		if err == nil {
			model, err = markov.Load(file)
		}
		if err != nil {
			return nil, fmt.Errorf("--model %s: %w", f.model, err)
		}
		return model, nil
	case len(f.train) == 0:
		return markov.Embedded(method), nil
	}
	texts := make([]string, len(f.train))
	for i, path := range f.train {
		if texts[i], err = readNames(path); err != nil {
			return nil, err
		}
	}
	if model, err = markov.Train(method, strings.Join(texts, "\n")); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(f.train, ", "), err)
	}
	return model, nil
}

func saveRandomnessModel(model *markov.Model, path string) error {
	if err := checkModelPath(path, markov.CheckStart); err != nil {
		return err
	}
	file, err := model.Save()
	if err != nil {
		return err
	}
	return plugins.WriteFile(path, file)
}

// readNames returns a text file as UTF-8, unpacked if it is compressed. Its errors name the file.
func readNames(path string) (string, error) {
	var names strings.Builder
	err := parallel.Guard(func() error {
		var gaps memimage.Gaps
		file, err := container.Open(path, &gaps)
		if err != nil {
			return err
		}
		defer file.Close()
		if gaps.Any() {
			return errors.New(gaps.List()[0])
		}
		lines, err := text.NewLineReader(bytes.NewReader(file.Data))
		if err != nil {
			return err
		}
		if head, _ := lines.Peek(lines.Buffered()); slices.Contains(head, 0) {
			return errors.New("this is not text, or it is UTF-16 without a byte-order mark; save it as UTF-8")
		}
		names.Grow(len(file.Data))
		_, err = io.Copy(&names, lines)
		return err
	})
	if err != nil && !errors.Is(err, container.ErrEmpty) {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return names.String(), nil
}

type scoredName struct {
	Text   string  `json:"text"`
	Score  float64 `json:"score"`
	Random bool    `json:"random"`
}

func (a *app) printRandomness(names string, model *markov.Model, f randomnessFlags) error {
	const batch = 4096
	scored := make([]scoredName, 0, strings.Count(names, "\n")+1)
	for line := range strings.Lines(names) {
		scored = append(scored, scoredName{Text: strings.TrimRight(line, "\r\n")})
	}
	batches := slices.Collect(slices.Chunk(scored, batch))
	parallel.For(len(batches), func(n int) {
		for i, name := range batches[n] {
			score := model.Score(name.Text, markov.Kind(f.kind))
			batches[n][i] = scoredName{name.Text, score, score >= f.threshold}
		}
	})
	return printAll(a, scored, []string{"Text", "Score", "Random"}, func(s scoredName) []any { return []any{s.Text, s.Score, s.Random} })
}
