package archive_test

import (
	stdzip "archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage/archive"
)

// fixtures returns the zips that make-zips.sh had Info-ZIP and 7-Zip write, by name.
func fixtures(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob(testenv.Testdata("zips/*.zip"))
	zips := map[string][]byte{}
	for _, path := range paths {
		zips[filepath.Base(path)] = testenv.Read(t, path)
	}
	if delete(zips, "7z-unsupported.zip"); len(zips) < 9 {
		t.Fatalf("only %d zips", len(zips))
	}
	return zips
}

func numbers() (data []byte) {
	for n := range 1000 {
		data = fmt.Appendf(data, "%d\x00", n+1)
	}
	return data
}

func readFirst(zip []byte, password string) ([]byte, error) {
	members, err := archive.List(bytes.NewReader(zip), int64(len(zip)))
	if len(members) == 0 {
		return nil, fmt.Errorf("no members: %w", err)
	}
	return members[0].Read(bytes.NewReader(zip), password)
}

func TestReadsWhatOtherToolsWrote(t *testing.T) {
	for name, zip := range fixtures(t) {
		members, err := archive.List(bytes.NewReader(zip), int64(len(zip)))
		if err != nil || len(members) != 1 || members[0].Name != "dumps/numbers.bin" {
			t.Fatalf("%s: %v, %v", name, members, err)
		}
		if data, err := readFirst(zip, "infected"); err != nil || !bytes.Equal(data, numbers()) {
			t.Errorf("%s: %d bytes, %v", name, len(data), err)
		}
		if head := members[0].Head(bytes.NewReader(zip), "infected", 100); !bytes.Equal(head, numbers()[:100]) {
			t.Errorf("%s starts with %q", name, head)
		}
	}
	if _, err := readFirst(testenv.Read(t, testenv.Testdata("zips/7z-unsupported.zip")), "infected"); !strings.Contains(fmt.Sprint(err), "Deflate64") {
		t.Error(err)
	}
}

func TestLargeMembersFromTheTools(t *testing.T) {
	data := slices.Concat(testimage.Code(1, 0, 300_001), make([]byte, 200_000), testenv.Noise(testenv.Random(1), 70_000))
	for _, command := range [][]string{{"zip", "-P", "infected"}, {"7z", "a", "-tzip", "-pinfected", "-mem=AES256"}} {
		t.Run(command[0], func(t *testing.T) {
			if _, err := exec.LookPath(command[0]); err != nil {
				t.Skip(err)
			}
			path := testenv.Write(t, "large.bin", data)
			if out, err := exec.Command(command[0], append(command[1:], path+".zip", path)...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			if got, err := readFirst(testenv.Read(t, path+".zip"), "infected"); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%d bytes, %v", len(got), err)
			}
		})
	}
}

func TestZstdMember(t *testing.T) {
	var packed bytes.Buffer
	writer := stdzip.NewWriter(&packed)
	writer.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	member, _ := writer.CreateHeader(&stdzip.FileHeader{Name: "a", Method: zstd.ZipMethodWinZip})
	_, _ = member.Write(numbers())
	_ = writer.Close()
	if data, err := readFirst(packed.Bytes(), ""); err != nil || !bytes.Equal(data, numbers()) {
		t.Errorf("%d bytes, %v", len(data), err)
	}
}

// One wrong password in 256 passes ZipCrypto's check.
func TestWrongPasswordsAreNamedAsTheCause(t *testing.T) {
	for name, tries := range map[string]int{"zip-zipcrypto.zip": 1500, "7z-aes256.zip": 5} {
		zip := fixtures(t)[name]
		for n := range tries {
			if _, err := readFirst(zip, fmt.Sprint(n)); !strings.Contains(fmt.Sprint(err), "password") {
				t.Fatalf("%s with %d: %v", name, n, err)
			}
		}
	}
}

func TestDamageNeverGivesOtherBytes(t *testing.T) {
	random, zips := testenv.Random(2), fixtures(t)
	for _, name := range []string{"zip-zipcrypto-stored-zip64.zip", "7z-aes256-stored.zip", "7z-aes128.zip", "7z-zipcrypto.zip"} {
		for range 100 {
			damaged := bytes.Clone(zips[name])
			damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
			if data, err := readFirst(damaged, "infected"); err == nil && len(data) > 0 && !bytes.Equal(data, numbers()) {
				t.Fatalf("%s gave other bytes and no error", name)
			}
		}
	}
}

func TestClaimsOfTheDirectoryAreNotBelieved(t *testing.T) {
	const packedSize, size = 20, 24
	for _, c := range []struct {
		field int
		claim uint32
		want  string
	}{{size, archive.MaxMemberSize + 1, "memory image"}, {size, 10_000, "damaged"}, {size, 10, "damaged"}, {packedSize, 1 << 30, "zip bomb"}} {
		for _, zip := range [][]byte{testimage.Zip(map[string][]byte{"a": numbers()}), fixtures(t)["7z-aes256.zip"]} {
			binary.LittleEndian.PutUint32(zip[bytes.LastIndex(zip, []byte("PK\x01\x02"))+c.field:], c.claim)
			if _, err := readFirst(zip, "infected"); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
		}
	}
}

func TestNamesStayInside(t *testing.T) {
	for name, want := range map[string]string{"../../etc/a": "etc/a", `..\b\c`: "b/c", "/d": "d", "e/../../f": "f"} {
		zip := testimage.Zip(map[string][]byte{name: {1}})
		if members, err := archive.List(bytes.NewReader(zip), int64(len(zip))); err != nil || members[0].Name != want {
			t.Errorf("%s: %v, %v", name, members, err)
		}
	}
}

func FuzzZip(f *testing.F) {
	for _, zip := range fixtures(f) {
		f.Add(zip)
	}
	f.Fuzz(func(t *testing.T, zip []byte) {
		members, _ := archive.List(bytes.NewReader(zip), int64(len(zip)))
		for _, m := range members {
			if m.Head(bytes.NewReader(zip), "infected", 64); m.Size > 1<<20 {
				continue
			}
			if data, err := m.Read(bytes.NewReader(zip), "infected"); err == nil && uint64(len(data)) != m.Size {
				t.Errorf("%d bytes of %d", len(data), m.Size)
			}
		}
	})
}
