// Not generated, as avo has no arm64. skipPortable is the twin.

#include "go_asm.h"
#include "textflag.h"

#define BLOCK 16

// OR_EQUAL marks in V4 the bytes of V1 that equal those of a register.
#define OR_EQUAL(v) \
	VCMEQ v.B16, V1.B16, V5.B16 \
	VORR  V5.B16, V4.B16, V4.B16

// func skipNEON(data []byte) int
TEXT ·skipNEON(SB), NOSPLIT, $0-32
	MOVD  data_base+0(FP), R0
	MOVD  data_len+8(FP), R1
	SUB   $(BLOCK+const_sieveSize-1), R1
	MOVD  $0, R2
	VMOVI $0, V16.B16
	VMOVI $1, V17.B16
	VMOVI $4, V18.B16
	VMOVI $6, V19.B16
	VMOVI $0x9f, V20.B16
	VMOVI $const_tcp, V21.B16
	VMOVI $const_udp, V22.B16
	VMOVI $const_icmp6, V23.B16

block:
	CMP   R1, R2
	BGT   done
	ADD   R0, R2, R3
	FMOVQ (R3), F0
	FMOVQ 6(R3), F1
	FMOVQ 7(R3), F2
	VUSHR $4, V0.B16, V0.B16

	// IPv4: the version, and a fragment offset of zero.
	VEOR  V18.B16, V0.B16, V3.B16
	VAND  V20.B16, V1.B16, V5.B16
	VORR  V5.B16, V3.B16, V3.B16
	VORR  V2.B16, V3.B16, V3.B16
	VCMEQ V16.B16, V3.B16, V3.B16

	// IPv6: hop-by-hop options with a hop limit of one, or TCP, UDP or ICMPv6; and the version.
	VEOR  V17.B16, V2.B16, V4.B16
	VORR  V1.B16, V4.B16, V4.B16
	VCMEQ V16.B16, V4.B16, V4.B16
	OR_EQUAL(V21)
	OR_EQUAL(V22)
	OR_EQUAL(V23)
	VCMEQ V19.B16, V0.B16, V5.B16
	VAND  V5.B16, V4.B16, V4.B16

	VORR  V3.B16, V4.B16, V4.B16
	VADDP V4.B16, V4.B16, V4.B16
	VMOV  V4.D[0], R4
	CBNZ  R4, done
	ADD   $BLOCK, R2
	B     block

done:
	MOVD R2, ret+24(FP)
	RET
