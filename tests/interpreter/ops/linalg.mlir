// The structured ops that state their own maps, or have none. Each adds to or replaces its outs.
!m = tensor<2x3xi32>
!row = tensor<2xi32>
#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @structured() {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %row = arith.constant dense<[10, 20]> : !row
  %nine = arith.constant 9 : i32
  linalg.fill ins(%nine : i32) outs(%row : !row) -> !row              // = [9, 9]
  linalg.broadcast ins(%row : !row) outs(%m : !m) dimensions = [1]    // = [[10, 10, 10], [20, 20, 20]]
  linalg.map { arith.muli } ins(%m, %m : !m, !m) outs(%m : !m)        // = [[1, 4, 9], [16, 25, 36]]
  linalg.reduce { arith.addi } ins(%m : !m) outs(%row : !row) dimensions = [1]  // = [16, 35]
  linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]}
      ins(%m : !m) outs(%row : !row) {
  ^bb0(%element: i32, %sum: i32):
    %j = linalg.index 1 : index
    %weight = arith.index_cast %j : index to i32
    %term = arith.muli %element, %weight : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  } -> !row  // = [10 + 2 + 6, 20 + 5 + 12]
  // Axis k of the result is axis permutation[k] of the input.
  %cube = arith.constant dense<[[[1, 2, 3], [4, 5, 6]]]> : tensor<1x2x3xi32>
  %turned = tensor.empty() : tensor<3x1x2xi32>
  linalg.transpose ins(%cube : tensor<1x2x3xi32>) outs(%turned : tensor<3x1x2xi32>)
      permutation = [2, 0, 1]  // = [[[1, 4]], [[2, 5]], [[3, 6]]]
  return
}

func.func @casts_and_maps() {
  %bytes = arith.constant dense<[[-1, 2], [3, 4]]> : tensor<2x2xi8>
  %out = arith.constant dense<0> : tensor<2x2xi32>
  linalg.copy ins(%bytes : tensor<2x2xi8>) outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>
  // = [[-1, 2], [3, 4]]
  linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%bytes : tensor<2x2xi8>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[255, 2], [3, 4]]
  linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%bytes, %bytes : tensor<2x2xi8>, tensor<2x2xi8>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[65031, 518], [777, 22]]
  linalg.matmul indexing_maps = [
        affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
        affine_map<(m, n, k) -> (m, n)>]
      ins(%bytes, %bytes : tensor<2x2xi8>, tensor<2x2xi8>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[10, 10], [10, 20]]
  linalg.contract indexing_maps = [
        affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
        affine_map<(m, n, k) -> (n, m)>]
      ins(%bytes, %bytes : tensor<2x2xi8>, tensor<2x2xi8>)
      outs(%out : tensor<2x2xi32>) -> tensor<2x2xi32>  // = [[7, 9], [6, 22]]
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %row = arith.constant dense<[10, 20]> : !row
  linalg.elementwise <sub> indexing_maps = [#row, #each, #each]
      ins(%row, %m : !row, !m) outs(%m : !m) -> !m  // = [[9, 8, 7], [16, 15, 14]]
  return
}

func.func @softmax() {
  %x = arith.constant dense<[[0.0, 0xFF800000, 0x7F800000], [1.0, -200.0, 0.0]]> : tensor<2x3xf32>
  linalg.softmax dimension(0) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>)
      -> tensor<2x3xf32>  // = [[0.2689414, 0, nan], [0.7310586, 1, nan]]
  return
}

!packed = tensor<2x2x2xi32>

// The columns are cut into tiles of 2, and the axis that counts the tiles comes first.
func.func @packing() {
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %nine = arith.constant 9 : i32
  %out = tensor.empty() : !packed
  %p = linalg.pack %m padding_value(%nine : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [2] into %out : !m -> !packed  // = [[[1, 2], [4, 5]], [[3, 9], [6, 9]]]
  %back = tensor.empty() : !m
  linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
      into %back : !packed -> !m  // = [[1, 2, 3], [4, 5, 6]]
  %q = "old.tensor.pack"(%m, %out, %nine) {inner_dims_pos = [1], static_inner_tiles = [2],
      operandSegmentSizes = array<i32: 1, 1, 1, 0>} : (!m, !packed, i32) -> !packed
  // = [[[1, 2], [3, 9]], [[4, 5], [6, 9]]]
  "old.tensor.unpack"(%q, %back) {inner_dims_pos = [1], static_inner_tiles = [2]}
      : (!packed, !m) -> !m  // = [[1, 2, 3], [4, 5, 6]]
  "old.iree_linalg_ext.pack"(%m, %out, %nine) {inner_dims_pos = [1], static_inner_tiles = [2],
      operandSegmentSizes = array<i32: 1, 1, 0, 1>} : (!m, !packed, i32) -> !packed
  // = [[[1, 2], [3, 9]], [[4, 5], [6, 9]]]
  "old.iree_linalg_ext.unpack"(%q, %back) {inner_dims_pos = [1], static_inner_tiles = [2]}
      : (!packed, !m) -> !m  // = [[1, 2, 3], [4, 5, 6]]
  return
}
