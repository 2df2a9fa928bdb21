//go:build go1.26 && !go1.28 && !race && !asan && !msan

#include "textflag.h"

// fromC translates a System V call into a call of Enter by Go's register ABI,
// under which the callee may change any register, and may spill its arguments
// to the bottom of the caller's frame.
TEXT fromC<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	ADJSP $88
	MOVQ BX, 40(SP)
	MOVQ BP, 48(SP)
	MOVQ R12, 56(SP)
	MOVQ R13, 64(SP)
	MOVQ R14, 72(SP)
	MOVQ R15, 80(SP)

	LEAQ  noGoroutine<>(SB), R14
	XORPS X15, X15
	MOVQ  DI, AX
	MOVQ  SI, BX
	MOVQ  CX, DI
	MOVQ  DX, CX
	MOVQ  ·enter(SB), DX
	MOVQ  (DX), R12
	CALL  R12
	MOVQ  BX, DX

	MOVQ 40(SP), BX
	MOVQ 48(SP), BP
	MOVQ 56(SP), R12
	MOVQ 64(SP), R13
	MOVQ 72(SP), R14
	MOVQ 80(SP), R15
	ADJSP $-88
	RET

GLOBL noGoroutine<>(SB), NOPTR, $32

DATA  ·trampoline(SB)/8, $fromC<>(SB)
GLOBL ·trampoline(SB), NOPTR, $8
