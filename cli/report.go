package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lodger-forensics/lodger/cli/report"
	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/plugins"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "report DIR", Short: "Make a saved case's reports again: HTML, Markdown, STIX 2.1, MISP and indicator CSV", Args: cobra.ExactArgs(1),
		Long: "Make the reports again from the " + triage.Manifest + " that triage -o saved in DIR. The evidence is not needed.\n" +
			"They replace those in DIR, or in the folder that -o gives.",
		Example: "  lodger report case\n  lodger report case -o handover",
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if info, err := os.Stat(dir); err == nil && !info.IsDir() && filepath.Base(dir) == triage.Manifest {
				dir = filepath.Dir(dir)
			}
			target := cmp.Or(a.output, dir)
			if err := rebuildReports(dir, target); err != nil {
				return err
			}
			return a.listReports(target)
		},
	}
}

func (a *app) listReports(dir string) error {
	type written struct {
		Format string `json:"format"`
		Path   string `json:"path"`
	}
	var files []written
	for _, format := range report.Formats {
		files = append(files, written{format.Name, filepath.Join(dir, format.File)})
	}
	return printAll(a, files, []string{"Format", "Path"}, func(file written) []any { return []any{file.Format, file.Path} })
}

// writeReports writes the case's reports beside its manifest. It replaces no file, since one that is there is the user's.
func (a *app) writeReports(output *plugins.Output) error {
	return eachReport(output.Dir, func(name string, fill func(*os.File) error) error {
		_, err := output.Write("", name, fill)
		return err
	})
}

// rebuildReports replaces the reports in target with those on the case in dir.
func rebuildReports(dir, target string) error {
	return eachReport(dir, func(name string, fill func(*os.File) error) error { return replaceFile(target, name, fill) })
}

// replaceFile is plugins.Replace in a folder that may not be there yet.
func replaceFile(dir, name string, fill func(*os.File) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the output folder: %w", err)
	}
	return plugins.Replace(filepath.Join(dir, name), fill)
}

// eachReport has save store each report on the case in dir, on all cores.
func eachReport(dir string, save func(name string, fill func(*os.File) error) error) error {
	saved, err := report.Open(dir)
	if err != nil {
		return err
	}
	defer saved.Close()
	return cmp.Or(parallel.Map(report.Formats, func(format report.Format) error {
		return save(format.File, func(file *os.File) error { return format.Write(file, saved) })
	})...)
}
