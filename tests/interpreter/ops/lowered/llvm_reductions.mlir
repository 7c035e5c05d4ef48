// The plain reductions fold every lane. Those of vp fold their start, and the lanes that are both
// below the length and on in the mask: here the first and the third.
!i = vector<4xi8>
!f = vector<4xf32>
!mask = vector<4xi1>

func.func @integers() {
  %v = llvm.mlir.constant(dense<[7, -3, 5, 1]> : !i) : !i
  %start = llvm.mlir.constant(-2 : i8) : i8
  %on = llvm.mlir.constant(dense<[true, false, true, true]> : !mask) : !mask
  %length = llvm.mlir.constant(3 : i32) : i32
  "llvm.intr.vector.reduce.add"(%v) : (!i) -> i8  // = 10
  "llvm.intr.vector.reduce.mul"(%v) : (!i) -> i8  // = -105
  "llvm.intr.vector.reduce.and"(%v) : (!i) -> i8  // = 1
  "llvm.intr.vector.reduce.or"(%v) : (!i) -> i8  // = -1
  "llvm.intr.vector.reduce.xor"(%v) : (!i) -> i8  // = -2
  "llvm.intr.vector.reduce.smax"(%v) : (!i) -> i8  // = 7
  "llvm.intr.vector.reduce.smin"(%v) : (!i) -> i8  // = -3
  "llvm.intr.vector.reduce.umax"(%v) : (!i) -> i8  // = -3
  "llvm.intr.vector.reduce.umin"(%v) : (!i) -> i8  // = 1
  "llvm.intr.vp.reduce.add"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = 10
  "llvm.intr.vp.reduce.mul"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = -70
  "llvm.intr.vp.reduce.and"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = 4
  "llvm.intr.vp.reduce.or"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = -1
  "llvm.intr.vp.reduce.xor"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = -4
  "llvm.intr.vp.reduce.smax"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = 7
  "llvm.intr.vp.reduce.smin"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = -2
  "llvm.intr.vp.reduce.umax"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = -2
  "llvm.intr.vp.reduce.umin"(%start, %v, %on, %length) : (i8, !i, !mask, i32) -> i8  // = 5
  return
}

func.func @floats() {
  %v = llvm.mlir.constant(dense<[2.0, -3.0, 5.0, 1.0]> : !f) : !f
  %nan = llvm.mlir.constant(dense<[2.0, -3.0, 0x7FC00000, 1.0]> : !f) : !f
  %start = llvm.mlir.constant(0.5 : f32) : f32
  %on = llvm.mlir.constant(dense<[true, false, true, true]> : !mask) : !mask
  %length = llvm.mlir.constant(3 : i32) : i32
  "llvm.intr.vector.reduce.fadd"(%start, %v) : (f32, !f) -> f32  // = 5.5
  "llvm.intr.vector.reduce.fmul"(%start, %v) : (f32, !f) -> f32  // = -15
  "llvm.intr.vector.reduce.fmax"(%nan) : (!f) -> f32  // = 2
  "llvm.intr.vector.reduce.fmin"(%nan) : (!f) -> f32  // = -3
  "llvm.intr.vector.reduce.fmaximum"(%nan) : (!f) -> f32  // = nan
  "llvm.intr.vector.reduce.fminimum"(%nan) : (!f) -> f32  // = nan
  "llvm.intr.vector.reduce.fmaximum"(%v) : (!f) -> f32  // = 5
  "llvm.intr.vector.reduce.fminimum"(%v) : (!f) -> f32  // = -3
  "llvm.intr.vp.reduce.fadd"(%start, %v, %on, %length) : (f32, !f, !mask, i32) -> f32  // = 7.5
  "llvm.intr.vp.reduce.fmul"(%start, %v, %on, %length) : (f32, !f, !mask, i32) -> f32  // = 5
  "llvm.intr.vp.reduce.fmax"(%start, %nan, %on, %length) : (f32, !f, !mask, i32) -> f32  // = 2
  "llvm.intr.vp.reduce.fmin"(%start, %nan, %on, %length) : (f32, !f, !mask, i32) -> f32  // = 0.5
  "llvm.intr.vp.reduce.fmaximum"(%start, %nan, %on, %length) : (f32, !f, !mask, i32) -> f32  // = nan
  "llvm.intr.vp.reduce.fminimum"(%start, %v, %on, %length) : (f32, !f, !mask, i32) -> f32  // = 0.5
  return
}
