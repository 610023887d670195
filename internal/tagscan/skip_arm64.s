// Not generated, as avo has no arm64. skipPortable is the twin.

#include "textflag.h"

// TAG fills a register with the next tag. Tags and words are doubled, which drops the top bit.
#define TAG(v) \
	VLD1R.P 4(R2), [v.S4] \
	VADD    v.S4, v.S4, v.S4

// FIND marks in V0 and V2 the words of V1 and V3 that equal a tag.
#define FIND(tag) \
	VCMEQ tag.S4, V1.S4, V4.S4   \
	VCMEQ tag.S4, V3.S4, V5.S4   \
	VORR  V4.B16, V0.B16, V0.B16 \
	VORR  V5.B16, V2.B16, V2.B16

// func skip(data []byte, tags *Scanner) int
TEXT ·skip(SB), NOSPLIT, $0-40
	MOVD data_base+0(FP), R0
	MOVD data_len+8(FP), R1
	MOVD tags+24(FP), R2
	AND  $~63, R1
	MOVD $0, R3
	TAG(V16)
	TAG(V17)
	TAG(V18)
	TAG(V19)
	TAG(V20)
	TAG(V21)
	TAG(V22)
	TAG(V23)
	TAG(V24)
	TAG(V25)

block:
	CMP    R1, R3
	BGE    done
	VLD2.P 32(R0), [V0.S4, V1.S4]
	VLD2.P 32(R0), [V2.S4, V3.S4]
	VADD   V1.S4, V1.S4, V1.S4
	VADD   V3.S4, V3.S4, V3.S4
	VCMEQ  V16.S4, V1.S4, V0.S4
	VCMEQ  V16.S4, V3.S4, V2.S4
	FIND(V17)
	FIND(V18)
	FIND(V19)
	FIND(V20)
	FIND(V21)
	FIND(V22)
	FIND(V23)
	FIND(V24)
	FIND(V25)
	VORR   V2.B16, V0.B16, V0.B16
	VADDP  V0.S4, V0.S4, V0.S4
	VMOV   V0.D[0], R4
	CBNZ   R4, done
	ADD    $64, R3
	B      block

done:
	MOVD R3, ret+32(FP)
	RET
