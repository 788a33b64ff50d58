#include "textflag.h"

#define CLEAR(a, b, c) VXORPD a, a, a; VXORPD b, b, b; VXORPD c, c, c
#define ADD(at, a, b, c) VBROADCASTSD at(SI), Y15; VFMADD231PD Y12, Y15, a; VFMADD231PD Y13, Y15, b; VFMADD231PD Y14, Y15, c
#define STORE(at, a, b, c) VMOVUPD a, at(DI); VMOVUPD b, (at+32)(DI); VMOVUPD c, (at+64)(DI)

// Y0 to Y11 hold the tile, three registers a row.
TEXT ·kernel(SB), NOSPLIT, $0-32
	MOVQ tile+0(FP), DI
	MOVQ left+8(FP), SI
	MOVQ right+16(FP), DX
	MOVQ n+24(FP), CX
	CLEAR(Y0, Y1, Y2)
	CLEAR(Y3, Y4, Y5)
	CLEAR(Y6, Y7, Y8)
	CLEAR(Y9, Y10, Y11)

loop:
	VMOVUPD (DX), Y12
	VMOVUPD 32(DX), Y13
	VMOVUPD 64(DX), Y14
	ADD(0, Y0, Y1, Y2)
	ADD(8, Y3, Y4, Y5)
	ADD(16, Y6, Y7, Y8)
	ADD(24, Y9, Y10, Y11)
	ADDQ $32, SI
	ADDQ $96, DX
	DECQ CX
	JNZ  loop

	STORE(0, Y0, Y1, Y2)
	STORE(96, Y3, Y4, Y5)
	STORE(192, Y6, Y7, Y8)
	STORE(288, Y9, Y10, Y11)
	VZEROUPPER
	RET
