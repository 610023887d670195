// Package table renders typed rows in Volatility 3's formats. Text from the
// evidence stays text, in a terminal and in a spreadsheet.
package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/plugins"
)

// The formats.
const (
	Quick  = "quick"
	Pretty = "pretty"
	CSV    = "csv"
	JSON   = "json"
	JSONL  = "jsonl"
	None   = "none"
)

// Formats lists what -r takes.
var Formats = []string{Quick, Pretty, CSV, JSON, JSONL, None}

// Style is what the user chose for all tables.
type Style struct {
	Format  string
	Filters []string // Volatility's [+-][column,]pattern[!]
	Hidden  []string // prefixes of column names
}

// Table writes one result.
type Table struct {
	// Plugin is put in each row of JSON Lines, where several results share one stream.
	Plugin string
	// Incomplete is asked whether rows of JSON should say that the result is partial. It may be nil.
	Incomplete func() bool

	out        *bufio.Writer // keeps the first error, for its owner to report
	columns    []string
	shown      []int // indexes of the columns that are not hidden
	filters    []filter
	formatName string
	format     format
	started    bool
}

// format writes the rows of one table. Rows have only the cells that are shown.
type format interface {
	begin()
	row(plugins.Row)
	end()
}

// New starts a table. Nothing is written before the first row or End.
func New(out *bufio.Writer, columns []string, style Style) (*Table, error) {
	t := &Table{formatName: style.Format}
	for i, column := range columns {
		if !slices.ContainsFunc(style.Hidden, func(prefix string) bool {
			return strings.HasPrefix(strings.ToLower(column), strings.ToLower(prefix))
		}) {
			t.shown, t.columns = append(t.shown, i), append(t.columns, column)
		}
	}
	if len(t.shown) == 0 {
		return nil, fmt.Errorf("--hide-columns leaves no column to show")
	}
	for _, spec := range style.Filters {
		f, err := parseFilter(spec, columns)
		if err != nil {
			return nil, err
		}
		t.filters = append(t.filters, f)
	}
	t.writeTo(out)
	return t, nil
}

func (t *Table) writeTo(out *bufio.Writer) {
	switch t.out = out; t.formatName {
	case Pretty:
		t.format = &pretty{Table: t}
	case CSV:
		t.format = &commas{Table: t, writer: csv.NewWriter(out)}
	case JSON, JSONL:
		t.format = &objects{Table: t, lines: t.formatName == JSONL, list: newList(out, t.formatName)}
	case None:
		t.format = nothing{}
	default:
		t.format = &quick{Table: t}
	}
}

// AddAll adds n rows with no depth. Where a format's rows do not depend on each other, it calls cells on all cores.
func (t *Table) AddAll(n int, cells func(i int) []any) {
	add := func(to *Table, from, end int) {
		for i := from; i < end; i++ {
			to.Add(plugins.Row{Cells: cells(i)})
		}
	}
	if slices.Contains([]string{Pretty, JSON, JSONL}, t.formatName) {
		add(t, 0, n)
		return
	}
	t.start()
	_ = inBatches(n, func(batch *bytes.Buffer, from, to int) error { // a buffer cannot fail
		part := *t
		part.writeTo(bufio.NewWriter(batch))
		add(&part, from, to)
		part.format.end()
		return part.out.Flush()
	}, func(batch []byte) { _, _ = t.out.Write(batch) })
}

// Add writes a row, unless the filters reject it.
func (t *Table) Add(row plugins.Row) {
	if len(t.filters) > 0 && !slices.ContainsFunc(t.filters, func(f filter) bool { return f.accepts(row) }) {
		return
	}
	if len(t.shown) < len(row.Cells) {
		cells := make([]any, len(t.shown))
		for i, column := range t.shown {
			cells[i] = row.Cells[column]
		}
		row.Cells = cells
	}
	t.start()
	t.format.row(row)
}

// Started reports whether anything has been added.
func (t *Table) Started() bool { return t.started }

// End finishes the table.
func (t *Table) End() {
	t.start()
	t.format.end()
}

func (t *Table) start() {
	if !t.started {
		t.started = true
		t.format.begin()
	}
}

type nothing struct{}

func (nothing) begin()          {}
func (nothing) row(plugins.Row) {}
func (nothing) end()            {}
