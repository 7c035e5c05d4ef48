!i = vector<4xi8>
!f = vector<4xf32>

func.func @integers() {
  %a = llvm.mlir.constant(dense<[7, -7, 127, 0]> : !i) : !i  // = [7, -7, 127, 0]
  %b = llvm.mlir.constant(dense<2> : !i) : !i
  llvm.add %a, %b : !i                // = [9, -5, -127, 2]
  llvm.add %a, %b overflow<nsw> : !i  // = [9, -5, poison, 2]
  llvm.sub %a, %b : !i                // = [5, -9, 125, -2]
  llvm.sub %a, %b overflow<nuw> : !i  // = [5, -9, 125, poison]
  llvm.mul %a, %b : !i                // = [14, -14, -2, 0]
  llvm.sdiv %a, %b : !i               // = [3, -3, 63, 0]
  llvm.udiv %a, %b : !i               // = [3, 124, 63, 0]
  llvm.srem %a, %b : !i               // = [1, -1, 1, 0]
  llvm.urem %a, %b : !i               // = [1, 1, 1, 0]
  llvm.and %a, %b : !i                // = [2, 0, 2, 0]
  llvm.or %a, %b : !i                 // = [7, -5, 127, 2]
  llvm.xor %a, %b : !i                // = [5, -5, 125, 2]
  llvm.shl %a, %b : !i                // = [28, -28, -4, 0]
  llvm.lshr %a, %b : !i               // = [1, 62, 31, 0]
  llvm.ashr %a, %b : !i               // = [1, -2, 31, 0]
  llvm.ashr exact %a, %b : !i         // = [poison, poison, poison, 0]
  llvm.intr.smax(%a, %b) : (!i, !i) -> !i  // = [7, 2, 127, 2]
  llvm.intr.smin(%a, %b) : (!i, !i) -> !i  // = [2, -7, 2, 0]
  llvm.intr.umax(%a, %b) : (!i, !i) -> !i  // = [7, -7, 127, 2]
  llvm.intr.umin(%a, %b) : (!i, !i) -> !i  // = [2, 2, 2, 0]
  llvm.intr.ctpop(%a) : (!i) -> !i         // = [3, 6, 7, 0]
  "llvm.intr.abs"(%a) <{is_int_min_poison = false}> : (!i) -> !i  // = [7, 7, 127, 0]
  "llvm.intr.ctlz"(%a) <{is_zero_poison = false}> : (!i) -> !i    // = [5, 0, 1, 8]
  "llvm.intr.cttz"(%a) <{is_zero_poison = false}> : (!i) -> !i    // = [0, 0, 0, 8]
  llvm.icmp "ult" %a, %b : !i              // = [false, false, false, true]
  %less = llvm.icmp "slt" %a, %b : !i      // = [false, true, false, true]
  llvm.select %less, %a, %b : vector<4xi1>, !i  // = [2, -7, 2, 0]
  llvm.sext %a : !i to vector<4xi32>       // = [7, -7, 127, 0]
  llvm.zext %a : !i to vector<4xi32>       // = [7, 249, 127, 0]
  llvm.zext nneg %a : !i to vector<4xi32>  // = [7, poison, 127, 0]
  llvm.trunc %a : !i to vector<4xi1>       // = [true, true, true, false]
  llvm.sitofp %a : !i to !f                // = [7, -7, 127, 0]
  llvm.uitofp %a : !i to !f                // = [7, 249, 127, 0]
  llvm.bitcast %a : !i to i32              // = 0x007FF907
  llvm.freeze %a : !i                      // = [7, -7, 127, 0]
  return
}

