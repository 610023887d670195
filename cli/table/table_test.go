package table_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/cli/table"
	"github.com/lodger-forensics/lodger/plugins"
)

// many is more than two cores take in one round of batches, and ends in part of a batch.
const many = 20_000

type item struct {
	Number int
	Text   string
}

func itemAt(i int) item {
	texts := []string{"plain", "a, b", `say "é"`, "=1+1", "x;@A1", "two\nlines\t\x1b[2J\u202e", `"items": []`, ""}
	return item{i, texts[i%len(texts)]}
}

func items(n int) (all []item) {
	for i := range n {
		all = append(all, itemAt(i))
	}
	return all
}

// written returns what write gives on two cores, however many the machine has.
func written(t *testing.T, write func(out *bufio.Writer) error) string {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var text strings.Builder
	out := bufio.NewWriter(&text)
	if err := write(out); err != nil || out.Flush() != nil {
		t.Fatal(err)
	}
	return text.String()
}

func decode[T any](t *testing.T, encoded string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		t.Fatalf("%v in %.300q", err, encoded)
	}
	return value
}

func TestAddAllGivesWhatAddGives(t *testing.T) {
	cells := func(i int) []any { return []any{i, itemAt(i).Text, plugins.Hex(i)} }
	for _, format := range table.Formats {
		// The filter leaves some batches empty.
		for _, style := range []table.Style{{Format: format}, {Format: format, Filters: []string{"number,^19...$!"}, Hidden: []string{"addr"}}} {
			render := func(add func(*table.Table)) string {
				return written(t, func(out *bufio.Writer) error {
					rows, err := table.New(out, []string{"Number", "Text", "Address"}, style)
					if err == nil {
						add(rows)
						rows.End()
					}
					return err
				})
			}
			for _, n := range []int{0, many} {
				got, want := render(func(rows *table.Table) { rows.AddAll(n, cells) }), render(func(rows *table.Table) {
					for i := range n {
						rows.Add(plugins.Row{Cells: cells(i)})
					}
				})
				if got != want || strings.Contains(got, fmt.Sprint(many-1)) != (n > 0 && format != table.None) {
					t.Errorf("%+v, %d rows: %d bytes, want %d: %.200q", style, n, len(got), len(want), got)
				}
			}
		}
	}
}

func TestListsHaveEveryItemInOrder(t *testing.T) {
	for _, n := range []int{0, 1, many} {
		list := func(format string) string {
			return written(t, func(out *bufio.Writer) error { return table.WriteList(out, format, n, itemAt) })
		}
		if got := decode[[]item](t, list(table.JSON)); got == nil || !slices.Equal(got, items(n)) {
			t.Errorf("JSON has other items: %d for %d", len(got), n)
		}
		var got []item
		for line := range strings.Lines(list(table.JSONL)) {
			got = append(got, decode[item](t, line))
		}
		if !slices.Equal(got, items(n)) {
			t.Errorf("JSON Lines has other items: %d for %d", len(got), n)
		}
	}
}

func TestFramedListKeepsItsFrame(t *testing.T) {
	type frame struct {
		Before string
		Items  []item `json:"items"`
		After  int
	}
	const decoy = `  "items": []`
	for _, format := range []string{table.JSON, table.JSONL} {
		for _, n := range []int{0, 1, 20} {
			got := decode[frame](t, written(t, func(out *bufio.Writer) error {
				return table.WriteFramed(out, frame{Before: decoy, After: 7}, "items", format, slices.Values(items(n)))
			}))
			if got.Before != decoy || got.After != 7 || got.Items == nil || !slices.Equal(got.Items, items(n)) {
				t.Errorf("%s, %d items: %+v", format, n, got)
			}
		}
	}
}
