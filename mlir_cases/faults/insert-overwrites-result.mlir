func.func @f(%x: tensor<4xf32>, %y: tensor<1xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %r = tensor.insert_slice %y into %x[1] [1] [1] : tensor<1xf32> into tensor<4xf32>
  return %x, %r : tensor<4xf32>, tensor<4xf32>
}
