package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// skipToHeader is the twin of packet.skipPortable, for the whole blocks of data.
func skipToHeader() {
	const blockSize, sieveSize, ahead = 32, 8, 1024
	TEXT("skipAVX2", NOSPLIT, "func(data []byte) int")
	data := Load(Param("data").Base(), GP64())
	last := Load(Param("data").Len(), GP64())
	at, hits := GP64(), GP32()
	XORQ(at, at)
	SUBQ(Imm(blockSize+sieveSize-1), last)
	every := map[uint32]reg.VecVirtual{}
	for _, value := range []uint32{1, 6, 17, 58, 0x40, 0x60, 0x9f, 0xf0} {
		scalar, vector := GP32(), YMM()
		MOVL(U32(value), scalar)
		VMOVD(scalar, vector.AsX())
		VPBROADCASTB(vector.AsX(), vector)
		every[value] = vector
	}
	zero := YMM()
	VPXOR(zero, zero, zero)

	Label("block")
	CMPQ(at, last)
	JG(LabelRef("done"))
	byteAt := func(offset int) Mem { return Mem{Base: data, Index: at, Scale: 1, Disp: offset} }
	version, seventh, eighth, four, six, part := YMM(), YMM(), YMM(), YMM(), YMM(), YMM()
	PREFETCHT0(byteAt(ahead))
	VPAND(byteAt(0), every[0xf0], version)
	VMOVDQU(byteAt(6), seventh)
	VMOVDQU(byteAt(7), eighth)
	Comment("IPv4: the version, and a fragment offset of zero.")
	VPXOR(every[0x40], version, four)
	VPAND(every[0x9f], seventh, part)
	VPOR(part, four, four)
	VPOR(eighth, four, four)
	VPCMPEQB(zero, four, four)
	Comment("IPv6: hop-by-hop options with a hop limit of one, or TCP, UDP or ICMPv6; and the version.")
	VPXOR(every[1], eighth, six)
	VPOR(seventh, six, six)
	VPCMPEQB(zero, six, six)
	for _, protocol := range []uint32{6, 17, 58} {
		VPCMPEQB(every[protocol], seventh, part)
		VPOR(part, six, six)
	}
	VPCMPEQB(every[0x60], version, part)
	VPAND(part, six, six)
	VPOR(four, six, six)
	VPMOVMSKB(six, hits)
	TESTL(hits, hits)
	JNZ(LabelRef("found"))
	ADDQ(Imm(blockSize), at)
	JMP(LabelRef("block"))

	Label("found")
	BSFL(hits, hits)
	ADDQ(hits.As64(), at)
	Label("done")
	Store(at, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
