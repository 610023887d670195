// Package rules loads YARA rules as people download them, applies them to stretches
// of memory, and reads from a rule which family it names. It knows nothing of processes.
package rules

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/Velocidex/go-yara"

	"github.com/lodger-forensics/lodger/internal/parallel"
	"github.com/lodger-forensics/lodger/internal/patherr"
)

// BuiltinSource is the Source of our own rules.
const BuiltinSource = "built-in"

// Set is compiled rules. It is safe for concurrent use.
type Set struct {
	// Digest identifies the text of the rules, wherever their files lie.
	Digest string
	// Skipped names each file that did not load, and why.
	Skipped []string
	// AllMatches keeps every place at which a string is found, instead of the first few. Set it before the first scan.
	AllMatches bool

	compiled     *yara.Rules
	certificates bool // a rule reads the details of Authenticode signatures
	scanners     sync.Pool
	seed         maphash.Seed
	results      sync.Map // of func() ([]Hit, error), by Target.fingerprint
	described    sync.Map // of *Rule, by namespace and name
	watch        watchdog
}

func newSet(compiled *yara.Rules) *Set {
	return &Set{compiled: compiled, seed: maphash.MakeSeed(), watch: watchdog{patience: patience}}
}

// Len returns the number of rules.
func (s *Set) Len() int { return len(s.compiled.GetRules()) }

// Load compiles the rules in files, folders and zips. It keeps the result in
// cacheFolder for the next time, if it can; "" stands for no cache.
func Load(paths []string, cacheFolder string) (*Set, error) {
	c, err := collect(paths)
	if err != nil {
		return nil, err
	}
	key, digest := c.digests()
	compiled, skipped := cache(cacheFolder).get(key)
	if compiled == nil {
		if compiled, skipped, err = c.compile(); err != nil {
			return nil, fmt.Errorf("cannot compile the rules: %w", err)
		}
		_ = cache(cacheFolder).put(key, compiled, skipped) // without it the next run only takes longer
	}
	set := newSet(compiled)
	if set.Digest, set.Skipped = digest, skipped; len(skipped) == 0 && set.Len() == 0 {
		return nil, fmt.Errorf("%s: there are no YARA rules here", strings.Join(paths, ", "))
	}
	set.certificates = slices.ContainsFunc(c.sources, func(s *source) bool { return bytes.Contains(s.text, []byte("pe.signatures")) })
	return set, nil
}

// digests returns a hash of all that compiling depends on, and one of the texts alone.
func (c *collection) digests() (key, digest string) {
	texts, all := sha256.New(), sha256.New()
	for i, sum := range parallel.Map(c.sources, func(s *source) [sha256.Size]byte { return sha256.Sum256(s.text) }) {
		s := c.sources[i]
		texts.Write(sum[:])
		fmt.Fprintf(all, "%q %x %v %v\n", s.name, sum, s.listed, s.err)
	}
	fmt.Fprintln(all, cacheRecipe, runtime.GOARCH)
	return fmt.Sprintf("%x", all.Sum(nil)), fmt.Sprintf("%x", texts.Sum(nil))
}

// Compile compiles the text of some rules. Their Source is name.
func Compile(name, text string) (*Set, error) {
	c := &collection{sources: []*source{{name: name, text: []byte(text), listed: true}}}
	compiled, skipped, err := c.compile()
	if len(skipped) > 0 {
		return nil, errors.New(skipped[0])
	}
	return newSet(compiled), err
}

// LoadCompiled reads what yarac 4.5 wrote. Such a file is a program for libyara, and must be trusted.
func LoadCompiled(path string) (*Set, error) {
	compiled, err := readCompiled(path)
	if _, malformed := errors.AsType[yara.Error](err); malformed {
		return nil, fmt.Errorf("%s: these are not rules that yarac 4.5 compiled (%w); give their source", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, patherr.Cause(err))
	}
	return newSet(compiled), nil
}

// readCompiled has libyara read the file, which spares a call back into Go for each of its
// pointers. On Windows libyara cannot open every path.
func readCompiled(path string) (*yara.Rules, error) {
	const cannotOpen = yara.Error(3) // ERROR_COULD_NOT_OPEN_FILE
	if compiled, err := yara.LoadRules(path); !errors.Is(err, cannotOpen) {
		return compiled, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return yara.ReadRules(bytes.NewReader(data))
}

//go:embed traits.yar
var traits string

// Traits returns the built-in rules, which find habits of injected code and name no family.
var Traits = sync.OnceValues(func() (*Set, error) { return Compile(BuiltinSource, traits) })
