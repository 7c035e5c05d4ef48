!f = tensor<4xf32>

func.func @arithmetic() {
  %a = arith.constant dense<[7.5, -0.0, 0x7F800000, -7.0]> : !f
  %b = arith.constant dense<[2.0, -0.0, 0x7F800000, 2.0]> : !f
  arith.addf %a, %b : !f                  // = [9.5, -0.0, inf, -5]
  arith.addf %a, %b to_nearest_even : !f  // = [9.5, -0.0, inf, -5]
  arith.addf %a, %b fastmath<ninf> : !f   // = [9.5, -0.0, poison, -5]
  arith.subf %a, %b : !f                  // = [5.5, 0.0, nan, -9]
  arith.subf %a, %b fastmath<nnan> : !f   // = [5.5, 0.0, poison, -9]
  arith.mulf %a, %b : !f                  // = [15, 0.0, inf, -14]
  arith.divf %a, %b : !f                  // = [3.75, nan, nan, -3.5]
  arith.divf %a, %b fastmath<arcp> : !f   // = [3.75, nan, nan, -3.5]
  arith.remf %a, %b : !f                  // = [1.5, nan, nan, -1]
  arith.negf %a : !f                      // = [-7.5, 0.0, -inf, 7]
  return
}

func.func @signed_zeros() {
  %one = arith.constant 1.0 : f32
  %zero = arith.constant -0.0 : f32
  arith.divf %one, %zero : f32                   // = -inf
  arith.divf %one, %zero fastmath<nsz> : f32     // = either(-inf, inf)
  math.copysign %one, %zero fastmath<nsz> : f32  // = either(-1, 1)
  return
}

func.func @extremes() {
  %a = arith.constant dense<[1.0, 0x7FC00000, -0.0, 0xFF800000]> : !f
  %b = arith.constant dense<[2.0, 3.0, 0.0, -4.0]> : !f
  arith.maximumf %a, %b : !f                 // = [2, nan, 0.0, -4]
  arith.minimumf %a, %b : !f                 // = [1, nan, -0.0, -inf]
  arith.maximumf %a, %b fastmath<fast> : !f  // = [2, poison, 0, poison]
  arith.maxnumf %a, %b : !f                  // = [2, 3, 0, -4]
  arith.minnumf %a, %b : !f                  // = [1, 3, 0, -inf]
  arith.maximumnumf %a, %b : !f              // = [2, 3, 0.0, -4]
  arith.minimumnumf %a, %b : !f              // = [1, 3, -0.0, -inf]
  "old.arith.maxf"(%a, %b) : (!f, !f) -> !f  // = [2, nan, 0.0, -4]
  "old.arith.minf"(%a, %b) : (!f, !f) -> !f  // = [1, nan, -0.0, -inf]
  return
}

// The elements are less than, equal to, greater than and unordered with zero.
func.func @comparisons() {
  %a = arith.constant dense<[-1.0, -0.0, 1.0, 0x7FC00000]> : !f
  %b = arith.constant dense<0.0> : !f
  arith.cmpf false, %a, %b : !f  // = [false, false, false, false]
  arith.cmpf oeq, %a, %b : !f    // = [false, true, false, false]
  arith.cmpf ogt, %a, %b : !f    // = [false, false, true, false]
  arith.cmpf oge, %a, %b : !f    // = [false, true, true, false]
  arith.cmpf olt, %a, %b : !f    // = [true, false, false, false]
  arith.cmpf ole, %a, %b : !f    // = [true, true, false, false]
  arith.cmpf one, %a, %b : !f    // = [true, false, true, false]
  arith.cmpf ord, %a, %b : !f    // = [true, true, true, false]
  arith.cmpf ueq, %a, %b : !f    // = [false, true, false, true]
  arith.cmpf ugt, %a, %b : !f    // = [false, false, true, true]
  arith.cmpf uge, %a, %b : !f    // = [false, true, true, true]
  arith.cmpf ult, %a, %b : !f    // = [true, false, false, true]
  arith.cmpf ule, %a, %b : !f    // = [true, true, false, true]
  arith.cmpf une, %a, %b : !f    // = [true, false, true, true]
  arith.cmpf uno, %a, %b : !f    // = [false, false, false, true]
  arith.cmpf true, %a, %b : !f   // = [true, true, true, true]
  arith.cmpf olt, %a, %b fastmath<nnan> : !f  // = [true, false, false, poison]
  return
}

func.func @casts() {
  // Between 2048 and 4096, f16 has only the even numbers, and a tie goes to a multiple of 4.
  %a = arith.constant dense<[2049.0, 2051.0, 65520.0, -0.0]> : !f
  %h = arith.truncf %a : !f to tensor<4xf16>  // = [2048, 2052, inf, -0.0]
  arith.extf %h : tensor<4xf16> to !f         // = [2048, 2052, inf, -0.0]
  arith.convertf %h : tensor<4xf16> to tensor<4xbf16>  // = [2048, 2048, inf, -0.0]
  %b = arith.constant 257.0 : f32
  %loose = arith.truncf %b fastmath<contract> : f32 to bf16
  arith.extf %loose fastmath<contract> : bf16 to f32  // = either(256, 257)
  %c = arith.constant dense<[-0.9, -128.9, 255.9, 0x7FC00000]> : !f
  arith.fptosi %c : !f to tensor<4xi8>  // = [0, -128, poison, poison]
  arith.fptoui %c : !f to tensor<4xi8>  // = [0, poison, -1, poison]
  %d = arith.constant dense<[1.0, -0.0]> : tensor<2xf32>
  %bits = arith.bitcast %d : tensor<2xf32> to tensor<2xi32>  // = [0x3F800000, -0x80000000]
  arith.bitcast %bits : tensor<2xi32> to tensor<2xf32>       // = [1, -0.0]
  %e = arith.constant dense<[0x00000001, 0x80000001, 0x00800000, 1.0]> : !f
  arith.flush_denormals %e : !f  // = [0.0, -0.0, 2.0**-126, 1]
  return
}