func.func @floats() {
  %a = llvm.mlir.constant(dense<[2.5, -3.5, -0.0, 0x7FC00000]> : !f) : !f
  %b = llvm.mlir.constant(dense<2.0> : !f) : !f
  llvm.fadd %a, %b : !f  // = [4.5, -1.5, 2, nan]
  llvm.fsub %a, %b : !f  // = [0.5, -5.5, -2, nan]
  llvm.fmul %a, %b : !f  // = [5, -7, -0.0, nan]
  llvm.fdiv %a, %b : !f  // = [1.25, -1.75, -0.0, nan]
  llvm.frem %a, %b : !f  // = [0.5, -1.5, -0.0, nan]
  llvm.fneg %a : !f      // = [-2.5, 3.5, 0.0, nan]
  "llvm.fadd"(%a, %b) <{fastmathFlags = #llvm.fastmath<nnan>}> : (!f, !f) -> !f
  // = [4.5, -1.5, 2, poison]
  llvm.fcmp "olt" %a, %b : !f  // = [false, true, true, false]
  llvm.fcmp "uge" %a, %b : !f  // = [true, false, false, true]
  llvm.intr.maximum(%a, %b) : (!f, !f) -> !f     // = [2.5, 2, 2, nan]
  llvm.intr.minimum(%a, %b) : (!f, !f) -> !f     // = [2, -3.5, -0.0, nan]
  llvm.intr.maxnum(%a, %b) : (!f, !f) -> !f      // = [2.5, 2, 2, 2]
  llvm.intr.minnum(%a, %b) : (!f, !f) -> !f      // = [2, -3.5, -0.0, 2]
  llvm.intr.maximumnum(%a, %b) : (!f, !f) -> !f  // = [2.5, 2, 2, 2]
  llvm.intr.minimumnum(%a, %b) : (!f, !f) -> !f  // = [2, -3.5, -0.0, 2]
  llvm.intr.copysign(%b, %a) : (!f, !f) -> !f    // = [2, -2, -2, 2]
  llvm.intr.pow(%a, %b) : (!f, !f) -> !f         // = [6.25, 12.25, 0.0, nan]
  %three = llvm.mlir.constant(3 : i32) : i32
  llvm.intr.powi(%a, %three) : (!f, i32) -> !f   // = [15.625, -42.875, -0.0, nan]
  llvm.intr.fma(%a, %b, %b) : (!f, !f, !f) -> !f      // = [7, -5, 2, nan]
  llvm.intr.fmuladd(%a, %b, %b) : (!f, !f, !f) -> !f  // = [7, -5, 2, nan]
  llvm.intr.fabs(%a) : (!f) -> !f       // = [2.5, 3.5, 0.0, nan]
  llvm.intr.ceil(%a) : (!f) -> !f       // = [3, -3, -0.0, nan]
  llvm.intr.floor(%a) : (!f) -> !f      // = [2, -4, -0.0, nan]
  llvm.intr.trunc(%a) : (!f) -> !f      // = [2, -3, -0.0, nan]
  llvm.intr.round(%a) : (!f) -> !f      // = [3, -4, -0.0, nan]
  llvm.intr.roundeven(%a) : (!f) -> !f  // = [2, -4, -0.0, nan]
  llvm.intr.sqrt(%a) : (!f) -> !f       // = [1.581139, nan, -0.0, nan]
  llvm.intr.exp(%a) : (!f) -> !f        // = [12.18249, 0.03019738, 1, nan]
  llvm.intr.exp2(%a) : (!f) -> !f       // = [5.656854, 0.08838835, 1, nan]
  llvm.intr.log(%a) : (!f) -> !f        // = [0.9162907, nan, -inf, nan]
  llvm.intr.log2(%a) : (!f) -> !f       // = [1.321928, nan, -inf, nan]
  llvm.intr.log10(%a) : (!f) -> !f      // = [0.3979400, nan, -inf, nan]
  llvm.intr.sin(%a) : (!f) -> !f        // = [0.5984721, 0.3507832, -0.0, nan]
  llvm.intr.cos(%a) : (!f) -> !f        // = [-0.8011436, -0.9364567, 1, nan]
  llvm.intr.tanh(%a) : (!f) -> !f       // = [0.9866143, -0.9981779, -0.0, nan]
  llvm.fpext %a : !f to vector<4xf64>    // = [2.5, -3.5, -0.0, nan]
  llvm.fptrunc %a : !f to vector<4xf16>  // = [2.5, -3.5, -0.0, nan]
  %c = llvm.mlir.constant(dense<[-3.9, 200.9]> : vector<2xf32>) : vector<2xf32>
  llvm.fptosi %c : vector<2xf32> to vector<2xi16>  // = [-3, 200]
  %size = llvm.intr.fabs(%c) : (vector<2xf32>) -> vector<2xf32>
  llvm.fptoui %size : vector<2xf32> to vector<2xi8>  // = [3, 200 - 256]
  return
}

func.func @lanes() {
  %a = llvm.mlir.constant(dense<[1, 2, 3, 4]> : !i) : !i
  %one = llvm.mlir.constant(1 : i8) : i8
  %three = llvm.mlir.constant(3 : i32) : i32
  %steps = llvm.intr.stepvector : !i               // = [0, 1, 2, 3]
  llvm.extractelement %a[%three : i32] : !i        // = 4
  llvm.insertelement %one, %a[%three : i32] : !i   // = [1, 2, 3, 1]
  llvm.shufflevector %a, %steps [3, 4, -1] : !i    // = [4, 0, poison]
  llvm.mlir.zero : vector<2xi32>                   // = [0, 0]
  llvm.mlir.undef : i32                            // = poison
  llvm.mlir.poison : i32                           // = poison
  return
}
