package rules

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

// ruleFor returns a rule that looks for its own name.
func ruleFor(name string) string {
	return fmt.Sprintf("// a comment\nrule %s { strings: $a = %[1]q condition: $a }\n", name)
}

func zipOf(t *testing.T, files map[string]string) string {
	return testenv.Write(t, "download", testimage.Zip(files))
}

func load(t *testing.T, cacheFolder string, paths ...string) *Set {
	t.Helper()
	set, err := Load(paths, cacheFolder)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// matching returns the names of the rules that match, in order and between spaces.
func matching(t *testing.T, set *Set, target Target) string {
	t.Helper()
	hits, err := set.Scan(target)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, hit := range hits {
		names = append(names, hit.Name)
	}
	return strings.Join(slices.Sorted(slices.Values(names)), " ")
}

func TestCollectionsAsPeopleDownloadThem(t *testing.T) {
	utf16 := testenv.UTF16(ruleFor("utf"))
	files := map[string]string{
		"README.md": "no rules", "__MACOSX/._one.yar": "\x00\x05", "empty.yar": "",
		"index.yar":      `include "a/one.yar"` + "\n" + `include "./b/TWO.YARA"`,
		"a/one.yar":      ruleFor("one"),
		"b/TWO.YARA":     "\ufeff" + strings.ReplaceAll(ruleFor("two"), "\n", "\r\n"),
		"b/again.yar":    ruleFor("one"),
		"b/mac.rule":     strings.ReplaceAll(ruleFor("mac"), "\n", "\r"),
		"b/wide.rules":   utf16,
		"c/uses.yar":     `include "../lib/base.inc"` + "\nrule uses { condition: base and deep }",
		"lib/base.inc":   `/* include "gone" */ include "deep.inc"` + "\nprivate rule base { condition: true }",
		"lib/deep.inc":   "private rule deep { condition: true }",
		"c/sibling.yar":  "rule sibling { condition: two }",
		"c/global.yar":   "global rule never { condition: false }",
		"c/external.yar": `rule external { condition: filename == "" and filepath == extension and filetype != "EXE" and owner == "" }`,
		"bad/syntax.yar": "\nrule {",
		"bad/module.yar": `import "cuckoo"` + "\n" + ruleFor("lost"),
		"bad/binary.yar": ruleFor("lost") + "\x00",
		"bad/gone.yar":   `include "nowhere.yar"`,
		"bad/loop.yar":   `include "loop.yar"`,
	}
	for kind, path := range map[string]string{"folder": testenv.Folder(t, files), "zip": zipOf(t, files)} {
		set := load(t, "", path)
		if got := matching(t, set, Whole([]byte("one two mac utf lost"))); got != "external mac one sibling two uses utf" {
			t.Errorf("%s: %s", kind, got)
		}
		want := []string{"binary.yar: it is not text", "nowhere.yar", "loop.yar: line 1", `module.yar: line 1: it needs the module "cuckoo"`, "syntax.yar: line 2"}
		if !slices.EqualFunc(set.Skipped, want, strings.Contains) {
			t.Errorf("%s: skipped %q", kind, set.Skipped)
		}
	}
}

func TestPathsWithoutRules(t *testing.T) {
	for _, path := range []string{t.TempDir(), "missing.yar", testenv.Write(t, "empty.yar", nil),
		zipOf(t, map[string]string{"a.txt": ""}), testenv.Write(t, "cut.zip", []byte("PK\x03\x04"))} {
		if _, err := Load([]string{path}, ""); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestIncludesCannotLeaveAZipOrMultiply(t *testing.T) {
	outside := testenv.Write(t, "outside.yar", []byte(ruleFor("outside")))
	files := map[string]string{"out.yar": fmt.Sprintf("include %q", filepath.ToSlash(outside)), "bomb.yar": `include "0"`, "9": ""}
	for depth := range 9 {
		files[fmt.Sprint(depth)] = strings.Repeat(fmt.Sprintf("include \"%d\"\n", depth+1), 30)
	}
	if set := load(t, "", zipOf(t, files)); set.Len() != 0 || len(set.Skipped) != 2 {
		t.Errorf("%d rules; skipped %q", set.Len(), set.Skipped)
	}
}

func TestCache(t *testing.T) {
	folder := testenv.Folder(t, map[string]string{"a.yar": `include "a.inc"`, "a.inc": ruleFor("one"), "bad.yar": "?"})
	store := cache(filepath.Join(t.TempDir(), "cache"))
	expect := func(when, want string) {
		t.Helper()
		if set := load(t, string(store), folder); matching(t, set, Whole([]byte("one two decoy"))) != want || len(set.Skipped) != 1 {
			t.Errorf("%s: want %s; skipped %q", when, want, set.Skipped)
		}
	}
	expect("at first", "one")
	// An entry with other rules shows whether the cache is used.
	sources, _ := collect([]string{folder})
	key, _ := sources.digests()
	decoy, _ := Compile("decoy", ruleFor("decoy"))
	plant := func() {
		if err := store.put(key, decoy.compiled, []string{"skipped"}); err != nil {
			t.Fatal(err)
		}
	}
	plant()
	expect("the second time", "decoy")
	for name, word := range map[string]string{key + cacheSuffix: "decoy", key + cacheSuffix + notesSuffix: "skipped"} {
		plant()
		testenv.WriteIn(t, string(store), name, bytes.Replace(testenv.Read(t, filepath.Join(string(store), name)), []byte(word), bytes.ToUpper([]byte(word)), 1))
		expect("after damage to "+name, "one")
	}
	if plant(); runtime.GOOS != "windows" {
		_ = os.Chmod(string(store), 0o777)
		expect("in a folder that others can write to", "one")
		_ = os.Chmod(string(store), 0o700)
	}
	for i := range maxCached + 2 {
		testenv.WriteIn(t, folder, "a.inc", []byte(ruleFor("two")+strings.Repeat("\n", i)))
		expect("after an included file changed", "two")
	}
	if entries, _ := os.ReadDir(string(store)); len(entries) != 2*maxCached {
		t.Errorf("%d entries", len(entries))
	}
	store = cache(filepath.Join(folder, "a.yar", "cannot be made"))
	expect("with no cache", "two")
}

func TestAdaptLeavesTextAlone(t *testing.T) {
	const same = `$a = "x\" include \"y\" pe.is_signed" $b = /include "\/"/ // include "z"` + "\n/* pe.is_signed */ nope.is_signed\n"
	got := string(adapt([]byte(same+`include "a\b" (0..pe.is_signed)`), func(name string) int { return strings.Index(name, "/") }))
	if want := same + `include "1" (0..(pe.number_of_sections * 0 + lodger_pe_signed))`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzAdapt(f *testing.F) {
	f.Add([]byte(`include "a" /* b */ rule c { strings: $d = /e\// condition: pe.is_signed } // f`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if out := adapt(text, func(string) int { return 1 }); !bytes.Contains(text, []byte("\\\n")) && bytes.Count(out, []byte("\n")) != bytes.Count(text, []byte("\n")) {
			t.Errorf("the lines moved: %q", out)
		}
	})
}
