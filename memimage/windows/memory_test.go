package windows

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testimage"
	"github.com/lodger-forensics/lodger/memimage"
)

func TestEveryPageState(t *testing.T) {
	code := func(n uint64) []byte { return testimage.Code(n, 0, memimage.PageSize) }
	private := testimage.Allocation{Base: 0x3000000, Type: testimage.MemPrivate, Allocated: testimage.ReadWrite}
	view := testimage.Allocation{Base: 0x4000000, Type: testimage.MemMapped, Allocated: testimage.ExecuteRead, Path: `C:\view.bin`}
	for i, state := range []testimage.State{testimage.Valid, testimage.Transition, testimage.PagedOut, testimage.ByPrototype, testimage.ByVAD, testimage.NotTouched} {
		block := testimage.Block{Protect: testimage.ExecuteRead, Data: code(uint64(i)), State: state}
		if i < 3 {
			private.Blocks = append(private.Blocks, block)
		} else {
			view.Blocks = append(view.Blocks, block)
		}
	}
	farTable, nearTable := testimage.Private(0x5000000, testimage.ExecuteRead, testimage.ExecuteRead, code(7)), private
	farTable.TableState, nearTable.TableState, nearTable.Base = testimage.PagedOut, testimage.Transition, 0x6000000

	for _, l := range []Layout{nearest(Layouts(), 64, 22000, "")[0], nearest(Layouts(), 64, 6002, "")[0], nearest(Layouts(), 32, 19041, "")[0], nearest(Layouts(), 32, 3790, "")[0]} {
		t.Run(fmt.Sprint(l.Build, "-", l.Bits), func(t *testing.T) {
			spec := machineFor(l).Populate(3, 0)
			spec.KVAShadow = l.Build == 22000
			all := []testimage.Allocation{private, view, farTable, nearTable}
			spec.Processes[1].Allocations = append(spec.Processes[1].Allocations, all...)
			machine := spec.Make()
			p := processOf(t, mustOpen(t, machine.Bytes(), withPageFile(machine)), 408).Model()
			for _, a := range all {
				region := p.RegionAt(memimage.Addr(a.Base))
				for i, b := range a.Blocks {
					if page, state := p.Memory.Page(region.Start.Add(uint64(i) * memimage.PageSize)); !bytes.Equal(page, b.Data) {
						t.Errorf("page %d at %v is %v and wrong", i, region.Start, state)
					}
				}
				want := memimage.Run{Range: region.Range, Protection: memimage.Read | memimage.Execute}
				if runs := slices.Collect(p.Memory.Runs(region)); spec.Paging.EntrySize == 8 && !slices.Equal(runs, []memimage.Run{want}) {
					t.Errorf("%+v, want %+v", runs, want)
				}
			}
			p = processOf(t, mustOpen(t, machine.Bytes(), nil), 408).Model()
			for addr, want := range map[memimage.Addr]memimage.PageState{
				0x3002000: memimage.PagedOut, 0x5000000: memimage.PagedOut, 0x202000: memimage.DemandZero, 0x7000000: memimage.Untouched,
			} {
				if page, state := p.Memory.Page(addr); state != want || (page != nil) != want.Readable() {
					t.Errorf("without the page file, %v is %v, want %v", addr, state, want)
				}
			}
		})
	}
}

func TestCompressedPagesAreNamedAsSuch(t *testing.T) {
	spec := windows10().Populate(1, 0)
	spec.Processes[0].Allocations[2].Blocks[0].State = testimage.Compressed
	machine := spec.Make()
	if page, state := processOf(t, mustOpen(t, machine.Bytes(), withPageFile(machine)), 400).Memory().Page(0x200000); page != nil || state != memimage.Compressed {
		t.Error(state)
	}
}

func TestEvictedPagesOfAFileAreOnDisk(t *testing.T) {
	spec := windows10().Populate(1, 0)
	ntdll := &spec.Processes[0].Allocations[1]
	ntdll.Evicted = true
	if page, state := processOf(t, mustOpen(t, spec.Make().Bytes(), nil), 400).Memory().Page(memimage.Addr(ntdll.Base + testimage.CodeRVA)); page != nil || state != memimage.OnDisk {
		t.Error(state)
	}
}

func TestPrivateCopiesAreToldFromSharedPages(t *testing.T) {
	spec, ntdll := windows10().Populate(2, 0), testimage.NTDLL(64)
	spec.Processes[1].Allocations[1] = spec.Processes[1].Allocations[1].Write(0x2100, []byte("patch"))
	k := mustOpen(t, spec.Make().Bytes(), nil)
	base := memimage.Addr(ntdll.Base)
	clean, patched := processOf(t, k, 400).Memory(), processOf(t, k, 408).Memory()
	original := patched.Original(base + 0x2000)
	if clean.Original(base+0x2000).Copied != memimage.No || patched.Original(base+0x1000).Copied != memimage.No ||
		original.Copied != memimage.Yes || !bytes.Equal(original.Data, ntdll.Image()[0x2000:0x3000]) {
		t.Errorf("copied: %v", original.Copied)
	}
}
