//go:build go1.26 && !go1.27 && !race && !asan && !msan

#include "textflag.h"

// fromC takes Enter's arguments and returns its results by the System V ABI.
// It calls the ABI0 entry, which takes them on the stack and may change any
// register.
TEXT fromC<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	ADJSP $88
	MOVQ BX, 40(SP)
	MOVQ BP, 48(SP)
	MOVQ R12, 56(SP)
	MOVQ R13, 64(SP)
	MOVQ R14, 72(SP)
	MOVQ R15, 80(SP)

	MOVQ DI, 0(SP)
	MOVQ SI, 8(SP)
	MOVQ DX, 16(SP)
	CALL ·Enter(SB)
	MOVQ 24(SP), AX
	MOVQ 32(SP), DX

	MOVQ 40(SP), BX
	MOVQ 48(SP), BP
	MOVQ 56(SP), R12
	MOVQ 64(SP), R13
	MOVQ 72(SP), R14
	MOVQ 80(SP), R15
	ADJSP $-88
	RET

DATA ·trampoline(SB)/8, $fromC<>(SB)
GLOBL ·trampoline(SB), NOPTR, $8
