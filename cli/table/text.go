package table

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/plugins"
)

// quick separates cells by tabs, and writes each row at once.
type quick struct {
	*Table
	line []byte
}

func (q *quick) begin() { fmt.Fprintf(q.out, "\n%s\n\n", strings.Join(q.columns, "\t")) }
func (q *quick) end()   {}

func (q *quick) row(row plugins.Row) {
	q.line = q.line[:0]
	if row.Depth > 0 {
		q.line = append(q.line, strings.Repeat("*", row.Depth)+" "...)
	}
	for _, cell := range row.Cells {
		q.line = append(appendText(q.line, cell), '\t')
	}
	q.line[len(q.line)-1] = '\n'
	_, _ = q.out.Write(q.line)
}

// commas writes CSV.
type commas struct {
	*Table
	writer *csv.Writer
	line   []byte
	ends   []int
	record []string
}

func (c *commas) begin() {
	_ = c.writer.Write(append([]string{"TreeDepth"}, c.columns...))
	c.writer.Flush()
}

func (c *commas) end() { c.writer.Flush() }

// row cuts its fields from one string, which spares an allocation for each.
func (c *commas) row(row plugins.Row) {
	c.line, c.ends, c.record = c.line[:0], c.ends[:0], append(c.record[:0], strconv.Itoa(row.Depth))
	for _, cell := range row.Cells {
		if value, isText := cell.(string); isText {
			c.line = append(c.line, Inert(text.Printable(value))...)
		} else {
			c.line = appendText(c.line, cell)
		}
		c.ends = append(c.ends, len(c.line))
	}
	line, start := string(c.line), 0
	for _, end := range c.ends {
		c.record, start = append(c.record, line[start:end]), end
	}
	_ = c.writer.Write(c.record)
}

// pretty aligns the columns, and so must hold all rows.
type pretty struct {
	*Table
	lines  [][]string // the first field is the depth, in stars
	widths []int
}

// maxAligned keeps one huge cell from padding every row to its width.
const maxAligned = 256

func (p *pretty) begin() {
	p.widths = make([]int, 1+len(p.columns))
	p.keep(append([]string{""}, p.columns...))
}

func (p *pretty) keep(line []string) {
	for i, field := range line {
		p.widths[i] = max(p.widths[i], min(utf8.RuneCountInString(field), maxAligned))
	}
	p.lines = append(p.lines, line)
}

func (p *pretty) row(row plugins.Row) {
	lines := [][]string{make([]string, len(p.widths))}
	lines[0][0] = strings.Repeat("*", row.Depth+1)
	for column, cell := range row.Cells {
		for i, part := range strings.Split(string(appendText(nil, cell)), "\n") {
			if i == len(lines) {
				lines = append(lines, make([]string, len(p.widths)))
			}
			lines[i][1+column] = expandTabs(part)
		}
	}
	for _, line := range lines {
		p.keep(line)
	}
}

func (p *pretty) end() {
	for _, line := range p.lines {
		fmt.Fprintf(p.out, "%-*s", p.widths[0], line[0])
		for i, field := range line[1:] {
			fmt.Fprintf(p.out, " | %*s", p.widths[1+i], field)
		}
		fmt.Fprintln(p.out)
	}
}

func expandTabs(s string) string {
	const stop = 8
	for {
		before, after, found := strings.Cut(s, "\t")
		if !found {
			return s
		}
		s = before + strings.Repeat(" ", stop-len(before)%stop) + after
	}
}
