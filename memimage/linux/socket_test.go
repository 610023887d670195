package linux

import (
	"cmp"
	"net/netip"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
)

func TestDamagedTablesOfFilesAreReported(t *testing.T) {
	for member, value := range map[string]uint64{"fdtable.max_fds": 1<<32 - 1, "fdtable.fd": 0xffff900000000000} {
		all := processes()
		all[0].Sockets = []testimage.LinuxSocket{{Local: netip.MustParseAddrPort("192.0.2.1:80")}}
		machine := testimage.Linux{Processes: all}.Build()
		files := machine.Get(machine.Member(machine.Tasks[1], "task_struct.files"), 8)
		machine.Put(machine.Member(machine.Get(machine.Member(files, "files_struct.fdt"), 8), member), 8, value)
		k, gaps, err := find(machine.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		reader, err := k.NewSocketReader()
		if err != nil {
			t.Fatal(err)
		}
		if sockets := reader.Sockets(k.Tasks()[0]); len(sockets) != 0 || !gaps.Any() {
			t.Errorf("%s: %+v, gaps %q", member, sockets, gaps.List())
		}
	}
}

func FuzzSockets(f *testing.F) {
	at, all := netip.MustParseAddrPort, processes()
	for i := range all { // so that sockets are a fair share of what is damaged
		all[i].Sockets = slices.Repeat([]testimage.LinuxSocket{{Local: at("[::]:80")}, {Local: at("192.0.2.1:80"), Remote: at("192.0.2.2:9")}}, 20)
	}
	damager := testimage.NewDamager(testimage.Linux{PointToKallsyms: true, Processes: all}.Build().Bytes())
	for seed := range uint64(20) {
		f.Add(testenv.Noise(testenv.Random(seed), 8*int(seed)))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		damager.With(script, func(image []byte) {
			k, _, err := find(image)
			if err != nil {
				return
			}
			reader, err := k.NewSocketReader()
			if err != nil {
				return
			}
			for _, task := range k.Tasks() {
				reader.Namespace(task)
				if sockets := reader.Sockets(task); !slices.IsSortedFunc(sockets, func(a, b Socket) int { return cmp.Compare(a.Descriptor, b.Descriptor) }) {
					t.Errorf("%+v", sockets)
				}
			}
		})
	})
}
