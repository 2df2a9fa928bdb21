//go:build !purego

#include "textflag.h"

// BEGIN sets DI and SI to the slices, CX to the result and AX to index 0, or
// returns if there is nothing to do.
#define BEGIN \
	MOVQ    dst_base+0(FP), DI  \
	MOVQ    src_base+24(FP), SI \
	MOVQ    dst_len+8(FP), CX   \
	XORL    AX, AX              \
	CMPB    ·vectors(SB), $0    \
	CMOVQEQ AX, CX              \
	ANDQ    $-16, CX            \
	MOVQ    CX, ret+48(FP)      \
	JNZ     2(PC)               \
	RET

// NEXT goes on to the next 16 elements, or returns.
#define NEXT \
	ADDQ $16, AX \
	CMPQ AX, CX  \
	JLT  loop    \
	VZEROUPPER   \
	RET

#define SPLAT(value, x, y) \
	MOVL         $value, DX \
	VMOVD        DX, x      \
	VPBROADCASTD x, y

// ROUND is NewBF16 on the eight floats in y.
#define ROUND(y) \
	VPSRLD    $16, y, Y2     \
	VPAND     Y13, Y2, Y3    \
	VPADDD    Y14, Y3, Y3    \
	VPADDD    y, Y3, Y3      \
	VPSRLD    $16, Y3, Y3    \
	VPOR      Y15, Y2, Y2    \
	VCMPPS    $3, y, y, y    \
	VBLENDVPS y, Y2, Y3, y

// func narrowF16(dst []F16, src []float32) int
TEXT ·narrowF16(SB), NOSPLIT, $0-56
	BEGIN

loop:
	VMOVUPS   (SI)(AX*4), Y0
	VMOVUPS   32(SI)(AX*4), Y1
	VCVTPS2PH $0, Y0, (DI)(AX*2)
	VCVTPS2PH $0, Y1, 16(DI)(AX*2)
	NEXT

// func narrowBF16(dst []BF16, src []float32) int
TEXT ·narrowBF16(SB), NOSPLIT, $0-56
	BEGIN
	SPLAT(1, X13, Y13)
	SPLAT(0x7FFF, X14, Y14)
	SPLAT(0x40, X15, Y15)

loop:
	VMOVUPS   (SI)(AX*4), Y0
	VMOVUPS   32(SI)(AX*4), Y1
	ROUND(Y0)
	ROUND(Y1)
	VPACKUSDW Y1, Y0, Y0
	VPERMQ    $0xD8, Y0, Y0
	VMOVDQU   Y0, (DI)(AX*2)
	NEXT

// func widenF16(dst []float32, src []F16) int
TEXT ·widenF16(SB), NOSPLIT, $0-56
	BEGIN

loop:
	VCVTPH2PS (SI)(AX*2), Y0
	VCVTPH2PS 16(SI)(AX*2), Y1
	VMOVUPS   Y0, (DI)(AX*4)
	VMOVUPS   Y1, 32(DI)(AX*4)
	NEXT

// func widenBF16(dst []float32, src []BF16) int
TEXT ·widenBF16(SB), NOSPLIT, $0-56
	BEGIN

loop:
	VPMOVZXWD (SI)(AX*2), Y0
	VPMOVZXWD 16(SI)(AX*2), Y1
	VPSLLD    $16, Y0, Y0
	VPSLLD    $16, Y1, Y1
	VMOVDQU   Y0, (DI)(AX*4)
	VMOVDQU   Y1, 32(DI)(AX*4)
	NEXT
