#include "textflag.h"

// A Row is eight registers, or four wide ones. EACH applies OP(offset, register) to all of them.
#define EACH(OP) OP(0, Y0); OP(32, Y1); OP(64, Y2); OP(96, Y3); OP(128, Y4); OP(160, Y5); OP(192, Y6); OP(224, Y7)
#define EACH_WIDE(OP) OP(0, Z0); OP(64, Z1); OP(128, Z2); OP(192, Z3)
#define IF_WIDE(label) CMPB ·hasAVX512(SB), $0; JNE label
#define OR_ELSE(twin) CMPB ·hasAVX2(SB), $0; JNE 2(PC); JMP twin(SB)

#define ZERO(o, R) VXORPD R, R, R
#define LOAD(o, R) VMOVUPD o(DI), R
#define STORE(o, R) VMOVUPD R, o(DI)
#define ADD_SCALED(o, R) VFMADD231PD o(SI), Y8, R
#define TIMES_X_PLUS_Y(o, R) VMOVUPD o(DX), Y8; VFMADD213PD o(DI), Y8, R
#define ADD_PRODUCT(o, R) VMULPD o(DX), Y8, Y9; VFMADD231PD o(SI), Y9, R
#define ZERO_WIDE(o, R) VPXORQ R, R, R
#define ADD_SCALED_WIDE(o, R) VFMADD231PD o(SI), Z8, R
#define TIMES_X_PLUS_Y_WIDE(o, R) VMOVUPD o(DX), Z8; VFMADD213PD o(DI), Z8, R
#define ADD_PRODUCT_WIDE(o, R) VMULPD o(DX), Z8, Z9; VFMADD231PD o(SI), Z9, R
#define TIMES(o, R) VMULPD o(DX), R, R
#define STORE_PRODUCT(o, R) VMULPD o(SI), R, Y8; VMOVUPD Y8, o(DI)

// START_CURVE reads the three slices of a curve, and counts their registers in CX.
#define START_CURVE \
	MOVQ   value_base+0(FP), DI;  \
	MOVQ   slope_base+24(FP), DX; \
	MOVQ   z_base+48(FP), SI;     \
	MOVQ   z_len+56(FP), CX;      \
	SHLQ   $3, CX;                \
	XORQ   AX, AX;                \
	VXORPD Y15, Y15, Y15

// func combine(y, x *Row, rows []Row, c []float64)
TEXT ·combine(SB), NOSPLIT, $0-64
	OR_ELSE(·combineGo)
	MOVQ y+0(FP), DI
	MOVQ x+8(FP), DX
	MOVQ rows_base+16(FP), SI
	MOVQ c_base+40(FP), BX
	MOVQ c_len+48(FP), CX
	IF_WIDE(wide)
	EACH(ZERO)
	JMP  test

loop:
	VBROADCASTSD (BX), Y8
	EACH(ADD_SCALED)
	ADDQ $256, SI
	ADDQ $8, BX

test:
	DECQ CX
	JGE  loop
	EACH(TIMES_X_PLUS_Y)
	EACH(STORE)
	VZEROUPPER
	RET

wide:
	EACH_WIDE(ZERO_WIDE)
	JMP wideTest

wideLoop:
	VBROADCASTSD (BX), Z8
	EACH_WIDE(ADD_SCALED_WIDE)
	ADDQ $256, SI
	ADDQ $8, BX

wideTest:
	DECQ CX
	JGE  wideLoop
	EACH_WIDE(TIMES_X_PLUS_Y_WIDE)
	EACH_WIDE(STORE)
	VZEROUPPER
	RET

// func inner(y *Row, a, b []Row, c []float64)
TEXT ·inner(SB), NOSPLIT, $0-80
	OR_ELSE(·innerGo)
	MOVQ y+0(FP), DI
	MOVQ a_base+8(FP), SI
	MOVQ b_base+32(FP), DX
	MOVQ c_base+56(FP), BX
	MOVQ c_len+64(FP), CX
	IF_WIDE(wide)
	EACH(LOAD)
	JMP  test

loop:
	VBROADCASTSD (BX), Y8
	EACH(ADD_PRODUCT)
	ADDQ $256, SI
	ADDQ $256, DX
	ADDQ $8, BX

test:
	DECQ CX
	JGE  loop
	EACH(STORE)
	VZEROUPPER
	RET

wide:
	EACH_WIDE(LOAD)
	JMP wideTest

wideLoop:
	VBROADCASTSD (BX), Z8
	EACH_WIDE(ADD_PRODUCT_WIDE)
	ADDQ $256, SI
	ADDQ $256, DX
	ADDQ $8, BX

wideTest:
	DECQ CX
	JGE  wideLoop
	EACH_WIDE(STORE)
	VZEROUPPER
	RET

