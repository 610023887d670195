// Package cli is the lodger command: flags, formatting, progress and exit status. It does no analysis.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/plugins"
	"github.com/lodger-forensics/lodger/plugins/hunt"
	"github.com/lodger-forensics/lodger/plugins/linux"
	"github.com/lodger-forensics/lodger/plugins/network"
	"github.com/lodger-forensics/lodger/plugins/script"
	"github.com/lodger-forensics/lodger/plugins/triage"
	"github.com/lodger-forensics/lodger/plugins/windows"
	"github.com/lodger-forensics/lodger/plugins/yarascan"
	"github.com/lodger-forensics/lodger/rules/catalog"
)

// Version is that of this release.
const Version = "0.1.0"

// Exit statuses.
const (
	exitDone     = 0
	exitFailed   = 1 // an input could not be analysed
	exitUsage    = 2
	exitFindings = 3 // --fail-on was met
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// app is the state of one run.
type app struct {
	out      *bufio.Writer
	errOut   io.Writer
	warning  sync.Mutex
	registry plugins.Registry
	extra    Program
	// catalog returns the built-in catalogue of families with what --catalog adds.
	catalog func() (*catalog.Catalog, error)
	status  int
	parsed  bool // the command line was accepted; later errors are not about usage

	style       table.Style
	file        string
	output      string
	symbolPaths []string
	pageFiles   []string
	references  []string
	catalogs    []string
	pluginPaths []string
	pluginSteps uint64
	quiet       bool
	queue       []queued // plugins to run
}

// Program is the lodger command with a third party's additions.
type Program struct {
	Plugins plugins.Registry
	Steps   []triage.Step // they run in triage before Lodger's own
}

// Main runs the command with the given arguments, and returns its exit status.
func Main(args []string, stdout, stderr io.Writer) int { return Program{}.Main(args, stdout, stderr) }

// Main runs the command with the given arguments, and returns its exit status.
func (p Program) Main(args []string, stdout, stderr io.Writer) int {
	a := &app{extra: p, out: bufio.NewWriterSize(stdout, 64<<10), errOut: stderr, registry: slices.Concat(
		triage.Plugins, windows.Plugins, linux.Plugins, yarascan.Plugins, network.Plugins, plugins.Registry{hunt.Baseline},
	)}
	a.catalog = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.Load(a.catalogs...) })
	err := a.execute(args)
	if flushErr := a.out.Flush(); err == nil && flushErr != nil {
		err = fmt.Errorf("cannot write the result: %w", flushErr)
	}
	if err == nil {
		return a.status
	}
	if _, usage := errors.AsType[usageError](err); usage || !a.parsed {
		for line := range strings.Lines(strings.TrimSpace("lodger: " + err.Error())) {
			fmt.Fprintln(stderr, text.Printable(strings.TrimSpace(line)))
		}
		fmt.Fprintln(stderr, "Run 'lodger --help' for usage.")
		return exitUsage
	}
	a.warnf("%v", err)
	return exitFailed
}

