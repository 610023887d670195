package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodger-forensics/lodger/classify/baseline"
	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/plugins"
	"github.com/lodger-forensics/lodger/plugins/hunt"
)

// What --by takes.
const byLine, byTemplate = "line", "template"

type baselineFlags struct {
	column, by    string
	against, with []string
}

func (a *app) baselineCommand() *cobra.Command {
	var f baselineFlags
	command := &cobra.Command{
		Use: "baseline FILE", Short: "Find the rare lines of a log, or with -f the rare command lines and modules of images",
		Example: "  lodger baseline auth.log\n" +
			"  lodger baseline processes.csv --column CommandLine --against golden.csv\n" +
			"  lodger -f host.raw baseline --with fleet/ --against golden.raw",
		RunE: func(_ *cobra.Command, args []string) error {
			if a.file == "" {
				return a.baselineFile(args, f)
			}
			if f.column != "" || f.by != "" {
				return usagef("--column and --by are for a file of text, which is given without -f")
			}
			a.queue = append(a.queue, queued{hunt.Baseline, plugins.Args{
				hunt.With.Name: strings.Join(slices.Concat(args, f.with), ";"), hunt.Against.Name: strings.Join(f.against, ";"),
			}})
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.column, "column", "", "read this column of a CSV, or this field of JSON objects; a.b is a nested field")
	flags.StringArrayVar(&f.against, "against", nil, "show what is new compared with this known-good file or image; it may be repeated")
	flags.StringVar(&f.by, "by", "", "a row for each line or for each template (default: line in CSV and JSON, and otherwise template)")
	flags.StringArrayVar(&f.with, "with", nil, "with -f: a further image or folder of images to count; it may be repeated")
	return command
}

func (a *app) baselineFile(args []string, f baselineFlags) error {
	switch f.by = strings.ToLower(f.by); {
	case len(args) != 1:
		return usagef("baseline needs one file of text, - for standard input, or -f IMAGE")
	case len(f.with) > 0:
		return usagef("--with is for images, and needs -f IMAGE")
	case f.by != "" && f.by != byLine && f.by != byTemplate:
		return usagef("--by takes line or template, not %q", f.by)
	case args[0] == container.Stdin && slices.Contains(f.against, container.Stdin):
		return usagef("standard input can be read only once")
	}
	// Nearly all of the heap is text without pointers, so collecting often costs little, and keeps it from doubling.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	lines, err := a.readBaselineLines(args, f.column)
	if err != nil {
		return err
	}
	var known *baseline.Lines
	if len(f.against) > 0 {
		if known, err = a.readBaselineLines(f.against, f.column); err != nil {
			return err
		} else if known.Len() == 0 {
			return fmt.Errorf("%s: it has no lines to compare with", strings.Join(f.against, ", "))
		}
	}
	result := baseline.Analyse(lines, known)
	switch forScripts := a.wantsJSON() || a.style.Format == table.CSV; {
	case f.by == byTemplate || f.by == "" && !forScripts:
		return a.printTemplates(result)
	case a.wantsJSON():
		return a.printLinesAsJSON(result)
	}
	return a.printLines(result)
}

func (a *app) readBaselineLines(paths []string, column string) (*baseline.Lines, error) {
	lines := &baseline.Lines{}
	for _, path := range paths {
		if _, err := readStream(path, func(file io.Reader) (any, error) {
			return nil, lines.Read(file, column, func(err error) { a.fail(path, err) })
		}); errors.Is(err, baseline.ErrNotText) {
			return nil, fmt.Errorf("%w; for a memory image, use lodger -f IMAGE baseline", err)
		} else if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// shortSimilarity has three significant digits, so that a small score does not read as 0.
func shortSimilarity(similarity float64) string {
	if similarity == 0 {
		return "0"
	}
	return strconv.FormatFloat(similarity, 'f', max(3, 2-int(math.Floor(math.Log10(similarity)))), 64)
}

func (a *app) printTemplates(r *baseline.Result) error {
	var rarest []int
	for cluster, t := range r.Templates {
		if cluster > 0 && (r.New == nil || t.New > 0) {
			rarest = append(rarest, t.Rarest)
		}
	}
	r.SortRarestFirst(rarest)
	type summary struct {
		Cluster    uint32  `json:"cluster"`
		Count      int     `json:"count"`
		New        int     `json:"new,omitzero"`
		Group      string  `json:"group"`
		Similarity float64 `json:"similarity"`
		Line       int     `json:"line"`
		Template   string  `json:"template"`
		Example    string  `json:"example"`
	}
	summarise := func(line int) summary {
		cluster, similarity := r.Cluster[line], r.Similarity[line]
		t := r.Templates[cluster]
		return summary{cluster, t.Count, t.New, baseline.Group(similarity), similarity, r.Number(line), r.Template(cluster), string(r.Text(line))}
	}
	if a.wantsJSON() {
		return table.WriteList(a.out, a.style.Format, len(rarest), func(i int) summary { return summarise(rarest[i]) })
	}
	return printAll(a, rarest, []string{"Count", "Group", "Similarity", "Line", "Template", "Example"}, func(line int) []any {
		s := summarise(line)
		example := plugins.Or(s.Example, s.Example != s.Template, plugins.Unreadable)
		return []any{cmp.Or(s.New, s.Count), s.Group, shortSimilarity(s.Similarity), s.Line, s.Template, example}
	})
}

func (a *app) printLines(r *baseline.Result) error {
	var rare, blank []int
	for i := range r.Len() {
		if r.New == nil && r.Cluster[i] == 0 {
			blank = append(blank, i)
		} else if r.New == nil || r.New[i] {
			rare = append(rare, i)
		}
	}
	r.SortRarestFirst(rare)
	return printAll(a, append(rare, blank...), []string{"Line", "Count", "Group", "Similarity", "Cluster", "Text"}, func(i int) []any {
		return []any{r.Number(i), r.Templates[r.Cluster[i]].Count, baseline.Group(r.Similarity[i]), shortSimilarity(r.Similarity[i]), r.Cluster[i], string(r.Text(i))}
	})
}