// FINISH_DOT adds the lanes of Y8 to out, and moves on to the next row.
#define FINISH_DOT \
	VEXTRACTF128 $1, Y8, X9;   \
	VADDPD       X9, X8, X8;   \
	VUNPCKHPD    X8, X8, X9;   \
	VADDSD       (BX), X8, X8; \
	VADDSD       X9, X8, X8;   \
	VMOVSD       X8, (BX);     \
	ADDQ         $256, SI;     \
	ADDQ         $8, BX

// func dots(out []float64, rows []Row, x, z *Row)
TEXT ·dots(SB), NOSPLIT, $0-64
	OR_ELSE(·dotsGo)
	MOVQ out_base+0(FP), BX
	MOVQ out_len+8(FP), CX
	MOVQ rows_base+24(FP), SI
	MOVQ x+48(FP), DI
	MOVQ z+56(FP), DX
	IF_WIDE(wide)
	EACH(LOAD)
	EACH(TIMES)
	JMP  test

loop:
	VMULPD       (SI), Y0, Y8
	VMULPD       32(SI), Y1, Y9
	VFMADD231PD  64(SI), Y2, Y8
	VFMADD231PD  96(SI), Y3, Y9
	VFMADD231PD  128(SI), Y4, Y8
	VFMADD231PD  160(SI), Y5, Y9
	VFMADD231PD  192(SI), Y6, Y8
	VFMADD231PD  224(SI), Y7, Y9
	VADDPD       Y9, Y8, Y8
	FINISH_DOT

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

wide:
	EACH_WIDE(LOAD)
	EACH_WIDE(TIMES)
	JMP wideTest

wideLoop:
	VMULPD        (SI), Z0, Z8
	VFMADD231PD   64(SI), Z1, Z8
	VFMADD231PD   128(SI), Z2, Z8
	VFMADD231PD   192(SI), Z3, Z8
	VEXTRACTF64X4 $1, Z8, Y9
	VADDPD        Y9, Y8, Y8
	FINISH_DOT

wideTest:
	DECQ CX
	JGE  wideLoop
	VZEROUPPER
	RET

// func scale(dst, src []Row, x *Row)
TEXT ·scale(SB), NOSPLIT, $0-56
	OR_ELSE(·scaleGo)
	MOVQ x+48(FP), DI
	EACH(LOAD)
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI
	JMP  test

loop:
	EACH(STORE_PRODUCT)
	ADDQ $256, SI
	ADDQ $256, DI

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

// func spread(dst, src []Row, stride int, c []float64)
TEXT ·spread(SB), NOSPLIT, $0-80
	OR_ELSE(·spreadGo)
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ stride+48(FP), DX
	SHLQ $8, DX
	MOVQ c_base+56(FP), BX
	MOVQ c_len+64(FP), CX
	JMP  test

loop:
	VBROADCASTSD (BX), Y8
	EACH(LOAD)
	EACH(ADD_SCALED)
	EACH(STORE)
	ADDQ DX, SI
	ADDQ $256, DI
	ADDQ $8, BX

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

// R8 is gₙ and R9 is gₙ₋₁, which gₙ₊₁ replaces.
#define RECUR(o, R) \
	VMOVUPD     o(R8), R;      \
	VADDPD      o(DI), R, Y10; \
	VMOVUPD     Y10, o(DI);    \
	VMULPD      o(DX), Y9, Y11; \
	VMULPD      o(R9), Y11, Y11; \
	VMULPD      o(SI), Y8, Y10; \
	VFMSUB213PD Y11, Y10, R;   \
	VMOVUPD     R, o(R9)

// With wide registers, gₙ and gₙ₋₁ stay in them.
#define RECUR_WIDE(o, now, before) \
	VADDPD      o(DI), now, Z10;  \
	VMOVUPD     Z10, o(DI);       \
	VMULPD      o(DX), Z9, Z11;   \
	VMULPD      o(SI), Z8, Z10;   \
	VMULPD      before, Z11, Z11; \
	VMOVAPD     now, before;      \
	VFMSUB213PD Z11, Z10, now
#define LOAD_STATE(o, now, before) VMOVUPD o(R8), now; VMOVUPD o(R9), before
#define EACH_PAIR(OP) OP(0, Z0, Z4); OP(64, Z1, Z5); OP(128, Z2, Z6); OP(192, Z3, Z7)

// func recur(out []Row, state *[2]Row, x, q *Row, up, back []float64)
TEXT ·recur(SB), NOSPLIT, $0-96
	OR_ELSE(·recurGo)
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ state+24(FP), R8
	LEAQ 256(R8), R9
	MOVQ x+32(FP), SI
	MOVQ q+40(FP), DX
	MOVQ up_base+48(FP), AX
	MOVQ back_base+72(FP), BX
	IF_WIDE(wide)
	JMP  test

loop:
	VBROADCASTSD (AX), Y8
	VBROADCASTSD (BX), Y9
	EACH(RECUR)
	XCHGQ R8, R9
	ADDQ  $256, DI
	ADDQ  $8, AX
	ADDQ  $8, BX

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

wide:
	EACH_PAIR(LOAD_STATE)
	JMP wideTest

