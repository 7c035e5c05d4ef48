func.func @f(%x: tensor<2xf32>) -> tensor<6xf32> {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %y = arith.negf %x : tensor<2xf32>
  %inner = tensor.pad %y low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<2xf32> to tensor<4xf32>
  %outer = tensor.pad %inner low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<4xf32> to tensor<6xf32>
  return %outer : tensor<6xf32>
}
