!v = vector<4xi32>
!m = vector<2x3xi32>

func.func @making() {
  %nine = arith.constant 9 : i32
  %eight = arith.constant 8 : i32
  %one = arith.constant 1 : index
  %five = arith.constant 5 : index
  %pair = vector.from_elements %nine, %eight : vector<2xi32>  // = [9, 8]
  vector.to_elements %pair : vector<2xi32>                    // = 9, 8
  vector.broadcast %pair : vector<2xi32> to vector<2x2xi32>   // = [[9, 8], [9, 8]]
  "old.vector.splat"(%nine) : (i32) -> vector<2xi32>          // = [9, 9]
  vector.step : vector<3xindex>                               // = [0, 1, 2]
  vector.create_mask %five, %one : vector<2x2xi1>             // = [[true, false], [true, false]]
  vector.constant_mask [1, 2] : vector<2x2xi1>                // = [[true, true], [false, false]]
  return
}

func.func @moving() {
  %v = arith.constant dense<[1, 2, 3, 4]> : !v
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %pair = arith.constant dense<[8, 9]> : vector<2xi32>
  %nine = arith.constant 9 : i32
  %one = arith.constant 1 : index
  %five = arith.constant 5 : index
  vector.shape_cast %m : !m to vector<3x2xi32>          // = [[1, 2], [3, 4], [5, 6]]
  vector.transpose %m, [1, 0] : !m to vector<3x2xi32>   // = [[1, 4], [2, 5], [3, 6]]
  vector.bitcast %pair : vector<2xi32> to vector<4xi16> // = [8, 0, 9, 0]
  vector.extract %m[1] : vector<3xi32> from !m          // = [4, 5, 6]
  vector.extract %m[%one, 2] : i32 from !m              // = 6
  vector.extract %v[%five] : i32 from !v                // = poison
  vector.insert %nine, %m[0, %one] : i32 into !m        // = [[1, 9, 3], [4, 5, 6]]
  "old.vector.extractelement"(%v, %one) : (!v, index) -> i32             // = 2
  "old.vector.insertelement"(%nine, %v, %one) : (i32, !v, index) -> !v   // = [1, 9, 3, 4]
  "old.vector.extract_strided_slice"(%m) {offsets = [1, 1], sizes = [1, 2], strides = [1, 1]}
      : (!m) -> vector<1x2xi32>  // = [[5, 6]]
  "old.vector.insert_strided_slice"(%pair, %m) {offsets = [1, 1], strides = [1]}
      : (vector<2xi32>, !m) -> !m  // = [[1, 2, 3], [4, 8, 9]]
  vector.shuffle %v, %pair [5, 0, -1] : !v, vector<2xi32>  // = [9, 1, poison]
  %even, %odd = vector.deinterleave %v : !v -> vector<2xi32>  // = [1, 3], [2, 4]
  vector.interleave %odd, %even : vector<2xi32> -> !v         // = [2, 1, 4, 3]
  return
}

func.func @combining() {
  %v = arith.constant dense<[1, -2, 3, 6]> : !v
  %m = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m
  %pair = arith.constant dense<[10, 20]> : vector<2xi32>
  %ten = arith.constant 10 : i32
  vector.reduction <add>, %v, %ten : !v into i32  // = 18
  vector.reduction <mul>, %v : !v into i32        // = -36
  vector.reduction <maxui>, %v : !v into i32      // = -2
  vector.reduction <minsi>, %v : !v into i32      // = -2
  vector.reduction <xor>, %v : !v into i32        // = -6
  %floats = arith.constant dense<[-1.0, 0x7FC00000, -3.0]> : vector<3xf32>
  vector.reduction <maximumf>, %floats : vector<3xf32> into f32  // = nan
  vector.reduction <maxnumf>, %floats : vector<3xf32> into f32   // = -1
  %first = vector.constant_mask [1] : vector<3xi1>
  vector.mask %first { vector.reduction <maximumf>, %floats : vector<3xf32> into f32 }
      : vector<3xi1> -> f32  // = -1
  vector.fma %floats, %floats, %floats : vector<3xf32>  // = [0, nan, 6]
  vector.multi_reduction <add>, %m, %pair [1] : !m to vector<2xi32>  // = [16, 35]
  %weights = arith.constant dense<[1, 0, -1]> : vector<3xi8>
  %bytes = arith.trunci %m : !m to vector<2x3xi8>
  vector.contract {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]}
      %bytes, %weights, %pair : vector<2x3xi8>, vector<3xi8> into vector<2xi32>  // = [8, 18]
  %row = arith.constant dense<[1, 2, 3]> : vector<3xi32>
  vector.outerproduct %pair, %row, %m : vector<2xi32>, vector<3xi32>
  // = [[11, 22, 33], [24, 45, 66]]
  "old.vector.scan"(%m, %pair) {kind = #vector.kind<add>, inclusive = true, reduction_dim = 1}
      : (!m, vector<2xi32>) -> (!m, vector<2xi32>)  // = [[1, 3, 6], [4, 9, 15]], [6, 15]
  "old.vector.scan"(%m, %pair) {kind = #vector.kind<add>, inclusive = false, reduction_dim = 1}
      : (!m, vector<2xi32>) -> (!m, vector<2xi32>)  // = [[10, 11, 13], [20, 24, 29]], [13, 29]
  return
}

!t = tensor<2x3xi32>
!b = memref<2x3xi32>
!three = vector<3xi32>

func.func @transfers() {
  %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !t
  %new = arith.constant dense<[7, 8, 9]> : !three
  %ends = arith.constant dense<[true, false, true]> : vector<3xi1>
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %pad = arith.constant -1 : i32
  vector.transfer_read %t[%1, %1], %pad : !t, !three         // = [5, 6, -1]
  vector.transfer_read %t[%0, %0], %pad, %ends : !t, !three  // = [1, -1, 3]
  vector.transfer_read %t[%0, %1], %pad {permutation_map = affine_map<(i, j) -> (i)>}
      : !t, !three  // = [2, 5, -1]
  vector.transfer_write %new, %t[%0, %1] : !three, !t        // = [[1, 7, 8], [4, 5, 6]]
  %b = memref.alloca() : !b
  iree_codegen.store_to_buffer %t, %b : !t into !b
  vector.load %b[%1, %0] : !b, !three                        // = [4, 5, 6]
  vector.maskedload %b[%1, %0], %ends, %new : !b, vector<3xi1>, !three into !three  // = [4, 8, 6]
  %at = arith.constant dense<[1, 99, 0]> : !three
  vector.gather %b[%1, %1] [%at], %ends, %new : !b, !three, vector<3xi1>, !three into !three
  // = [6, 8, 5]
  vector.store %new, %b[%0, %0] : !b, !three
  vector.maskedstore %b[%1, %0], %ends, %new : !b, vector<3xi1>, !three
  %whole = vector.type_cast %b : !b to memref<!m>
  memref.load %whole[] : memref<!m>                          // = [[7, 8, 9], [7, 5, 9]]
  return
}
