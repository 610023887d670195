package text_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/text"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"../\x1b[2J\u202e\xff", "-a\rb\rc", testenv.UTF16("é\r\n")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		lines, err := text.NewLineReader(strings.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		read, err := io.ReadAll(lines)
		if whole, _ := text.ReadAll("a", strings.NewReader(file), len(read)); err != nil || len(whole) != len(read) {
			t.Errorf("%q by lines, and %q whole: %v", read, whole, err)
		}
		for _, s := range []string{file, text.UTF16([]byte(file))} {
			if shown := text.Printable(s); !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Errorf("%q is shown as %q", s, shown)
			}
			if name := text.FileName(s); name != filepath.Base(name) || name[0] == '.' || name[0] == '-' {
				t.Errorf("%q is stored as %q", s, name)
			}
		}
	})
}
