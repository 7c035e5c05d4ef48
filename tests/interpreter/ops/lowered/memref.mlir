// Buffers, and the ops between them and tensors.
!t = tensor<2x3xi32>
!b = memref<2x3xi32>

memref.global "private" constant @numbers : !b = dense<[[1, 2, 3], [4, 5, 6]]>

func.func @elements() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  %numbers = memref.get_global @numbers : !b
  memref.load %numbers[%1, %0] : !b  // = 4
  %small = memref.alloca(%1) : memref<?xi32>
  memref.dim %small, %0 : memref<?xi32>    // = 1
  memref.load %small[%0] : memref<?xi32>   // = poison
  %b = memref.alloc() : !b
  memref.copy %numbers, %b : !b to !b
  memref.store %nine, %b[%0, %1] : !b
  "old.memref.prefetch"(%b, %0, %0) {isWrite = false, localityHint = 3, isDataCache = true}
      : (!b, index, index) -> ()
  %aligned = memref.assume_alignment %b, 4 : !b
  %any = memref.cast %aligned : !b to memref<?x?xi32>
  %elsewhere = memref.memory_space_cast %any : memref<?x?xi32> to memref<?x?xi32, 1>
  memref.load %elsewhere[%0, %1] : memref<?x?xi32, 1>  // = 9
  memref.dealloc %b : !b
  return
}

!part = memref<2xi32, strided<[2], offset: 3>>
!turned = memref<3x2xi32, strided<[1, 3]>>
!windows = memref<2x2xi32, strided<[1, 2], offset: 1>>

func.func @views() {
  %b = memref.get_global @numbers : !b
  %part = memref.subview %b[1, 0] [1, 2] [1, 2] : !b to !part
  iree_codegen.load_from_buffer %part : !part -> tensor<2xi32>  // = [4, 6]
  %base, %offset, %size, %stride = memref.extract_strided_metadata %part
      : !part -> memref<i32>, index, index, index
  memref.load %base[] : memref<i32>                              // = 1
  tensor.from_elements %offset, %size, %stride : tensor<3xindex> // = [3, 2, 2]
  %own:4 = iree_codegen.extract_strided_metadata %part : !part -> memref<i32>, index, index, index
  tensor.from_elements %own#1, %own#2, %own#3 : tensor<3xindex>  // = [3, 2, 2]
  %turned = memref.transpose %b (i, j) -> (j, i) : !b to !turned
  iree_codegen.load_from_buffer %turned : !turned -> tensor<3x2xi32>  // = [[1, 4], [2, 5], [3, 6]]
  %flat = memref.collapse_shape %b [[0, 1]] : !b into memref<6xi32>
  %pairs = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi32> into memref<3x2xi32>
  bufferization.to_tensor %pairs restrict : memref<3x2xi32> to tensor<3x2xi32>
  // = [[1, 2], [3, 4], [5, 6]]
  %windows = memref.reinterpret_cast %b to offset: [1], sizes: [2, 2], strides: [1, 2]
      : !b to !windows
  iree_codegen.load_from_buffer %windows : !windows -> tensor<2x2xi32>  // = [[2, 4], [3, 5]]
  return
}

func.func @tensors() {
  %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : !t
  %1 = arith.constant 1 : index
  bufferization.alloc_tensor(%1) : tensor<?xi32>  // = [poison]
  bufferization.alloc_tensor() copy(%t) : !t      // = [[1, 2, 3], [4, 5, 6]]
  %b = bufferization.to_buffer %t : !t to !b
  %c = "old.bufferization.to_memref"(%t) : (!t) -> !b
  linalg.map { arith.muli } ins(%b, %b : !b, !b) outs(%c : !b)
  iree_codegen.load_from_buffer %c : !b -> !t     // = [[1, 4, 9], [16, 25, 36]]
  iree_codegen.fusion_barrier %t : !t             // = [[1, 2, 3], [4, 5, 6]]
  "old.iree_codegen.index_hint"(%1) {hint} : (index) -> index  // = 1
  // An encoded tensor is held as a plain one, so it needs no padding.
  %encoded = "old.iree_linalg_ext.set_encoding"(%t) : (!t) -> !t
  "old.iree_linalg_ext.unset_encoding"(%encoded) : (!t) -> !t  // = [[1, 2, 3], [4, 5, 6]]
  "old.iree_linalg_ext.upper_bound_tile_size"() {tensorType = !t} : () -> (index, index)  // = 1, 1
  "old.iree_encoding.upper_bound_tile_size"() {tensorType = !t} : () -> (index, index)    // = 1, 1
  return
}
