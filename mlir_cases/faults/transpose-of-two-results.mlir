#all = affine_map<(i, j, k) -> (i, j, k)>
#row = affine_map<(i, j, k) -> (i, j)>
func.func @f(%x: tensor<2x3x4xf32>) -> (tensor<2x3xf32>, tensor<3x2xf32>) {
  %zero = arith.constant dense<0.0> : tensor<2x3xf32>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x : tensor<2x3x4xf32>) outs(%zero, %zero : tensor<2x3xf32>, tensor<2x3xf32>) {
  ^bb0(%a: f32, %sum: f32, %max: f32):
    %s = arith.addf %a, %sum : f32
    %m = arith.maximumf %a, %max : f32
    linalg.yield %s, %m : f32, f32
  } -> (tensor<2x3xf32>, tensor<2x3xf32>)
  %e = tensor.empty() : tensor<3x2xf32>
  %t = linalg.transpose ins(%r#1 : tensor<2x3xf32>) outs(%e : tensor<3x2xf32>) permutation = [1, 0]
  return %r#0, %t : tensor<2x3xf32>, tensor<3x2xf32>
}
