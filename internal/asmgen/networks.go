package main

import (
	"fmt"
	"log"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vectorUnit is a kind of vector register.
type vectorUnit struct {
	name     string
	bytes    int
	register func() reg.VecVirtual
}

var avx2, avx512 = vectorUnit{"AVX2", 32, YMM}, vectorUnit{"AVX512", 64, ZMM}

func networkKernels() {
	productTile(avx512, 4)
	productTile(avx512, 2)
	productTile(avx2, 2)
	for _, unit := range []vectorUnit{avx512, avx2} {
		valueByValue(unit, "mulAdd", "func(dst, a, b, c []float32)", []string{"b", "c"}, func(a reg.VecVirtual, others []Mem) {
			c := unit.register()
			VMOVUPS(others[1], c)
			VFMADD132PS(others[0], c, a)
		})
		valueByValue(unit, "maximum", "func(dst, a, b []float32)", []string{"b"}, func(a reg.VecVirtual, others []Mem) {
			VMAXPS(others[0], a, a)
		})
	}
}

// valueByValue writes a loop that loads a vector of a, combines it with the others and stores it in dst.
func valueByValue(unit vectorUnit, name, signature string, others []string, combine func(a reg.VecVirtual, others []Mem)) {
	TEXT(name+unit.name, NOSPLIT, signature)
	index, length := GP64(), Load(Param("dst").Len(), GP64())
	operand := func(name string) Mem { return Mem{Base: Load(Param(name).Base(), GP64()), Index: index, Scale: 4} }
	dst, a := operand("dst"), operand("a")
	var operands []Mem
	for _, other := range others {
		operands = append(operands, operand(other))
	}
	XORQ(index, index)
	Label("next")
	value := unit.register()
	VMOVUPS(a, value)
	combine(value, operands)
	VMOVUPS(value, dst)
	ADDQ(Imm(uint64(unit.bytes/4)), index)
	CMPQ(index, length)
	JL(LabelRef("next"))
	VZEROUPPER()
	RET()
}

const (
	tileRows = 6
	// tileType repeats kernel.tile.
	tileType = "struct{a, b, c, bias []float32; aRows, cRows [6]int; aStep, aRun, bStep, depth, runs int; floor float32; moved struct{a, b, c int}; ahead, aheadEnd int}"
)

// tileWriter writes the twin of kernel.tilePortable. The whole tile stays in registers.
type tileWriter struct {
	vectorUnit
	tile gotypes.Component
	sums [tileRows][]reg.VecVirtual
}

func productTile(unit vectorUnit, vectors int) {
	TEXT(fmt.Sprintf("tile%d%s", vectors*unit.bytes/4, unit.name), NOSPLIT, "func(t *"+tileType+", column int)")
	w := tileWriter{vectorUnit: unit, tile: Dereference(Param("t"))}
	for row := range w.sums {
		for range vectors {
			w.sums[row] = append(w.sums[row], unit.register())
		}
	}
	w.start()
	w.multiply()
	w.store()
	VZEROUPPER()
	RET()
}

func (w tileWriter) field(name string) reg.Register { return Load(w.tile.Field(name), GP64()) }

func advance(address, values reg.Register) reg.Register {
	LEAQ(Mem{Base: address, Index: values, Scale: 4}, address)
	return address
}

// moved returns the address in one of the matrices that the tile has moved to.
func (w tileWriter) moved(matrix string) reg.Register {
	return advance(Load(w.tile.Field(matrix).Base(), GP64()), Load(w.tile.Field("moved").Field(matrix), GP64()))
}

func atColumn(address reg.Register) reg.Register {
	return advance(address, Load(Param("column"), GP64()))
}

// eachSum calls do with every sum and its place in C.
func (w tileWriter) eachSum(do func(sum reg.VecVirtual, place Mem)) {
	c := atColumn(w.moved("c"))
	for row, sums := range w.sums {
		offset := Load(w.tile.Field("cRows").Index(row), GP64())
		for v, sum := range sums {
			do(sum, Mem{Base: c, Index: offset, Scale: 4, Disp: v * w.bytes})
		}
	}
}

func (w tileWriter) start() {
	CMPQ(Load(w.tile.Field("bias").Base(), GP64()), Imm(0))
	JNE(LabelRef("biased"))
	w.eachSum(func(sum reg.VecVirtual, place Mem) { VMOVUPS(place, sum) })
	JMP(LabelRef("started"))
	Label("biased")
	bias := atColumn(Load(w.tile.Field("bias").Base(), GP64()))
	for v, first := range w.sums[0] {
		VMOVUPS(Mem{Base: bias, Disp: v * w.bytes}, first)
		for _, sums := range w.sums[1:] {
			VMOVAPS(first, sums[v])
		}
	}
	Label("started")
}

func (w tileWriter) multiply() {
	b, ahead := atColumn(w.moved("b")), w.field("ahead")
	LEAQ(Mem{Base: b, Index: ahead, Scale: 4}, ahead)
	var rows [tileRows]reg.Register
	for row := range rows {
		rows[row] = Load(w.tile.Field("aRows").Index(row), GP64())
	}
	run := w.moved("a")
	bStep, runs := w.field("bStep"), w.field("runs")
	aStep := w.field("aStep")
	SHLQ(Imm(2), aStep)
	SHLQ(Imm(2), bStep)

	Label("run")
	a, left := GP64(), w.field("depth")
	MOVQ(run, a)
	Label("step")
	var weights []reg.VecVirtual
	for v := range w.sums[0] {
		weights = append(weights, w.register())
		VMOVUPS(Mem{Base: b, Disp: v * w.bytes}, weights[v])
	}
	for row, sums := range w.sums {
		value := w.register()
		VBROADCASTSS(Mem{Base: a, Index: rows[row], Scale: 4}, value)
		for v, sum := range sums {
			VFMADD231PS(weights[v], value, sum)
		}
	}
	PREFETCHT1(Mem{Base: ahead})
	ADDQ(Imm(64), ahead)
	ADDQ(aStep, a)
	ADDQ(bStep, b)
	DECQ(left)
	JNZ(LabelRef("step"))
	advance(run, w.field("aRun"))
	DECQ(runs)
	JNZ(LabelRef("run"))
}

func (w tileWriter) store() {
	floor := w.register()
	field, err := w.tile.Field("floor").Resolve()
	if err != nil {
		log.Fatal(err)
	}
	VBROADCASTSS(field.Addr, floor)
	w.eachSum(func(sum reg.VecVirtual, place Mem) {
		VMAXPS(sum, floor, sum)
		VMOVUPS(sum, place)
	})
}
