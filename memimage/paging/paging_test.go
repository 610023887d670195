package paging_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/memimage/container"
	"github.com/lodger-forensics/lodger/memimage/paging"
)

func TestLookupAndWalkFindWhatWasMapped(t *testing.T) {
	for mode, shape := range map[*paging.Mode]testimage.Paging{
		paging.X86: testimage.X86, paging.PAE: testimage.PAE, paging.FourLevel: testimage.FourLevel, paging.FiveLevel: testimage.FiveLevel,
	} {
		space, random := testimage.NewRAM(8<<20).NewSpace(shape), testenv.Random(1)
		const large = 0x800000
		space.Entry(large, 1).Put(0, shape.EntrySize, 0x400000|testimage.Present|testimage.LargePage)
		mapped := map[memimage.Addr]uint64{large: 0x400000}
		for range 50 {
			addr := memimage.Addr(1<<24 + random.Uint64N(1<<(mode.Bits-1)-1<<24)).Page()
			mapped[addr] = space.Physical(uint64(addr))
			space.At(mapped[addr])
		}
		walker := walkerOf(space.Bytes(), mode, space.Root)
		var walked []memimage.Addr
		for leaf := range walker.Leaves(memimage.Span(0, 1<<(mode.Bits-1))) {
			walked = append(walked, leaf.Start)
		}
		if !slices.Equal(walked, slices.Sorted(maps.Keys(mapped))) {
			t.Errorf("%s: walked %v", mode.Name, walked)
		}
		mapped[large+0x123456] = 0x523456
		for addr, want := range mapped {
			if got, ok := walker.Translate(addr); !ok || uint64(got) != want {
				t.Errorf("%s: %v is at %#x, want %#x", mode.Name, addr, got, want)
			}
		}
		if _, ok := walker.Translate(1<<mode.Bits | large); ok {
			t.Errorf("%s: an address that is not canonical is mapped", mode.Name)
		}
	}
}

func TestTablesThatMapEverythingAreWalkedOnce(t *testing.T) {
	space := testimage.NewRAM(2 << 20).NewSpace(testimage.FourLevel)
	for table := space.Root; table < space.Root+4*testimage.Page; table += testimage.Page {
		for i := range uint64(512) {
			space.At(table).Put(8*i, 8, table+testimage.Page|testimage.Present)
		}
	}
	walker := walkerOf(space.Bytes(), paging.FourLevel, space.Root)
	leaves, unread := 0, 0
	for leaf := range walker.Leaves(memimage.Span(0, 1<<47)) {
		if leaves++; leaf.Unread {
			unread++
		}
		if leaves > 4*512 {
			t.Fatal("the walk goes on")
		}
	}
	if unread == 0 {
		t.Error("the repeated tables were not reported")
	}
}

func TestWalkReachesTheLastEntryOfTheRoot(t *testing.T) {
	const text = 0xffffffff81000000
	space := testimage.NewRAM(2 << 20).NewSpace(testimage.FourLevel)
	space.Physical(text)
	leaves := slices.Collect(walkerOf(space.Bytes(), paging.FourLevel, space.Root).Leaves(memimage.Span(0xffff800000000000, 1<<47-memimage.PageSize)))
	if len(leaves) != 1 || leaves[0].Start != text {
		t.Error(leaves)
	}
}

func walkerOf(image []byte, mode *paging.Mode, root uint64) *paging.Walker {
	return &paging.Walker{Tables: &paging.Tables{Memory: container.Raw(&container.File{Data: image}), Mode: mode, Root: memimage.Phys(root)}}
}

func TestLargePagesMapNoMoreThanAFewTimesTheFile(t *testing.T) {
	space := testimage.NewRAM(8 << 20).NewSpace(testimage.FourLevel)
	for i := range uint64(512) {
		space.Entry(i<<30, 2).Put(0, 8, testimage.Present|testimage.Writable|testimage.LargePage)
	}
	mapped, unread := uint64(0), uint64(0)
	for leaf := range walkerOf(space.Bytes(), paging.FourLevel, space.Root).Leaves(memimage.Span(0, 1<<47)) {
		switch {
		case !leaf.Mapped():
			unread += leaf.Size()
		case uint64(leaf.Frame(leaf.Start)) != uint64(leaf.Start)%(1<<30):
			t.Errorf("%v is at %#x", leaf.Start, leaf.Frame(leaf.Start))
		default:
			mapped += leaf.Size()
		}
	}
	if mapped != 4*space.Size || mapped+unread != 512<<30 {
		t.Errorf("%d bytes are mapped and %d unread", mapped, unread)
	}
}

func FuzzWalk(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01\x10\x00\x00\x00\x00\x00\x00\x81"))
	f.Fuzz(func(t *testing.T, entries []byte) {
		image := make([]byte, 4*testimage.Page)
		for i := range 4 {
			copy(image[i*testimage.Page:], entries[min(8*i, len(entries)):])
		}
		for _, mode := range []*paging.Mode{paging.X86, paging.PAE, paging.FourLevel, paging.FiveLevel} {
			walker, end := walkerOf(image, mode, 0), memimage.Addr(0)
			if weight := walker.Weight(1<<(mode.Bits-1), 2); weight > 2 {
				t.Fatalf("%s: the weight %d is past its limit", mode.Name, weight)
			}
			for leaf := range walker.Leaves(memimage.Span(0, 1<<(mode.Bits-1))) {
				if frame, _ := walker.Translate(leaf.Start); leaf.Start < end || leaf.Mapped() && frame != leaf.Frame(leaf.Start) {
					t.Fatalf("%s: %+v after %v", mode.Name, leaf, end)
				}
				end = leaf.End
			}
		}
	})
}
