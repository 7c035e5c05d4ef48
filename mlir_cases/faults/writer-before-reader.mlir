func.func @f(%x: tensor<2xf32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<2xf32>) {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<2xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  %square = arith.mulf %sum, %sum : tensor<f32>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<2xf32>) outs(%sum : tensor<f32>) dimensions = [0]
  %empty = tensor.empty() : tensor<2xf32>
  %other = linalg.broadcast ins(%y : tensor<f32>) outs(%empty : tensor<2xf32>) dimensions = [0]
  return %square, %max, %other : tensor<f32>, tensor<f32>, tensor<2xf32>
}
