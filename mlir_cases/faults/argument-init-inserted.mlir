func.func @f(%x: tensor<3x2xf32>, %init: tensor<2xf32>) -> tensor<1x2xf32> {
  %window = tensor.empty() : tensor<2xf32>
  %r = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps =
      [affine_map<(i, k) -> (k * 2, i)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]}
      ins(%x, %window : tensor<3x2xf32>, tensor<2xf32>) outs(%init : tensor<2xf32>) {
  ^bb0(%a: f32, %unused: f32, %acc: f32):
    %p = arith.mulf %acc, %a : f32
    linalg.yield %p : f32
  } -> tensor<2xf32>
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%e : tensor<1x2xf32>) -> tensor<1x2xf32>
  %w = tensor.insert_slice %r into %zeros[0, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<1x2xf32>
  return %w : tensor<1x2xf32>
}
