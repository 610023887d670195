package rules

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/pe"
	"github.com/lodger-forensics/lodger/internal/raw"
	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

func compile(t *testing.T, text string) *Set {
	t.Helper()
	return load(t, "", testenv.Write(t, "test.yar", []byte(text)))
}

func TestHolesGiveTheMatchesOfZeros(t *testing.T) {
	const page = 4096
	set := compile(t, `
		rule across { strings: $a = "AB" $b = "CD" condition: #a > 1 and $b and filesize == 1MB }
		rule edge { strings: $a = { 00 00 00 78 } $b = { 78 00 00 00 00 } condition: all of them }
		rule reads { strings: $a = "DC" condition: for all i in (1..#a) : (uint8(@a[i] + 1) == 0x43) and uint8(@a[1]) == 0x44 }`)
	set.AllMatches = true
	random, total := testenv.Random(1), 0
	for range 40 {
		sparse, dense := Target{Size: 1 << 20}, make([]byte, 1<<20)
		for at := random.IntN(40) * page; at < len(dense); at += page * (1 + random.IntN(2)*random.IntN(60)) {
			for i := range page {
				dense[at+i] = "ABCDxxxx"[random.IntN(8)]
			}
			sparse.Pieces = append(sparse.Pieces, Piece{uint64(at), dense[at : at+page]})
		}
		got, err := set.Scan(sparse)
		want, _ := set.Scan(Whole(dense))
		if total += len(want); err != nil || !slices.EqualFunc(got, want, Hit.sameAs) {
			t.Fatalf("%d hits, want %d: %v", len(got), len(want), err)
		}
	}
	if total < 100 {
		t.Errorf("only %d hits were compared", total)
	}
}

func TestAHugeReservationCostsOnlyItsContents(t *testing.T) {
	target := Target{Size: 1 << 41, Pieces: []Piece{{0, []byte("MZ")}, {1 << 40, []byte("far")}}}
	if matching(t, compile(t, `rule far { strings: $a = "far" condition: uint16(0) == 0x5a4d and @a == 0x10000000000 }`), target) != "far" {
		t.Error("no match")
	}
}

func TestEqualContentsAreScannedOnce(t *testing.T) {
	set := compile(t, ruleFor("one"))
	first, _ := set.Scan(Whole([]byte("a one")))
	again, _ := set.Scan(Whole([]byte("a one")))
	other, _ := set.Scan(Whole([]byte("one a")))
	if &first[0] != &again[0] || other[0].Matches[0].Offset != 0 {
		t.Errorf("%v, %v, %v", first, again, other)
	}
}

func TestARunawayRuleIsTurnedOff(t *testing.T) {
	set := compile(t, ruleFor("one")+"rule slow { condition: for any i in (0..9999999999) : (uint8(i % 2) == 1) }"+ruleFor("two"))
	set.watch.patience = probeTime
	if got, stopped := matching(t, set, Whole([]byte("one two"))), set.Stopped(); got != "one two" || len(stopped) != 1 || !strings.Contains(stopped[0], "rule slow") {
		t.Errorf("%q; %q", got, stopped)
	}
}

func TestSignatureCounts(t *testing.T) {
	set := compile(t, `import "pe"
		rule unsigned { condition: pe.number_of_signatures == 0 }
		rule signed { condition: pe.is_signed }`)
	image := raw.Bytes(testimage.PE{Bits: 64, Code: testimage.Code(1, 0, 512)}.Image())
	if got := matching(t, set, Whole(image)) + matching(t, set, Whole([]byte("no program"))); got != "unsigned" {
		t.Errorf("got %q", got)
	}
	const securityDirectory = 24 + 112 + 4*8
	header, _ := pe.Parse(image)
	image.Put(header.Offset+securityDirectory, 8, 8<<32|uint64(len(image)))
	image = append(image, "\x08\x00\x00\x00\x00\x02\x02\x00"...)
	if got := matching(t, set, Whole(image)); got != "signed" {
		t.Errorf("got %q", got)
	}
	if _, err := compile(t, `import "pe" rule r { condition: pe.signatures[0].serial == "01" }`).Scan(Whole(image)); !errors.Is(err, ErrCertificate) {
		t.Errorf("a rule that cannot be applied gave %v", err)
	}
}

func TestTraits(t *testing.T) {
	set, err := Traits()
	if err != nil {
		t.Fatal(err)
	}
	for code, want := range map[string]string{
		"31c0 648b5030 8b520c 8b5214":                                                "peb_walk",
		"64a130000000 8b400c 8b701c":                                                 "peb_walk",
		"65488b042560000000 488b4018 488b4020":                                       "peb_walk",
		"4831d2 65488b5260 488b5218 488b5220":                                        "peb_walk",
		"65488b042560000000 0fb64002 c3":                                             "", // BeingDebugged
		"31c0 ac c1cf0d 01c7 38e0 75f4":                                              "api_hashing_loop",
		"4831c0 ac 41c1c90d 4101c1 38e0 75f1":                                        "api_hashing_loop",
		"c1c80d 48ffc1 01d0 0fbe11 84d2 75f1":                                        "api_hashing_loop",
		"0fbe17 84d2 740a c1c80d 48ffc7 01d0 ebef":                                   "api_hashing_loop",
		"c14dfc0d 8b4508 8d5001 895508 0fb600 0fbec0 0145fc 8b4508 0fb600 84c0 75e0": "api_hashing_loop",
		"c1c00d 01d0 69c0b179379e":                                                   "", // xxHash rotates left
		"684c772607 ffd5 6858a453e5":                                                 "api_hashes",
		"684c772607":                                                                 "",
		"4d5a4152554889e5":                                                           "reflective_loader",
		hex.EncodeToString([]byte("_ReflectiveLoader@4")):                            "reflective_loader",
		"4c8bd1 b818000000 0f05 c3":                                                  "direct_syscall",
		"4989ca b83c000000 0f05 483d00f0ffff":                                        "", // glibc
		hex.EncodeToString([]byte(traits)):                                           "",
		hex.EncodeToString(testimage.Code(1, 0, 1<<18)):                              "",
		hex.EncodeToString(bytes.Repeat([]byte{0xcc}, 100)):                          "",
	} {
		data, err := hex.DecodeString(strings.ReplaceAll(code, " ", ""))
		if err != nil {
			t.Fatal(code, err)
		}
		if got := matching(t, set, Whole(data)); got != want {
			t.Errorf("%.60s: got %q, want %q", code, got, want)
		}
	}
}
