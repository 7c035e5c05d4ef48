func.func @f(%x: tensor<?x?xf32>, %y: tensor<?x3xf32>) -> tensor<?x?xf32> {
  %cast = tensor.cast %y : tensor<?x3xf32> to tensor<2x?xf32>
  %r = tensor.concat dim(0) %cast, %x : (tensor<2x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
