//go:build !purego

#include "textflag.h"

// The conversions are spelt as words because Go's assembler lacks them.

// BEGIN sets R0 and R1 to the slices and R2 to the result, or returns if there
// is nothing to do.
#define BEGIN \
	MOVD dst_base+0(FP), R0  \
	MOVD src_base+24(FP), R1 \
	MOVD dst_len+8(FP), R2   \
	AND  $-8, R2             \
	MOVD R2, ret+48(FP)      \
	CBNZ R2, loop            \
	RET

// NEXT goes on to the next 8 elements, or returns.
#define NEXT \
	SUB  $8, R2   \
	CBNZ R2, loop \
	RET

// func narrowF16(dst []F16, src []float32) int
TEXT ·narrowF16(SB), NOSPLIT, $0-56
	BEGIN

loop:
	VLD1.P 32(R1), [V0.S4, V1.S4]
	WORD   $0x0e216802            // FCVTN  V2.4H, V0.4S
	WORD   $0x4e216822            // FCVTN2 V2.8H, V1.4S
	VST1.P [V2.H8], 16(R0)
	NEXT

// func widenF16(dst []float32, src []F16) int
TEXT ·widenF16(SB), NOSPLIT, $0-56
	BEGIN

loop:
	VLD1.P 16(R1), [V2.H8]
	WORD   $0x0e217840            // FCVTL  V0.4S, V2.4H
	WORD   $0x4e217841            // FCVTL2 V1.4S, V2.8H
	VST1.P [V0.S4, V1.S4], 32(R0)
	NEXT
