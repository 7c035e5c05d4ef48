// Two products, and the largest element of each row of their difference: three dispatches.
func.func @f(%x: tensor<9x9xf32>, %w: tensor<9x9xf32>) -> tensor<9xf32> {
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %square = tensor.empty() : tensor<9x9xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%square : tensor<9x9xf32>) -> tensor<9x9xf32>
  %a = linalg.matmul ins(%x, %w : tensor<9x9xf32>, tensor<9x9xf32>) outs(%zeros : tensor<9x9xf32>) -> tensor<9x9xf32>
  %b = linalg.matmul ins(%a, %x : tensor<9x9xf32>, tensor<9x9xf32>) outs(%zeros : tensor<9x9xf32>) -> tensor<9x9xf32>
  %row = tensor.empty() : tensor<9xf32>
  %init = linalg.fill ins(%lowest : f32) outs(%row : tensor<9xf32>) -> tensor<9xf32>
  %m = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%a, %b : tensor<9x9xf32>, tensor<9x9xf32>) outs(%init : tensor<9xf32>) {
  ^bb0(%p: f32, %q: f32, %acc: f32):
    %d = arith.subf %p, %q : f32
    %r = arith.maximumf %d, %acc : f32
    linalg.yield %r : f32
  } -> tensor<9xf32>
  return %m : tensor<9xf32>
}
