//go:build go1.26 && !go1.28 && !race && !asan && !msan

#include "textflag.h"

// fromC translates an AAPCS64 call into a call of Enter by Go's register ABI.
// Arguments and results are in the same registers, but the callee may change
// any other, and may spill its arguments to the bottom of the caller's frame.
TEXT fromC<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	SUB   $208, RSP
	STP   (R19, R20), 48(RSP)
	STP   (R21, R22), 64(RSP)
	STP   (R23, R24), 80(RSP)
	STP   (R25, R26), 96(RSP)
	STP   (R27, g), 112(RSP)
	STP   (R29, R30), 128(RSP)
	FSTPD (F8, F9), 144(RSP)
	FSTPD (F10, F11), 160(RSP)
	FSTPD (F12, F13), 176(RSP)
	FSTPD (F14, F15), 192(RSP)

	MOVD $noGoroutine<>(SB), g
	MOVD ·enter(SB), R26
	MOVD (R26), R4
	CALL (R4)

	LDP   48(RSP), (R19, R20)
	LDP   64(RSP), (R21, R22)
	LDP   80(RSP), (R23, R24)
	LDP   96(RSP), (R25, R26)
	LDP   112(RSP), (R27, g)
	LDP   128(RSP), (R29, R30)
	FLDPD 144(RSP), (F8, F9)
	FLDPD 160(RSP), (F10, F11)
	FLDPD 176(RSP), (F12, F13)
	FLDPD 192(RSP), (F14, F15)
	ADD   $208, RSP
	RET

GLOBL noGoroutine<>(SB), NOPTR, $32

DATA  ·trampoline(SB)/8, $fromC<>(SB)
GLOBL ·trampoline(SB), NOPTR, $8
