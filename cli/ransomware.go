package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodger-forensics/lodger/classify/ransomware"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/plugins"
)

func (a *app) ransomwareCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "ransomware", Short: "Score sandbox reports for ransomware, and train or evaluate the model",
		Example: "  lodger ransomware score report.json\n  lodger ransomware eval riss/", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("ransomware needs train, eval or score") },
	}
	command.AddCommand(a.ransomwareTrainCommand(), a.ransomwareEvalCommand(), a.ransomwareScoreCommand())
	return command
}

// fittingFlags are those that train and eval share.
type fittingFlags struct {
	ransomware.Settings
	kernel, label string
}

func addFittingFlags(flags *pflag.FlagSet) *fittingFlags {
	f := &fittingFlags{Settings: ransomware.Defaults}
	flags.StringVar(&f.label, "label", "", "the column of labels, if it is not named label, class or ransomware")
	flags.StringVar(&f.kernel, "kernel", "rbf", "rbf or linear")
	flags.Float64Var(&f.C, "c", f.C, "the SVM's penalty for a sample inside the margin")
	flags.Float64Var(&f.Gamma, "gamma", f.Gamma, "the RBF kernel's width, between vectors of unit length")
	flags.IntVar(&f.Top, "top", f.Top, "how many features the ranking by mutual information passes on")
	flags.IntVar(&f.Wolves, "wolves", f.Wolves, "the size of the pack that selects among them; 0 keeps them all")
	flags.IntVar(&f.Rounds, "rounds", f.Rounds, "how often the pack moves")
	flags.Uint64Var(&f.Seed, "seed", f.Seed, "for the folds and the pack; one seed always gives one result")
	return f
}

func (f *fittingFlags) check() error {
	const maxC, maxGamma, maxPack = 1e6, 100, 1000
	switch f.kernel = strings.ToLower(f.kernel); {
	case f.kernel != "rbf" && f.kernel != "linear":
		return usagef("--kernel takes rbf or linear, not %q", f.kernel)
	case !(f.C > 0 && f.C <= maxC):
		return usagef("--c takes a number above 0, up to %g", maxC)
	case !(f.Gamma > 0 && f.Gamma <= maxGamma):
		return usagef("--gamma takes a number above 0, up to %d", maxGamma)
	case f.Top < 1:
		return usagef("--top takes a number above 0")
	case min(f.Wolves, f.Rounds) < 0 || max(f.Wolves, f.Rounds) > maxPack:
		return usagef("--wolves and --rounds take numbers from 0 to %d", maxPack)
	case f.kernel == "linear":
		f.Gamma = 0
	}
	return nil
}

// featureReading reports what is left out of a table, and counts the rows among that.
func (a *app) featureReading(path, label string, skipped *int) ransomware.Reading {
	return ransomware.Reading{
		Label: label, Ignored: func(err error) { a.warnf("%s: %v", path, err) },
		Malformed: func(err error) {
			*skipped++
			a.fail(path, err)
		},
	}
}

// readLabelled returns a labelled table or the RISS set, and how many of its rows were malformed.
func (a *app) readLabelled(path string, f *fittingFlags) (data *ransomware.Dataset, skipped int, err error) {
	if err := f.check(); err != nil {
		return nil, 0, err
	}
	reading := a.featureReading(path, f.label, &skipped)
	if folder, isRISS := ransomware.RISSFolder(path); !isRISS {
		data, err = readStream(path, reading.ReadTable)
	} else if data, err = reading.ReadRISS(folder); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, skipped, err
}

func (a *app) ransomwareTrainCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "train DATA --model FILE", Short: "Fit a model to the RISS set's folder, or to a labelled CSV of features", Args: cobra.ExactArgs(1),
		Example: "  lodger ransomware train features.csv --model ours.model",
	}
	f, path := addFittingFlags(command.Flags()), command.Flags().String("model", "", "the file to write")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *path == "" || *path == container.Stdin {
			return usagef("train needs --model FILE")
		}
		if err := checkModelPath(*path, func(file io.Reader) error { _, err := ransomware.ReadModel(file); return err }); err != nil {
			return err
		}
		data, _, err := a.readLabelled(args[0], f)
		if err != nil {
			return err
		}
		model, err := ransomware.Train(data, f.Settings)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		encoded, err := model.Encode()
		if err == nil {
			err = plugins.WriteFile(*path, encoded)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", *path, err)
		}
		type summary struct {
			Model    string          `json:"model"`
			View     ransomware.View `json:"view"`
			Samples  int             `json:"samples"`
			Features int             `json:"features"`
			Vectors  int             `json:"support_vectors"`
		}
		var summaries []summary
		for _, c := range model.Classifiers {
			summaries = append(summaries, summary{*path, c.View, c.Samples, len(c.Features), len(c.Vectors)})
		}
		return printAll(a, summaries, []string{"Model", "View", "Samples", "Features", "Support vectors"},
			func(s summary) []any { return []any{s.Model, string(s.View), s.Samples, s.Features, s.Vectors} })
	}
	return command
}

