// Not generated, as avo has no arm64. Each function has a portable twin.

#include "go_asm.h"
#include "textflag.h"

// SMLAL and SMLAL2, which Go's assembler lacks: add Vn.8H times the weight V4.H[i] to V6.4S and V7.4S.
#define WEIGH(n, i) \
	WORD $(0x0f442006 | (i)<<20 | (n)<<5) \
	WORD $(0x4f442007 | (i)<<20 | (n)<<5)

// func codes(patterns, band []uint32, stride int, points *[lbpPoints]samplePoint)
TEXT ·codes(SB), NOSPLIT, $0-64
	MOVD  patterns_base+0(FP), R0
	MOVD  patterns_len+8(FP), R1
	MOVD  band_base+24(FP), R2
	MOVD  stride+48(FP), R3
	MOVD  $(4*const_lbpRadius), R4
	MADD  R3, R4, R4, R4
	VMOVI $0xff, V20.B16

pixels:
	// A point counts when its negated brightness plus the centre's, less 1, is negative.
	ADD    R2, R4, R5
	VLD2   (R5), [V0.H8, V1.H8]
	VUSHLL $const_weightBits, V0.H4, V16.S4
	VUSHLL2 $const_weightBits, V0.H8, V17.S4
	VADD   V20.S4, V16.S4, V16.S4
	VADD   V20.S4, V17.S4, V17.S4
	VMOVI  $0, V18.B16
	VMOVI  $0, V19.B16
	MOVD   points+56(FP), R6
	MOVD   $const_lbpPoints, R7

point:
	MOVD  samplePoint_offset(R6), R5
	FMOVD samplePoint_upper(R6), F4
	ADD   R5<<2, R2, R5
	VLD2  (R5), [V0.H8, V1.H8]
	ADD   R3<<2, R5
	VLD2  (R5), [V2.H8, V3.H8]
	VMOV  V16.B16, V6.B16
	VMOV  V17.B16, V7.B16
	WEIGH(0, 0)
	WEIGH(1, 1)
	WEIGH(2, 2)
	WEIGH(3, 3)
	VADD  V18.S4, V18.S4, V18.S4
	VADD  V19.S4, V19.S4, V19.S4
	VUSRA $31, V6.S4, V18.S4
	VUSRA $31, V7.S4, V19.S4
	ADD   $samplePoint__size, R6
	SUBS  $1, R7
	BNE   point

	VST1.P [V18.S4, V19.S4], 32(R0)
	ADD    $32, R2
	SUBS   $8, R1
	BGT    pixels
	RET

// RIM moves one line of one disk: the value at its left end leaves, and the one past its right end enters.
#define RIM(half, line, counts, sum) \
	MOVHU (2*(const_radius-half))(line), R19   \
	MOVWU (counts)(R19<<2), R20                \
	SUBW  $1, R20                              \
	MOVW  R20, (counts)(R19<<2)                \
	MOVD  (R4)(R20<<3), R20                    \
	SUB   R20, sum                             \
	MOVHU (2*(const_radius+half+1))(line), R19 \
	MOVWU (counts)(R19<<2), R20                \
	MOVD  (R4)(R20<<3), R21                    \
	ADD   R21, sum                             \
	ADDW  $1, R20                              \
	MOVW  R20, (counts)(R19<<2)

// RIMS moves the next line of all four disks, which has a half width.
#define RIMS(half) \
	ADD R3<<1, R13, R14    \
	ADD R3<<2, R13, R15    \
	ADD R3<<2, R14, R16    \
	RIM(half, R13, R5, R9)  \
	RIM(half, R14, R6, R10) \
	RIM(half, R15, R7, R11) \
	RIM(half, R16, R8, R12) \
	MOVD R14, R13

#define BEYOND(counts) \
	MOVWU  (4*const_outside)(counts), R19 \
	MOVD.P R19, 8(R0)

// func slide(steps []step, band []uint16, stride int, counts *disks, rise *[512]int64)
TEXT ·slide(SB), NOSPLIT, $0-72
	MOVD steps_base+0(FP), R0
	MOVD steps_len+8(FP), R1
	MOVD band_base+24(FP), R2
	MOVD stride+48(FP), R3
	MOVD rise+64(FP), R4
	MOVD counts+56(FP), R5
	ADD  $(4*512), R5, R6
	ADD  $(4*512), R6, R7
	ADD  $(4*512), R7, R8
	MOVD $0, R9
	MOVD $0, R10
	MOVD $0, R11
	MOVD $0, R12

step:
	MOVD R2, R13
	RIMS(0); RIMS(4); RIMS(6); RIMS(7); RIMS(8); RIMS(8); RIMS(9)
	RIMS(9); RIMS(9); RIMS(9); RIMS(10); RIMS(9); RIMS(9); RIMS(9)
	RIMS(9); RIMS(8); RIMS(8); RIMS(7); RIMS(6); RIMS(4); RIMS(0)
	STP.P (R9, R10), 16(R0)
	STP.P (R11, R12), 16(R0)
	BEYOND(R5)
	BEYOND(R6)
	BEYOND(R7)
	BEYOND(R8)
	ADD   $2, R2
	SUBS  $1, R1
	BGT   step
	RET
