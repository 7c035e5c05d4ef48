!m = tensor<2x3xi32>

func.func @making() {
  %two = arith.constant 2 : index
  %a = arith.constant 4 : i32
  %b = arith.constant 5 : i32
  tensor.empty(%two) : tensor<?xi32>                     // = [poison, poison]
  tensor.splat %a[%two] : tensor<1x?xi32>                // = [[4, 4]]
  tensor.from_elements %a, %b, %b, %b : tensor<2x2xi32>  // = [[4, 5], [5, 5]]
  tensor.generate %two {
  ^bb0(%i: index, %j: index):
    %r = arith.subi %i, %j : index
    tensor.yield %r : index
  } : tensor<?x3xindex>  // = [[0, -1, -2], [1, 0, -1]]
  return
}

func.func @shapes() {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %any = tensor.cast %m : !m to tensor<?x?xi32>  // = [[1, 2, 3], [4, 5, 6]]
  tensor.dim %any, %one : tensor<?x?xi32>        // = 3
  tensor.rank %m : !m                            // = 2
  %flat = tensor.collapse_shape %any [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>
  // = [1, 2, 3, 4, 5, 6]
  tensor.expand_shape %flat [[0, 1]] output_shape [%three, 2] : tensor<?xi32> into tensor<?x2xi32>
  // = [[1, 2], [3, 4], [5, 6]]
  "old.tensor.expand_shape"(%flat) {reassociation = [[0, 1]]} : (tensor<?xi32>) -> tensor<?x2xi32>
  // = [[1, 2], [3, 4], [5, 6]]
  %shape = arith.constant dense<[3, 2]> : tensor<2xi32>
  tensor.reshape %m(%shape) : (!m, tensor<2xi32>) -> tensor<3x2xi32>  // = [[1, 2], [3, 4], [5, 6]]
  %bits = arith.constant dense<0x40000000> : tensor<1xi32>
  tensor.bitcast %bits : tensor<1xi32> to tensor<1xf32>  // = [2]
  return
}

func.func @parts() {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  tensor.extract %m[%1, %0] : !m            // = 4
  tensor.extract %m[%2, %0] : !m            // = poison
  tensor.insert %nine into %m[%0, %2] : !m  // = [[1, 2, 9], [4, 5, 6]]
  %ends = tensor.extract_slice %m[%1, 0] [1, 2] [1, 2] : !m to tensor<2xi32>  // = [4, 6]
  tensor.extract_slice %m[0, 2] [1, 3] [1, -1] : !m to tensor<1x3xi32>        // = [[3, 2, 1]]
  tensor.insert_slice %ends into %m[0, %1] [2, 1] [1, 1] : tensor<2xi32> into !m
  // = [[1, 4, 3], [4, 6, 6]]
  %column = arith.constant dense<[[7], [8]]> : tensor<2x1xi32>
  tensor.concat dim(1) %column, %m : (tensor<2x1xi32>, !m) -> tensor<2x4xi32>
  // = [[7, 1, 2, 3], [8, 4, 5, 6]]
  tensor.pad %column low[1, 0] high[0, %1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %nine : i32
  } : tensor<2x1xi32> to tensor<3x?xi32>  // = [[9, 9], [7, 9], [8, 9]]
  %at = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  tensor.gather %m[%at] gather_dims([1]) : (!m, tensor<2x1xindex>) -> tensor<2x2xi32>
  // = [[3, 6], [1, 4]]
  return
}
