package sheet_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/lodger-forensics/lodger/internal/sheet"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func hasPath(h sheet.Header) bool { return h.Index("file path") >= 0 }

// read spells each row as its cells, or as its error.
func read(t *testing.T, file string, isHeader func(sheet.Header) bool) (rows []string) {
	t.Helper()
	table, err := sheet.Open(strings.NewReader(file), isHeader)
	if err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	for row, err := range table.Rows() {
		if err != nil {
			rows = append(rows, err.Error())
			continue
		}
		rows = append(rows, strings.Join(row.Cells, "/"))
	}
	return rows
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const clean = "id,file path\n1,\"a, b; c\"\n2,é\n"
	wide := testenv.UTF16(clean)
	for name, file := range map[string]string{
		"clean":       clean,
		"UTF-16":      wide,
		"BOM":         "\ufeff" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(clean, "\n", "\r"),
		"no last end": strings.TrimSpace(clean),
		"semicolons":  "sep=;\nID;File_Path\n1;\"a, b; c\"\n2;é\n",
		"tabs":        "id\tFilePath\n1\ta, b; c\n2\té\n",
		"bars":        "id|file path\n1|a, b; c\n2|é\n",
		"PowerShell":  "#TYPE System.IO.FileInfo\n" + clean,
		"titles":      "File path\nThe \"May\" export, by host, in full\n,\n" + clean,
		"empty rows":  "\nid,file path\n\n1,\"a, b; c\"\n,\n  \n2,é\n\n",
		"padded":      "id, file path\n1, \"a, b; c\"\n2, é\n",
		"empty cells": "id,file path,,\n1,\"a, b; c\",,\n2,é,,\n",
	} {
		if got := read(t, file, hasPath); !slices.Equal(got, []string{"1/a, b; c", "2/é"}) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestShapesOfTable(t *testing.T) {
	for _, c := range []struct {
		file     string
		isHeader func(sheet.Header) bool
		want     []string
	}{
		{"file path\n\"a,b\"\nc;d\n", hasPath, []string{"a,b", "c;d"}},
		{"Volatility 3\n\npid\tfile path\n\n4\t\"a b\" -c\n", hasPath, []string{`4/"a b" -c`}},
		{"sep=;\n1;2\n3;4\n", nil, []string{"1/2", "3/4"}},
		{"id, file path\n1, a\n", hasPath, []string{"1/a"}},
		{"id,file path\n1, a\n", hasPath, []string{"1/ a"}},
		{"", nil, nil},
	} {
		if got := read(t, c.file, c.isHeader); !slices.Equal(got, c.want) {
			t.Errorf("%q: %q", c.file, got)
		}
	}
}

func TestMalformedRowsAreNamedAndTheRestRead(t *testing.T) {
	got := read(t, "id,file path\n1,\"a\nb\"\n2\n\n3,c,d\n4,e\"\n5,f\n6,\"g\n7,h\n", hasPath)
	want := []string{
		"1/a\nb", "line 4: 1 column, and the table has 2", "line 6: 3 columns, and the table has 2", `line 7: bare " in non-quoted-field`,
		"5/f", `line 9: extraneous or missing " in quoted-field, which runs on to line 10`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestAMissingHeaderListsTheColumns(t *testing.T) {
	_, err := sheet.Open(strings.NewReader("Title\nid;name\n1;a\n"), hasPath)
	if _, ok := errors.AsType[*sheet.NoHeaderError](err); !ok || !strings.Contains(fmt.Sprint(err), "id, name") {
		t.Error(err)
	}
	if _, err := sheet.Open(iotest.ErrReader(iotest.ErrTimeout), hasPath); !errors.Is(err, iotest.ErrTimeout) {
		t.Error(err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add("sep=;\nid;file path\n1;\"a\n")
	f.Fuzz(func(t *testing.T, file string) {
		read(t, file, nil)
		if table, err := sheet.Open(strings.NewReader(file), hasPath); err == nil {
			for row, err := range table.Rows() {
				if err == nil && len(row.Cells) != len(table.Header) {
					t.Errorf("%q under %q", row.Cells, table.Header)
				}
			}
		}
	})
}
