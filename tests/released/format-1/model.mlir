func.func @largest(%x: tensor<2x37xf32>) -> tensor<2xf32> {
  %y = arith.negf %x : tensor<2x37xf32>
  %init = arith.constant dense<0xFF800000> : tensor<2xf32>
  %r = linalg.reduce { arith.maximumf } ins(%y : tensor<2x37xf32>)
      outs(%init : tensor<2xf32>) dimensions = [1]
  return %r : tensor<2xf32>
}