func (a *app) ransomwareEvalCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "eval DATA", Short: "Measure the method by cross-validation, percentage splits and leaving out each family", Args: cobra.ExactArgs(1),
		Example: "  lodger ransomware eval riss/\n  lodger ransomware eval features.csv --kernel linear -r json",
	}
	flags := command.Flags()
	f, folds := addFittingFlags(flags), flags.Int("folds", 10, "for cross-validation")
	percents := flags.IntSlice("splits", []int{50, 60, 70, 80, 90}, "the percentages to train on")
	view := flags.String("view", string(ransomware.AllColumns), "all columns, or what one kind of report gives: full, trace or summary")
	command.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case *folds < 2:
			return usagef("--folds takes a number above 1")
		case slices.ContainsFunc(*percents, func(percent int) bool { return percent < 1 || percent > 99 }):
			return usagef("--splits takes percentages from 1 to 99")
		case !slices.Contains(ransomware.Views, ransomware.View(*view)):
			return usagef("--view takes all, full, trace or summary, not %q", *view)
		}
		data, skipped, err := a.readLabelled(args[0], f)
		if err != nil {
			return err
		}
		scorable, _ := data.Scorable(ransomware.View(*view))
		plan, err := scorable.Plan(f.Settings, *folds, *percents)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		step, stop := a.progress("fitting", plan.Len())
		evaluation, err := plan.Run(step)
		if stop(); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return a.printRansomwareEvaluation(evaluation, skipped, len(data.Samples)-len(scorable.Samples))
	}
	return command
}

func (a *app) printRansomwareEvaluation(e *ransomware.Evaluation, skipped, unscored int) error {
	if a.wantsJSON() {
		return a.printJSON(struct {
			*ransomware.Evaluation `json:",inline"`
			Skipped                int `json:"malformed_rows"`
			Unscored               int `json:"unscored_samples"`
		}{e, skipped, unscored})
	}
	if unscored > 0 {
		a.warnf("%d of the samples have too few features in this view for a score, and are left out", unscored)
	}
	var rows [][]any
	fraction := func(x float64) any { return math.Round(x*1e4) / 1e4 }
	outcome := func(test string, o ransomware.Outcome) {
		for i, m := range []ransomware.Metrics{o.Metrics, o.Unoptimised} {
			rows = append(rows, []any{
				test, i == 0, m.TP + m.FP + m.TN + m.FN, fraction(m.Accuracy), fraction(m.Precision), fraction(m.Recall), fraction(m.FMeasure),
				fraction(m.TPR), fraction(m.FPR), fraction(m.RMSE),
			})
		}
	}
	found := func(test string, f ransomware.Found) {
		const none = plugins.NotApplicable // a family has no goodware
		for i, rate := range []float64{f.Rate, f.Unoptimised} {
			rows = append(rows, []any{test, i == 0, f.Samples, none, none, fraction(rate), none, fraction(rate), none, none})
		}
	}
	outcome(fmt.Sprintf("%d-fold", e.Folds), e.Outcome)
	for _, split := range e.Splits {
		outcome(fmt.Sprintf("split %d:%d", split.Percent, 100-split.Percent), split.Outcome)
	}
	if e.LeftOut != nil {
		found("each family left out", e.LeftOut.Found)
		for _, family := range e.LeftOut.Families {
			found("left out: "+family.Family, family)
		}
	}
	columns := []string{"Test", "Grey Wolf", "Samples", "Accuracy", "Precision", "Recall", "F-measure", "TPR", "FPR", "RMSE"}
	return printAll(a, rows, columns, func(row []any) []any { return row })
}
