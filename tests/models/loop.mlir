// A dispatch in a loop, a dynamic extent, and a result that overwrites an argument of its dispatch.
func.func @f(%a: tensor<?x5xf32>, %n: tensor<i32>) -> (tensor<?xf32>, tensor<?x5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %lowest = arith.constant 0xFF800000 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x5xf32>
  %count = tensor.extract %n[] : tensor<i32>
  %end = arith.index_cast %count : i32 to index
  %sum = scf.for %i = %c0 to %end step %c1 iter_args(%x = %a) -> tensor<?x5xf32> {
    %y = arith.addf %x, %a : tensor<?x5xf32>
    scf.yield %y : tensor<?x5xf32>
  }
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %init = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %m = linalg.reduce { arith.maximumf } ins(%sum : tensor<?x5xf32>) outs(%init : tensor<?xf32>) dimensions = [1]
  %u = tensor.insert_slice %m into %sum[0, 2] [%rows, 1] [1, 1] : tensor<?xf32> into tensor<?x5xf32>
  return %m, %u : tensor<?xf32>, tensor<?x5xf32>
}
