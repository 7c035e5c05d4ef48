// The named matmuls. Each adds its products to 100. A quantized one first subtracts its zero
// points, here 1 from the left operand and 2 from the right.

func.func @dot() {
  %a = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %b = arith.constant dense<[7, 4, 1]> : tensor<3xi32>
  %out = arith.constant dense<100> : tensor<i32>
  linalg.dot ins(%a, %b : tensor<3xi32>, tensor<3xi32>)
      outs(%out : tensor<i32>) -> tensor<i32>  // = 118
  return
}

func.func @matvec() {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %b = arith.constant dense<[7, 4, 1]> : tensor<3xi32>
  %out = arith.constant dense<100> : tensor<2xi32>
  linalg.matvec ins(%a, %b : tensor<2x3xi32>, tensor<3xi32>)
      outs(%out : tensor<2xi32>) -> tensor<2xi32>  // = [118, 154]
  return
}

func.func @vecmat() {
  %a = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %b = arith.constant dense<[[7, 4], [1, 8], [5, 2]]> : tensor<3x2xi32>
  %out = arith.constant dense<100> : tensor<2xi32>
  linalg.vecmat ins(%a, %b : tensor<3xi32>, tensor<3x2xi32>)
      outs(%out : tensor<2xi32>) -> tensor<2xi32>  // = [124, 126]
  return
}

func.func @batch_matvec() {
  %a = arith.constant
      dense<[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]> : tensor<2x2x3xi32>
  %b = arith.constant dense<[[7, 4, 1], [8, 5, 2]]> : tensor<2x3xi32>
  %out = arith.constant dense<100> : tensor<2x2xi32>
  linalg.batch_matvec ins(%a, %b : tensor<2x2x3xi32>, tensor<2x3xi32>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[118, 154], [214, 259]]
  return
}

func.func @batch_vecmat() {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %b = arith.constant
      dense<[[[7, 4], [1, 8], [5, 2]], [[9, 6], [3, 0], [7, 4]]]> : tensor<2x3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2xi32>
  linalg.batch_vecmat ins(%a, %b : tensor<2x3xi32>, tensor<2x3x2xi32>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[124, 126], [193, 148]]
  return
}

func.func @matmul() {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %b = arith.constant dense<[[7, 4], [1, 8], [5, 2]]> : tensor<3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2xi32>
  linalg.matmul ins(%a, %b : tensor<2x3xi32>, tensor<3x2xi32>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[124, 126], [163, 168]]
  return
}

func.func @batch_matmul() {
  %a = arith.constant
      dense<[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]> : tensor<2x2x3xi32>
  %b = arith.constant
      dense<[[[7, 4], [1, 8], [5, 2]], [[9, 6], [3, 0], [7, 4]]]> : tensor<2x3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2x2xi32>
  linalg.batch_matmul ins(%a, %b : tensor<2x2x3xi32>, tensor<2x3x2xi32>)
      outs(%out : tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  // = [[[124, 126], [163, 168]], [[250, 178], [307, 208]]]
  return
}

func.func @batch_reduce_matmul() {
  %a = arith.constant
      dense<[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]> : tensor<2x2x3xi32>
  %b = arith.constant
      dense<[[[7, 4], [1, 8], [5, 2]], [[9, 6], [3, 0], [7, 4]]]> : tensor<2x3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2xi32>
  linalg.batch_reduce_matmul ins(%a, %b : tensor<2x2x3xi32>, tensor<2x3x2xi32>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[274, 204], [370, 276]]
  return
}

func.func @quantized_matmul() {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %b = arith.constant dense<[[7, 4], [1, 8], [5, 2]]> : tensor<3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.quantized_matmul ins(%a, %b, %one, %two : tensor<2x3xi32>, tensor<3x2xi32>, i32, i32)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[105, 106], [126, 130]]
  return
}

func.func @quantized_batch_matmul() {
  %a = arith.constant
      dense<[[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]> : tensor<2x2x3xi32>
  %b = arith.constant
      dense<[[[7, 4], [1, 8], [5, 2]], [[9, 6], [3, 0], [7, 4]]]> : tensor<2x3x2xi32>
  %out = arith.constant dense<100> : tensor<2x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.quantized_batch_matmul
      ins(%a, %b, %one, %two : tensor<2x2x3xi32>, tensor<2x3x2xi32>, i32, i32)
      outs(%out : tensor<2x2x2xi32>) -> tensor<2x2x2xi32>
  // = [[[105, 106], [126, 130]], [[189, 126], [228, 138]]]
  return
}

func.func @mmt4d() {
  %a = arith.constant dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]]> : tensor<1x2x2x2xi32>
  %b = arith.constant dense<[[[[7, 4]], [[1, 8]]], [[[5, 2]], [[9, 6]]]]> : tensor<2x2x1x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2x1xi32>
  linalg.mmt4d ins(%a, %b : tensor<1x2x2x2xi32>, tensor<2x2x1x2xi32>)
      outs(%out : tensor<1x2x2x1xi32>) -> tensor<1x2x2x1xi32>
  // = [[[[168], [208]], [[190], [234]]]]
  return
}

func.func @batch_mmt4d() {
  %a = arith.constant
      dense<[[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]], [[[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]]> : tensor<2x1x2x2x2xi32>
  %b = arith.constant
      dense<[[[[[7, 4]], [[1, 8]]], [[[5, 2]], [[9, 6]]]], [[[[3, 0]], [[7, 4]]], [[[1, 8]], [[5, 2]]]]]> : tensor<2x2x2x1x2xi32>
  %out = arith.constant dense<100> : tensor<2x1x2x2x1xi32>
  linalg.batch_mmt4d ins(%a, %b : tensor<2x1x2x2x2xi32>, tensor<2x2x2x1x2xi32>)
      outs(%out : tensor<2x1x2x2x1xi32>) -> tensor<2x1x2x2x1xi32>
  // = [[[[[168], [208]], [[190], [234]]]], [[[[274], [302]], [[282], [314]]]]]
  return
}
