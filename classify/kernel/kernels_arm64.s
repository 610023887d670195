// Not generated, as avo has no arm64. Each function has a portable twin.

#include "go_asm.h"
#include "textflag.h"

// FMAX Vd.4S, Vd.4S, Vm.4S, which Go's assembler lacks.
#define MAX_INTO(d, m) WORD $(0x4e20f400 | (m)<<16 | (d)<<5 | (d))

// POINT sets a register to base + 4 × the field of the tile at an offset.
#define POINT(offset, base, to) \
	MOVD (offset)(R0), to \
	ADD  to<<2, base, to

// POINT_ROWS sets R1 to R6 to the six rows.
#define POINT_ROWS(rows, base) \
	POINT(rows+0, base, R1)  \
	POINT(rows+8, base, R2)  \
	POINT(rows+16, base, R3) \
	POINT(rows+24, base, R4) \
	POINT(rows+32, base, R5) \
	POINT(rows+40, base, R6)

// LOAD_SUMS fills V8 to V31, four to a row.
#define LOAD_SUMS(r1, r2, r3, r4, r5, r6) \
	VLD1 (r1), [V8.S4, V9.S4, V10.S4, V11.S4]   \
	VLD1 (r2), [V12.S4, V13.S4, V14.S4, V15.S4] \
	VLD1 (r3), [V16.S4, V17.S4, V18.S4, V19.S4] \
	VLD1 (r4), [V20.S4, V21.S4, V22.S4, V23.S4] \
	VLD1 (r5), [V24.S4, V25.S4, V26.S4, V27.S4] \
	VLD1 (r6), [V28.S4, V29.S4, V30.S4, V31.S4]

// MULTIPLY_ROW adds the row's next value of A, times the row of B in V0 to V3, to its sums.
#define MULTIPLY_ROW(row, value, s0, s1, s2, s3) \
	VLD1R.P (row)(R9), [value.S4]  \
	VFMLA   V0.S4, value.S4, s0.S4 \
	VFMLA   V1.S4, value.S4, s1.S4 \
	VFMLA   V2.S4, value.S4, s2.S4 \
	VFMLA   V3.S4, value.S4, s3.S4

// FLOOR_ROW raises four sums, from a register number on, to the floor in V0.
#define FLOOR_ROW(first) \
	MAX_INTO(first, 0)   \
	MAX_INTO(first+1, 0) \
	MAX_INTO(first+2, 0) \
	MAX_INTO(first+3, 0)

// func tile16NEON(t *tile, column int)
TEXT ·tile16NEON(SB), NOSPLIT, $0-16
	MOVD t+0(FP), R0
	MOVD column+8(FP), R7
	MOVD tile_b(R0), R1
	POINT(tile_moved+offsets_b, R1, R8)
	ADD  R7<<2, R8
	MOVD tile_c(R0), R1
	POINT(tile_moved+offsets_c, R1, R14)
	ADD  R7<<2, R14
	MOVD tile_bias(R0), R9
	CBNZ R9, biased
	POINT_ROWS(tile_cRows, R14)
	LOAD_SUMS(R1, R2, R3, R4, R5, R6)
	B    started

biased:
	ADD R7<<2, R9
	LOAD_SUMS(R9, R9, R9, R9, R9, R9)

started:
	MOVD tile_a(R0), R1
	POINT(tile_moved+offsets_a, R1, R7)
	MOVD tile_aStep(R0), R9
	LSL  $2, R9
	MOVD tile_bStep(R0), R10
	LSL  $2, R10
	MOVD tile_runs(R0), R11
	MOVD tile_aRun(R0), R13

run:
	POINT_ROWS(tile_aRows, R7)
	MOVD tile_depth(R0), R12

step:
	VLD1.P (R8)(R10), [V0.S4, V1.S4, V2.S4, V3.S4]
	MULTIPLY_ROW(R1, V4, V8, V9, V10, V11)
	MULTIPLY_ROW(R2, V5, V12, V13, V14, V15)
	MULTIPLY_ROW(R3, V6, V16, V17, V18, V19)
	MULTIPLY_ROW(R4, V7, V20, V21, V22, V23)
	MULTIPLY_ROW(R5, V4, V24, V25, V26, V27)
	MULTIPLY_ROW(R6, V5, V28, V29, V30, V31)
	SUBS   $1, R12
	BNE    step
	ADD    R13<<2, R7
	SUBS   $1, R11
	BNE    run

	ADD   $tile_floor, R0, R7
	VLD1R (R7), [V0.S4]
	FLOOR_ROW(8)
	FLOOR_ROW(12)
	FLOOR_ROW(16)
	FLOOR_ROW(20)
	FLOOR_ROW(24)
	FLOOR_ROW(28)
	POINT_ROWS(tile_cRows, R14)
	VST1  [V8.S4, V9.S4, V10.S4, V11.S4], (R1)
	VST1  [V12.S4, V13.S4, V14.S4, V15.S4], (R2)
	VST1  [V16.S4, V17.S4, V18.S4, V19.S4], (R3)
	VST1  [V20.S4, V21.S4, V22.S4, V23.S4], (R4)
	VST1  [V24.S4, V25.S4, V26.S4, V27.S4], (R5)
	VST1  [V28.S4, V29.S4, V30.S4, V31.S4], (R6)
	RET

// func mulAddNEON(dst, a, b, c []float32)
TEXT ·mulAddNEON(SB), NOSPLIT, $0-96
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD a_base+24(FP), R2
	MOVD b_base+48(FP), R3
	MOVD c_base+72(FP), R4

next:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R3), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R4), [V8.S4, V9.S4, V10.S4, V11.S4]
	VFMLA  V0.S4, V4.S4, V8.S4
	VFMLA  V1.S4, V5.S4, V9.S4
	VFMLA  V2.S4, V6.S4, V10.S4
	VFMLA  V3.S4, V7.S4, V11.S4
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], 64(R0)
	SUBS   $16, R1
	BGT    next
	RET

// func maximumNEON(dst, a, b []float32)
TEXT ·maximumNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD a_base+24(FP), R2
	MOVD b_base+48(FP), R3

next:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R3), [V4.S4, V5.S4, V6.S4, V7.S4]
	MAX_INTO(0, 4)
	MAX_INTO(1, 5)
	MAX_INTO(2, 6)
	MAX_INTO(3, 7)
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	SUBS   $16, R1
	BGT    next
	RET
