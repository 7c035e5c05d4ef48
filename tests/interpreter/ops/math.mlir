!f = tensor<4xf32>

func.func @rounding() {
  %a = arith.constant dense<[2.5, -2.5, 3.5, -0.25]> : !f
  math.floor %a : !f      // = [2, -3, 3, -1]
  math.ceil %a : !f       // = [3, -2, 4, -0.0]
  math.trunc %a : !f      // = [2, -2, 3, -0.0]
  math.round %a : !f      // = [3, -3, 4, -0.0]
  math.roundeven %a : !f  // = [2, -2, 4, -0.0]
  return
}

func.func @signs_and_classes() {
  %a = arith.constant dense<[-1.5, -0.0, 0xFF800000, 0x7FC00000]> : !f
  math.absf %a : !f                   // = [1.5, 0.0, inf, nan]
  math.isnan %a : !f                  // = [false, false, false, true]
  math.isnan %a fastmath<nnan> : !f   // = [false, false, false, poison]
  math.isinf %a : !f                  // = [false, false, true, false]
  math.isinf %a fastmath<ninf> : !f   // = [false, false, poison, false]
  math.isfinite %a : !f               // = [true, true, false, false]
  math.isnormal %a : !f               // = [true, false, false, false]
  %size = arith.constant dense<[2.0, 3.0, -4.0, -5.0]> : !f
  %sign = arith.constant dense<[-1.0, -0.0, 0.0, -9.0]> : !f
  math.copysign %size, %sign : !f     // = [-2, -3, 4, -5]
  math.fma %size, %size, %sign : !f   // = [3, 9, 16, 16]
  %min = arith.constant dense<[0.0, 0.0, 0.0, 3.0]> : !f
  %max = arith.constant dense<2.5> : !f
  math.clampf %size to [%min, %max] : !f  // = [2, 2.5, 0, poison]
  return
}

func.func @exponentials() {
  %a = arith.constant dense<[0.0, 2.0, 0xFF800000, 0x7FC00000]> : !f
  math.exp %a : !f    // = [1, 7.389056, 0, nan]
  math.exp2 %a : !f   // = [1, 4, 0, nan]
  math.expm1 %a : !f  // = [0, 6.389056, -1, nan]
  math.sinh %a : !f   // = [0, 3.626860, -inf, nan]
  math.cosh %a : !f   // = [1, 3.762196, inf, nan]
  math.tanh %a : !f   // = [0, 0.9640276, -1, nan]
  math.asinh %a : !f  // = [0, 1.443635, -inf, nan]
  math.atan %a : !f   // = [0, 1.107149, -1.570796, nan]
  math.erf %a : !f    // = [0, 0.9953223, -1, nan]
  math.erfc %a : !f   // = [1, 0.004677735, 2, nan]
  return
}

func.func @logarithms_and_roots() {
  %a = arith.constant dense<[1.0, 64.0, 0.0, -8.0]> : !f
  math.log %a : !f    // = [0, 4.158883, -inf, nan]
  math.log2 %a : !f   // = [0, 6, -inf, nan]
  math.log10 %a : !f  // = [0, 1.806180, -inf, nan]
  math.log1p %a : !f  // = [0.6931472, 4.174387, 0, nan]
  math.sqrt %a : !f   // = [1, 8, 0.0, nan]
  math.rsqrt %a : !f  // = [1, 0.125, inf, nan]
  math.cbrt %a : !f   // = [1, 4, 0, -2]
  math.log %a fastmath<nnan,ninf> : !f  // = [0, 4.158883, poison, poison]
  return
}

func.func @angles() {
  %a = arith.constant dense<[0.5, -1.0, 2.0, 0x7F800000]> : !f
  math.sin %a : !f    // = [0.4794255, -0.8414710, 0.9092974, nan]
  math.cos %a : !f    // = [0.8775826, 0.5403023, -0.4161468, nan]
  math.tan %a : !f    // = [0.5463025, -1.557408, -2.185040, nan]
  math.asin %a : !f   // = [0.5235988, -1.570796, nan, nan]
  math.acos %a : !f   // = [1.047198, 3.141593, nan, nan]
  math.atanh %a : !f  // = [0.5493061, -inf, nan, nan]
  math.acosh %a : !f  // = [nan, nan, 1.316958, inf]
  %y = arith.constant dense<[1.0, 1.0, -1.0, -0.0]> : !f
  %x = arith.constant dense<[1.0, -1.0, 0.0, -1.0]> : !f
  math.atan2 %y, %x : !f  // = [0.7853982, 2.356194, -1.570796, -3.141593]
  return
}

func.func @powers() {
  %base = arith.constant dense<[9.0, -2.0, -2.0, 0.0]> : !f
  %real = arith.constant dense<[0.5, 3.0, 0.5, 0.0]> : !f
  %whole = arith.constant dense<[2, 3, -2, 0]> : tensor<4xi32>
  math.powf %base, %real : !f                   // = [3, -8, nan, 1]
  math.fpowi %base, %whole : !f, tensor<4xi32>  // = [81, -8, 0.25, 1]
  return
}
