// The loops over buffers to which upstream MLIR lowers linalg.
!b = memref<4xi32>

memref.global "private" constant @numbers : !b = dense<[1, 2, 3, 4]>

func.func @affine() {
  %numbers = memref.get_global @numbers : !b
  %reversed = memref.alloc() : !b
  affine.parallel (%i) = (0) to (4) {
    %number = affine.load %numbers[%i] : !b
    affine.store %number, %reversed[3 - %i] : !b
  }
  affine.load %reversed[0] : !b  // = 4
  affine.load %reversed[2] : !b  // = 2
  return
}

func.func @every_other_element() {
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %4 = arith.constant 4 : index
  %nine = arith.constant 9 : i32
  %start = arith.constant dense<[5, 6, 7, 8]> : tensor<4xi32>
  %b = memref.alloc() : !b
  bufferization.materialize_in_destination %start in writable %b : (tensor<4xi32>, !b) -> ()
  scf.parallel (%i) = (%1) to (%4) step (%2) {
    memref.store %nine, %b[%i] : !b
    scf.reduce
  }
  affine.load %b[0] : !b  // = 5
  affine.load %b[1] : !b  // = 9
  affine.load %b[2] : !b  // = 7
  affine.load %b[3] : !b  // = 9
  return
}
