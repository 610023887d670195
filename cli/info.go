package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage/evidence"
)

func (a *app) infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "info FILE",
		Short:   "Say what a file is, how healthy it is and where opening it fails, without showing its contents",
		Example: "  lodger info host.vmem\n  lodger info host.raw -r json",
		RunE: func(_ *cobra.Command, args []string) error {
			if a.file != "" {
				args = append(args, a.file)
			}
			if len(args) != 1 {
				return usagef("info takes one file")
			}
			return a.info(args[0])
		},
	}
}

func (a *app) info(path string) error {
	options, err := a.evidenceOptions()
	if err != nil {
		return err
	}
	d := evidence.Describe(path, options)
	if d.Error != nil {
		a.fail(path, *d.Error)
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			Lodger string `json:"lodger"`
			*evidence.Description
		}{Version, d})
	}
	if a.style.Format == "" {
		for _, row := range infoRows(d) {
			a.printf("%-14s %s", fmt.Sprint(row[0], ":"), row[1])
		}
		return nil
	}
	return printAll(a, infoRows(d), []string{"Variable", "Value"}, func(row []any) []any { return row })
}

func infoRows(d *evidence.Description) (rows [][]any) {
	add := func(name string, value any) {
		if known, isPointer := value.(*string); isPointer {
			value = *cmp.Or(known, new(""))
		}
		if shown := fmt.Sprint(value); shown != "" && shown != "0" {
			rows = append(rows, []any{name, shown})
		}
	}
	add("Lodger", Version)
	add("File", d.Path)
	add("Size", d.Size)
	add("Parts", d.Parts)
	add("Compression", d.Compression)
	add("Format", d.Format)
	add("Origin", d.Origin)
	if d.Memory > 0 {
		add("Memory", fmt.Sprintf("%d MiB in %s, up to %v", d.Memory>>20, text.Count(d.Ranges, "range"), d.MemoryEnd))
	}
	add("System", d.OS)
	add("Kernel", d.Kernel)
	add("Paging", d.Paging)
	add("Layouts", d.Layouts)
	add("Processes", d.Processes)
	add("Regions", d.Regions)
	var pages []string
	for _, state := range slices.Sorted(maps.Keys(d.Pages)) {
		pages = append(pages, fmt.Sprint(d.Pages[state], " ", state))
	}
	add("Pages", strings.Join(pages, ", "))
	for _, warning := range d.Warnings {
		add("Warning", warning)
	}
	for _, gap := range d.Gaps {
		add("Gap", gap)
	}
	switch {
	case d.Error != nil:
		add("Health", "cannot be opened")
	case !d.Complete:
		add("Health", "incomplete")
	default:
		add("Health", "no damage found")
	}
	add("Failed stage", d.FailedStage)
	add("Error", d.Error)
	return rows
}
