package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/cli/report"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage/evidence"
	"github.com/lodger-forensics/lodger/plugins/triage"
)

// The summary shows so many groups of a kind, and so many inputs of a group.
const maxGroupsShown, maxInputsShown = 40, 5

// printSummary gives a line for each image or process dump and one for all loose regions, then groups the inputs.
func (a *app) printSummary(result *triage.Case) {
	var regions []*triage.Finding
	examined, failed, duplicates := false, 0, 0
	for _, input := range result.Inputs {
		switch {
		case input.Error != nil:
			failed++
			continue
		case *input.Format == evidence.FormatRegion:
			regions = append(regions, input.Findings...)
			for _, gap := range input.Gaps {
				a.printf("%s: incomplete: %s", input.Path, gap)
			}
		default:
			examined = true
			a.printf("%s (%s, %s, %s): %s", input.Path, *input.Format, *input.OS, text.Count(input.Processes, "process"),
				tally(input.Findings, input.Complete))
			for _, remark := range remarksOnInput(input) {
				a.printf("  %s", remark)
			}
			for _, gap := range input.Gaps {
				a.printf("  incomplete: %s", gap)
			}
		}
		if input.DuplicateOf != "" {
			duplicates++
		}
	}
	if len(regions) > 0 {
		a.printf("%s: %s", text.Count(len(regions), "loose region"), tally(regions, true))
	}
	if duplicates > 0 {
		a.printf("Analysed once, as they repeat an earlier input: %s", text.Count(duplicates, "duplicate"))
	}
	if len(result.SideFiles) > 0 {
		a.printf("Not triaged: %s (%s)", text.Count(len(result.SideFiles), "side file"), firstOf(result.SideFiles, 2))
	}
	if failed > 0 && len(result.Inputs) > 1 {
		a.printf("Could not be analysed: %d of %d inputs", failed, len(result.Inputs))
	}
	if examined {
		a.printf("%s", report.OutOfScope)
	}
	if len(result.Inputs) > 1 {
		a.printGroups(result)
	}
}

func tally(findings []*triage.Finding, complete bool) string {
	counts := map[triage.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	summary := fmt.Sprintf("%d high, %d medium", counts[triage.High], counts[triage.Medium])
	switch {
	case counts[triage.High]+counts[triage.Medium] > 0:
	case complete:
		summary = "no injected user-mode code found"
	default:
		summary = "inconclusive: nothing found in the part that could be checked"
	}
	if counts[triage.Low] > 0 {
		summary += fmt.Sprintf("; %d low (explained look-alikes, listed by -r json)", counts[triage.Low])
	}
	return summary
}

// findingGroup is the findings of one family or cluster.
type findingGroup struct {
	findings int
	inputs   []*triage.Input
}

type findingGroups map[string]findingGroup

func (groups findingGroups) add(name string, input *triage.Input) {
	group := groups[name]
	if group.findings++; len(group.inputs) == 0 || group.inputs[len(group.inputs)-1] != input {
		group.inputs = append(group.inputs, input)
	}
	groups[name] = group
}

func (a *app) printGroups(result *triage.Case) {
	families, clusters, alone := findingGroups{}, findingGroups{}, findingGroups{}
	for _, input := range result.Inputs {
		for _, f := range input.Findings {
			switch {
			case f.Family.Verdict == classify.Known:
				families.add(*f.Family.Name, input)
			case f.Cluster != "":
				clusters.add(f.Cluster, input)
			case f.Severity != triage.Low:
				alone.add("in no cluster", input)
			}
		}
	}
	a.printGroupsOf("By family:", families)
	a.printGroupsOf("Unnamed, by shared code:", clusters, alone)
}

func (a *app) printGroupsOf(heading string, kinds ...findingGroups) {
	if !slices.ContainsFunc(kinds, func(groups findingGroups) bool { return len(groups) > 0 }) {
		return
	}
	a.printf("")
	a.printf("%s", heading)
	for _, groups := range kinds {
		names := slices.SortedFunc(maps.Keys(groups), func(x, y string) int {
			return cmp.Or(groups[y].findings-groups[x].findings, len(x)-len(y), strings.Compare(x, y)) // cluster-9 comes before cluster-10
		})
		for _, name := range names[:min(len(names), maxGroupsShown)] {
			a.printGroup(name, groups[name])
		}
		if more := len(names) - maxGroupsShown; more > 0 {
			a.printf("  and %d more (listed by -r json)", more)
		}
	}
}

func (a *app) printGroup(name string, group findingGroup) {
	line, labels := fmt.Sprintf("%s: %s in %s", name, text.Count(group.findings, "finding"), text.Count(len(group.inputs), "input")), map[string]int{}
	for _, input := range group.inputs {
		if input.VirusTotal != nil {
			labels[input.VirusTotal.Family]++
		}
	}
	var counted []string
	for _, label := range slices.SortedFunc(maps.Keys(labels), func(x, y string) int { return cmp.Or(labels[y]-labels[x], strings.Compare(x, y)) }) {
		counted = append(counted, fmt.Sprintf("%s (%d)", label, labels[label]))
	}
	if len(counted) > 0 {
		line += "; VirusTotal says " + firstOf(counted, 3)
	}
	a.printf("  %s", line)
	for _, input := range group.inputs[:min(len(group.inputs), maxInputsShown)] {
		a.printf("      %s", input.Path)
	}
	if more := len(group.inputs) - maxInputsShown; more > 0 {
		a.printf("      and %d more", more)
	}
}
