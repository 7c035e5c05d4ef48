// max.maximumf.f32.9.ax0.cpu-x86-64-v3
func.func @f(%x: tensor<9xf32>) -> (tensor<f32>) {
  %init0_value = arith.constant 0xFF800000 : f32
  %init0_empty = tensor.empty() : tensor<f32>
  %init0 = linalg.fill ins(%init0_value : f32) outs(%init0_empty : tensor<f32>) -> tensor<f32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>],
      iterator_types = ["reduction"]}
      ins(%x : tensor<9xf32>) outs(%init0 : tensor<f32>) {
  ^bb0(%a: f32, %acc0: f32):
    %new0 = arith.maximumf %a, %acc0 : f32
    linalg.yield %new0 : f32
  } -> (tensor<f32>)
  return %r : tensor<f32>
}
