package layout_test

import (
	"encoding/binary"
	"testing"

	"github.com/cilium/ebpf/btf"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage/layout"
)

const isf = `{"base_types": {"int": {"size": 4}}, "user_types": {
	"inner": {"size": 8, "fields": {"b": {"offset": 4, "type": {"kind": "bitfield", "bit_position": 3, "bit_length": 5, "type": {"kind": "base", "name": "int"}}}}},
	"outer": {"size": 24, "fields": {
		"a": {"offset": 0, "type": {"kind": "array", "count": 2, "subtype": {"kind": "base", "name": "int"}}},
		"unnamed_field_0": {"offset": 8, "anonymous": true, "type": {"kind": "struct", "name": "inner"}},
		"named": {"offset": 16, "type": {"kind": "struct", "name": "inner"}}}}}}`

func sameInBTF(t testing.TB) []byte {
	integer := &btf.Int{Name: "int", Size: 4}
	inner := &btf.Struct{Name: "inner", Size: 8, Members: []btf.Member{{Name: "b", Type: integer, Offset: 35, BitfieldSize: 5}}}
	builder, err := btf.NewBuilder([]btf.Type{&btf.Struct{Name: "outer", Size: 24, Members: []btf.Member{
		{Name: "a", Type: &btf.Array{Index: integer, Type: integer, Nelems: 2}}, {Type: inner, Offset: 64},
		{Name: "named", Type: &btf.Typedef{Name: "inner_t", Type: inner}, Offset: 128},
	}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	data, err := builder.Marshal(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var fields = map[string]layout.Field{
	"outer": {Size: 24}, "outer.a": {Size: 8}, "outer.b": {Offset: 12, Size: 4, Bit: 3, Bits: 5},
	"outer.named.b": {Offset: 20, Size: 4, Bit: 3, Bits: 5}, "outer.c": {}, "other.a": {},
}

func check(t *testing.T, types layout.Types, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range fields {
		if got := types.Field(path); got != want {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	}
}

func TestBTFResolvesPaths(t *testing.T) {
	types, err := layout.ParseBTF(sameInBTF(t))
	check(t, types, err)
}

func TestISFIsFoundInFoldersAndZips(t *testing.T) {
	pack := testimage.Zip(map[string]string{"linux/zipped.json": isf})
	folder := testenv.Folder(t, map[string]string{"pack.ZIP": string(pack), "linux/with BOM.JSON": "\ufeff" + isf, "README.md": "not a table"})
	found := 0
	for file, err := range layout.ISFFiles([]string{folder}) {
		if found++; err != nil {
			t.Fatal(err)
		}
		table, err := file.Load()
		check(t, table, err)
	}
	if found != 2 {
		t.Errorf("found %d tables", found)
	}
}

func TestLongBTFChainsDoNotOverflowTheStack(t *testing.T) {
	const pointer, constant = 2, 10
	for _, c := range []struct {
		kind, links uint32
		accepted    bool
	}{{pointer, 1_000_000, true}, {constant, 99_000, true}, {constant, 1_000_000, false}} {
		// A structure "s" whose member "s" leads through all the links back to it.
		words := []uint32{0x0001eb9f, 24, 0, 12 * (c.links + 2), 12 * (c.links + 2), 3, 1, 4<<24 | 1, 8, 1, 2, 0}
		for id := range c.links {
			words = append(words, 0, c.kind<<24, (id+2)%(c.links+1)+1)
		}
		data, _ := binary.Append(nil, binary.LittleEndian, words)
		types, err := layout.ParseBTF(append(data, "\x00s\x00"...))
		if (err == nil) != c.accepted || c.accepted && types.Field("s").Size != 8 {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func FuzzISF(f *testing.F) {
	f.Add([]byte(isf))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if table, err := layout.ParseISF(data); err == nil {
			for path := range fields {
				table.Field(path)
			}
		}
	})
}

func FuzzBTF(f *testing.F) {
	f.Add(sameInBTF(f))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if types, err := layout.ParseBTF(data); err == nil {
			for path := range fields {
				types.Field(path)
			}
		}
	})
}
