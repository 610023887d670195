package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodger-forensics/lodger/cli/table"
)

// addHelp completes cobra's own commands.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  lodger help triage"
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(lodger completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = fmt.Sprintf("  lodger completion %s > lodger.%[1]s", shell.Name())
	}
}

// completeFlags gives the values of flags, only when a shell asks: cobra keeps the flags, and the whole run with them, for ever.
func completeFlags(root *cobra.Command, args []string) {
	if len(args) == 0 || !strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return
	}
	complete := func(command, flag string, choices ...string) {
		owner, _, _ := root.Find(strings.Fields(command))
		_ = owner.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flags exist
	}
	complete("", "renderer", table.Formats...)
	complete("triage", "fail-on", "high", "medium", "low")
}

// noMorePlugins refuses a word after a plugin, which can only be a mistyped plugin.
func noMorePlugins(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	root := command.Root()
	root.SuggestionsMinimumDistance = 2 // cobra's default, which it sets only for its own suggestions
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown plugin %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown plugin %q; an image is given with -f", args[0])
}