wideLoop:
	VBROADCASTSD (AX), Z8
	VBROADCASTSD (BX), Z9
	EACH_PAIR(RECUR_WIDE)
	ADDQ $256, DI
	ADDQ $8, AX
	ADDQ $8, BX

wideTest:
	DECQ CX
	JGE  wideLoop
	VZEROUPPER
	RET

// func multiply(dst, src []Row, c []float64, down, across int)
TEXT ·multiply(SB), NOSPLIT, $0-88
	OR_ELSE(·multiplyGo)
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ c_base+48(FP), R9
	MOVQ down+72(FP), R10
	MOVQ across+80(FP), R11
	JMP  test

row:
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	MOVQ R9, BX
	IF_WIDE(wide)
	EACH(LOAD)

loop:
	VBROADCASTSD (BX), Y8
	EACH(ADD_SCALED)
	ADDQ $256, SI
	LEAQ (BX)(R11*8), BX
	DECQ CX
	JG   loop
	EACH(STORE)
	JMP  next

wide:
	EACH_WIDE(LOAD)

wideLoop:
	VBROADCASTSD (BX), Z8
	EACH_WIDE(ADD_SCALED_WIDE)
	ADDQ $256, SI
	LEAQ (BX)(R11*8), BX
	DECQ CX
	JG   wideLoop
	EACH_WIDE(STORE)

next:
	ADDQ $256, DI
	LEAQ (R9)(R10*8), R9

test:
	DECQ R8
	JGE  row
	VZEROUPPER
	RET

// func ramp(value, slope, z []Row, start, gain, rounding, steepness, one float64)
TEXT ·ramp(SB), NOSPLIT, $0-112
	OR_ELSE(·rampGo)
	START_CURVE
	VBROADCASTSD start+72(FP), Y8
	VBROADCASTSD gain+80(FP), Y9
	VBROADCASTSD rounding+88(FP), Y10
	VBROADCASTSD steepness+96(FP), Y11
	VBROADCASTSD one+104(FP), Y12
	JMP          test

loop:
	VMOVUPD      (SI)(AX*1), Y0
	VSUBPD       Y8, Y0, Y0
	VMULPD       Y11, Y0, Y1
	VMAXPD       Y15, Y1, Y1
	VMINPD       Y12, Y1, Y1
	VFNMADD231PD Y10, Y1, Y0
	VMULPD       Y9, Y1, Y1
	VFMADD213PD  (DI)(AX*1), Y1, Y0
	VADDPD       (DX)(AX*1), Y1, Y1
	VMOVUPD      Y0, (DI)(AX*1)
	VMOVUPD      Y1, (DX)(AX*1)
	ADDQ         $32, AX

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET

// HALVES loads the same two coefficients of two cubics.
#define HALVES(o, first, second, X, Y) VMOVUPD o(BX)(first*1), X; VINSERTF128 $1, o(BX)(second*1), Y, Y

// func spline(value, slope, z []Row, cubics [][4]float64, density, middle, last float64)
TEXT ·spline(SB), NOSPLIT, $0-120
	OR_ELSE(·splineGo)
	START_CURVE
	MOVQ         cubics_base+72(FP), BX
	VBROADCASTSD density+96(FP), Y8
	VBROADCASTSD middle+104(FP), Y9
	VBROADCASTSD last+112(FP), Y10
	JMP          test

loop:
	VMOVUPD     (SI)(AX*1), Y0
	VFMADD213PD Y9, Y8, Y0
	VMAXPD      Y15, Y0, Y0     // also turns NaN into 0
	VMINPD      Y10, Y0, Y0
	VCVTTPD2DQY Y0, X1
	VROUNDPD    $3, Y0, Y2
	VSUBPD      Y2, Y0, Y0
	VPSLLD      $5, X1, X1
	VMOVQ       X1, R9
	VPEXTRQ     $1, X1, R11
	MOVL        R9, R8
	MOVL        R11, R10
	SHRQ        $32, R9
	SHRQ        $32, R11
	HALVES(0, R8, R10, X1, Y1)
	HALVES(0, R9, R11, X2, Y2)
	HALVES(16, R8, R10, X3, Y3)
	HALVES(16, R9, R11, X4, Y4)
	VUNPCKLPD   Y2, Y1, Y5      // the coefficients of 1, x, x² and x³
	VUNPCKHPD   Y2, Y1, Y1
	VUNPCKLPD   Y4, Y3, Y2
	VUNPCKHPD   Y4, Y3, Y3
	VFMADD231PD Y0, Y3, Y2
	VFMADD213PD Y2, Y0, Y3
	VFMADD231PD Y0, Y2, Y1
	VFMADD213PD Y1, Y0, Y3
	VFMADD231PD Y0, Y1, Y5
	VMULPD      Y8, Y3, Y3
	VMOVUPD     Y5, (DI)(AX*1)
	VMOVUPD     Y3, (DX)(AX*1)
	ADDQ        $32, AX

test:
	DECQ CX
	JGE  loop
	VZEROUPPER
	RET