func (a *app) execute(args []string) error {
	if err := a.loadScripts(args); err != nil {
		return err
	}
	root := a.rootCommand()
	completeFlags(root, args)
	for _, plugin := range a.extra.Plugins {
		if err := a.register(root, plugin); err != nil {
			return err
		}
	}
	for _, segment := range splitPlugins(args, root, a.registry) {
		root.SetArgs(segment)
		a.parsed = false
		if err := root.Execute(); err != nil {
			return err
		}
	}
	return a.runPlugins()
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "lodger", Version: Version, SilenceErrors: true, SilenceUsage: true,
		Short: "Find injected code in memory images and dumps, carve it out and name its family",
		Example: "  lodger triage host.raw -o case --library families.db\n" +
			"  lodger -f host.raw -r json windows.pslist windows.malfind",
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.style.Format = strings.ToLower(a.style.Format); a.style.Format != "" && !slices.Contains(table.Formats, a.style.Format) {
				return usagef("-r takes one of %s, not %q", strings.Join(table.Formats, ", "), a.style.Format)
			}
			a.parsed = true
			return nil
		},
	}
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.SetGlobalNormalizationFunc(dashes)
	a.addGlobalFlags(root.PersistentFlags())

	root.AddGroup(&cobra.Group{ID: "commands", Title: "Commands:"}, &cobra.Group{ID: "plugins", Title: "Plugins (lodger -f IMAGE PLUGIN...):"})
	for _, command := range []*cobra.Command{
		a.triageCommand(), a.explainCommand(), a.infoCommand(), a.reportCommand(), a.pluginsCommand(),
		a.classifyCommand(), a.withFromRules(a.learnCommand()), a.trainCommand(), a.manageCommand(), a.evalCommand(), a.renderCommand(), a.featuresCommand(),
		a.randomnessCommand(), a.baselineCommand(), a.ransomwareCommand(),
	} {
		command.GroupID = "commands"
		root.AddCommand(command)
	}
	for _, plugin := range a.registry {
		root.AddCommand(a.pluginCommand(plugin))
	}
	addHelp(root)
	return root
}

func (a *app) addGlobalFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&a.file, "file", "f", "", "the memory image that plugins read")
	flags.StringVarP(&a.style.Format, "renderer", "r", "", "output format: "+strings.Join(table.Formats, ", "))
	flags.StringVarP(&a.output, "output-dir", "o", "", "where files are written")
	flags.StringArrayVarP(&a.symbolPaths, "symbol-dirs", "s", nil, "Volatility ISF symbol tables: files, folders or zips, separated by ;")
	flags.StringArrayVar(&a.pageFiles, "pagefile", nil, "a Windows page file from the same moment; repeat it for pagefile.sys, then swapfile.sys")
	flags.StringArrayVar(&a.references, "reference", nil, "a folder with the executables from disk, to compare modules with")
	flags.StringArrayVar(&a.catalogs, "catalog", nil, "MISP galaxy files or folders, for more families, aliases and actors")
	flags.StringArrayVarP(&a.pluginPaths, "plugin-dirs", "p", nil, "folders of Starlark plugins, separated by ;")
	flags.Uint64Var(&a.pluginSteps, "plugin-steps", script.DefaultSteps, "the steps that a Starlark plugin may take on one input")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress")
	flags.StringArrayVar(&a.style.Filters, "filters", nil, "keep rows that match [+-][column,]pattern[!]; ! makes it a regular expression")
	flags.StringSliceVar(&a.style.Hidden, "hide-columns", nil, "hide the columns whose names start like this")
	addVolatilityFlags(flags, a)
}

// warnf writes one line to standard error.
func (a *app) warnf(format string, args ...any) {
	a.warning.Lock()
	defer a.warning.Unlock()
	fmt.Fprintln(a.errOut, "lodger:", text.Printable(fmt.Sprintf(format, args...)))
}

// fail reports an input that could not be used. The others still are.
func (a *app) fail(path string, cause any) {
	a.warnf("%s: %v", path, cause)
	a.status = max(a.status, exitFailed)
}

// printf writes a line of a result.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.out, text.Printable(fmt.Sprintf(format, args...)))
}

func (a *app) wantsJSON() bool { return a.style.Format == table.JSON || a.style.Format == table.JSONL }

func (a *app) printJSON(value any) error {
	encoded, err := table.Marshal(value, a.style.Format)
	_, _ = a.out.Write(encoded) // Main reports a failure when it flushes
	return err
}

// printAll writes items as JSON, or as a table with the cells that row gives for each. It calls row on all cores.
func printAll[T any](a *app, items []T, columns []string, row func(T) []any) error {
	if a.wantsJSON() {
		return table.WriteList(a.out, a.style.Format, len(items), func(i int) *T { return &items[i] })
	}
	t, err := table.New(a.out, columns, a.style)
	if err != nil {
		return usageError{err}
	}
	t.AddAll(len(items), func(i int) []any { return row(items[i]) })
	t.End()
	return nil
}
