// max.maxnumf.f16.16x4.ax0.cpu-x86-64-v3
func.func @f(%x: tensor<16x4xf16>) -> (tensor<4xf16>) {
  %init0_value = arith.constant 0x7E00 : f16
  %init0_empty = tensor.empty() : tensor<4xf16>
  %init0 = linalg.fill ins(%init0_value : f16) outs(%init0_empty : tensor<4xf16>) -> tensor<4xf16>
  %r = linalg.generic {
      indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<16x4xf16>) outs(%init0 : tensor<4xf16>) {
  ^bb0(%a: f16, %acc0: f16):
    %new0 = arith.maxnumf %a, %acc0 : f16
    linalg.yield %new0 : f16
  } -> (tensor<4xf16>)
  return %r : tensor<4xf16>
}
