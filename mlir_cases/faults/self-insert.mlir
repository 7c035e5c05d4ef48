func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %last = arith.subi %n, %c1 : index
  %one = tensor.cast %x : tensor<?xf32> to tensor<1xf32>
  %y = tensor.insert_slice %one into %x[%last] [1] [1] : tensor<1xf32> into tensor<?xf32>
  %r = arith.negf %y : tensor<?xf32>
  return %r : tensor<?xf32>
}
