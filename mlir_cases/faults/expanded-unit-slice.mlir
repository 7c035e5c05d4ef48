func.func @f(%x: tensor<5xf32>, %init: tensor<1x1x1xf32>) -> (tensor<1x1x1xf32>, tensor<1x1x1xf32>) {
  %s = tensor.extract_slice %x[2] [1] [1] : tensor<5xf32> to tensor<1xf32>
  %u = tensor.expand_shape %s [[0, 1, 2]] output_shape [1, 1, 1] : tensor<1xf32> into tensor<1x1x1xf32>
  %r = arith.addf %u, %init : tensor<1x1x1xf32>
  return %u, %r : tensor<1x1x1xf32>, tensor<1x1x1xf32>
}
