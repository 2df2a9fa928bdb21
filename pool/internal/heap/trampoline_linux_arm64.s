//go:build go1.26 && !go1.27 && !race && !asan && !msan

#include "textflag.h"

// fromC takes Enter's arguments and returns its results by the AAPCS64. It
// calls the ABI0 entry, which takes them on the stack and may change any
// register but g (R28). A Go callee keeps its frame pointer just below its
// own frame, which a C caller never uses.
TEXT fromC<>(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	SUB   $208, RSP
	STP   (R19, R20), 48(RSP)
	STP   (R21, R22), 64(RSP)
	STP   (R23, R24), 80(RSP)
	STP   (R25, R26), 96(RSP)
	MOVD  R27, 112(RSP)
	STP   (R29, R30), 128(RSP)
	FSTPD (F8, F9), 144(RSP)
	FSTPD (F10, F11), 160(RSP)
	FSTPD (F12, F13), 176(RSP)
	FSTPD (F14, F15), 192(RSP)

	STP  (R0, R1), 8(RSP)
	MOVD R2, 24(RSP)
	CALL ·Enter(SB)
	LDP  32(RSP), (R0, R1)

	LDP   48(RSP), (R19, R20)
	LDP   64(RSP), (R21, R22)
	LDP   80(RSP), (R23, R24)
	LDP   96(RSP), (R25, R26)
	MOVD  112(RSP), R27
	LDP   128(RSP), (R29, R30)
	FLDPD 144(RSP), (F8, F9)
	FLDPD 160(RSP), (F10, F11)
	FLDPD 176(RSP), (F12, F13)
	FLDPD 192(RSP), (F14, F15)
	ADD   $208, RSP
	RET

DATA ·trampoline(SB)/8, $fromC<>(SB)
GLOBL ·trampoline(SB), NOPTR, $8
