package cli

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/sheet"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage/intake"
)

// labelledByHash lists the samples in a folder or zip that a table has a family for.
func (a *app) labelledByHash(folder, table string) (examples []classify.Example, err error) {
	labels, err := readStream(table, func(file io.Reader) (hashLabels, error) {
		return readHashLabels(file, func(err error) { a.fail(table, err) })
	})
	if err != nil {
		return nil, err
	}
	files, err := samplesIn(folder)
	if err != nil {
		return nil, err
	}
	type outcome struct {
		label string
		err   error
	}
	step, stop := a.progress("hashing", len(files))
	outcomes := parallel.Map(files, func(file *intake.File) (o outcome) {
		defer step()
		o.label, o.err = labels.of(file)
		return o
	})
	stop()
	var unlabelled []string
	for i, file := range files {
		switch o := outcomes[i]; {
		case o.err != nil:
			a.fail(file.Path, o.err)
		case o.label == "":
			unlabelled = append(unlabelled, file.Path)
		default:
			examples = append(examples, exampleOf(o.label, file.Path, file))
		}
	}
	if len(examples) == 0 {
		return nil, fmt.Errorf("%s: it has a family for none of the files in %s", table, folder)
	}
	if len(unlabelled) > 0 {
		a.warnf("%s has no family for %s, such as %s; skipped", table, text.Count(len(unlabelled), "file"), unlabelled[0])
	}
	return examples, nil
}

// hashLabels are the labels that a table gives each hash, which is in lower case.
type hashLabels map[string][]string

// of looks a file up as it is, and as it is unpacked.
func (l hashLabels) of(file *intake.File) (string, error) {
	unpacked, err := bytesOf(file)
	if err != nil {
		return "", err
	}
	forms := [][]byte{unpacked}
	if contents, err := file.Load(); err == nil && !file.Stream && file.Size != int64(len(unpacked)) {
		var given bytes.Buffer
		if _, err := contents.WriteTo(&given); err == nil {
			forms = append(forms, given.Bytes())
		}
	}
	var found []string
	for _, data := range forms {
		found = slices.Concat(found, l[fmt.Sprintf("%x", sha256.Sum256(data))], l[fmt.Sprintf("%x", sha1.Sum(data))], l[fmt.Sprintf("%x", md5.Sum(data))])
	}
	switch found = slices.CompactFunc(found, strings.EqualFold); len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("its labels disagree: %q and %q", found[0], found[1])
}

func asHash(cell string) (string, bool) {
	cell = strings.ToLower(strings.Trim(cell, " \t\u00a0\"'"))
	sum, err := hex.DecodeString(cell)
	return cell, err == nil && slices.Contains([]int{md5.Size, sha1.Size, sha256.Size}, len(sum))
}

func isHash(cell string) bool {
	_, ok := asHash(cell)
	return ok
}

// familyColumn also knows MalwareBazaar's name for it.
func familyColumn(h sheet.Header) int {
	return h.Index("family", "label", "malware family", "family name", "signature", "class", "malware", "name")
}

func readHashLabels(file io.Reader, malformed func(error)) (hashLabels, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	table, err := sheet.Open(bytes.NewReader(data), func(h sheet.Header) bool {
		return len(h) > 1 && familyColumn(h) >= 0 && !slices.ContainsFunc(h, isHash)
	})
	if _, headless := errors.AsType[*sheet.NoHeaderError](err); headless {
		table, err = sheet.Open(bytes.NewReader(data), nil)
	}
	if err != nil {
		return nil, err
	}
	labels := hashLabels{}
	for row, err := range table.Rows() {
		if _, bad := errors.AsType[*sheet.RowError](err); bad {
			malformed(err)
		} else if err != nil {
			return nil, err
		} else if err := labels.add(table.Header, row.Cells); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	if len(labels) == 0 {
		return nil, errors.New("no row has both a hash (MD5, SHA-1 or SHA-256) and a family")
	}
	return labels, nil
}

// add takes every hash in a row. Without a header, the family is its one other cell.
func (l hashLabels) add(header sheet.Header, cells []string) error {
	if !slices.ContainsFunc(cells, isHash) {
		return nil
	}
	clean := func(cell string) string { return strings.Trim(cell, " \t\u00a0\"") }
	label := ""
	if column := familyColumn(header); column >= 0 {
		label = clean(cells[column])
	} else if others := slices.DeleteFunc(slices.Clone(cells), func(c string) bool { return clean(c) == "" || isHash(c) }); len(others) > 1 {
		return errors.New("which column has the family? Give that column the header \"family\"")
	} else if len(others) == 1 {
		label = clean(others[0])
	}
	if slices.Contains([]string{"", "n/a", "-", "unknown", "none", "null"}, strings.ToLower(label)) {
		return nil
	}
	if column := header.Index("variant"); column >= 0 && clean(cells[column]) != "" {
		label += "/" + clean(cells[column])
	}
	for _, cell := range cells {
		if hash, ok := asHash(cell); ok {
			l[hash] = append(l[hash], label)
		}
	}
	return nil
}
