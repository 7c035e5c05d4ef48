// IREE's iree_linalg_ext dialect, and torch-mlir's tm_tensor, which it grew from.
!f = tensor<4xf32>
!i = tensor<4xi32>

func.func @scans() {
  %x = arith.constant dense<[1, 2, 3, 4]> : !i
  %start = arith.constant dense<10> : tensor<i32>
  iree_linalg_ext.scan dimension(0) inclusive(true) ins(%x : !i) outs(%x, %start : !i, tensor<i32>) {
  ^bb0(%sum: i32, %element: i32):
    %next = arith.addi %sum, %element : i32
    iree_linalg_ext.yield %next : i32
  } -> !i, tensor<i32>  // = [1, 3, 6, 10], 10
  tm_tensor.scan dimension(0) inclusive(false) ins(%x : !i) outs(%x, %start : !i, tensor<i32>) {
  ^bb0(%sum: i32, %element: i32):
    %next = arith.addi %sum, %element : i32
    tm_tensor.yield %next : i32
  } -> !i, tensor<i32>  // = [10, 11, 13, 16], 16
  return
}

func.func @orders() {
  %x = arith.constant dense<[3.0, 1.0, 3.0, 2.0]> : !f
  %at = arith.constant dense<[0, 1, 2, 3]> : !i
  iree_linalg_ext.sort dimension(0) ins(%x, %at : !f, !i) outs(%x, %at : !f, !i) {
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %first = arith.cmpf olt, %a, %b : f32
    iree_linalg_ext.yield %first : i1
  } -> !f, !i  // = [1, 2, 3, 3], [1, 3, either(0, 2), either(0, 2)]
  "old.iree_linalg_ext.sort"(%x, %at, %x, %at) ({
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %first = arith.cmpf olt, %a, %b : f32
    iree_linalg_ext.yield %first : i1
  }) {dimension = 0, is_stable = true} : (!f, !i, !f, !i) -> (!f, !i)  // = [1, 2, 3, 3], [1, 3, 0, 2]
  tm_tensor.sort dimension(0) outs(%x : !f) {
  ^bb0(%a: f32, %b: f32):
    %first = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %first : i1
  } -> !f  // = [3, 3, 2, 1]
  return
}

!f2 = tensor<2xf32>
!i2 = tensor<2xi32>

func.func @selections() {
  %x = arith.constant dense<[3.0, 1.0, 4.0, 2.0]> : !f
  %names = arith.constant dense<[50, 60, 70, 80]> : !i
  %kept = arith.constant dense<[3.5, 0.0]> : !f2
  %kept_at = arith.constant dense<-1> : !i2
  // What its outs hold competes with the input.
  iree_linalg_ext.topk dimension(0) ins(%x, %names : !f, !i) outs(%kept, %kept_at : !f2, !i2) {
  ^bb0(%new: f32, %old: f32):
    %wins = arith.cmpf ogt, %new, %old : f32
    iree_linalg_ext.yield %wins : i1
  } -> !f2, !i2  // = [4, 3.5], [70, -1]
  "old.tm_tensor.topk"(%x, %kept, %kept_at) ({
  ^bb0(%new: f32, %old: f32):
    %wins = arith.cmpf ogt, %new, %old : f32
    iree_linalg_ext.yield %wins : i1
  }) {dimension = 0} : (!f, !f2, !i2) -> (!f2, !i2)  // = [4, 3.5], [2, -1]
  "old.iree_linalg_ext.topk_v2"(%x, %kept, %kept_at) ({
  ^bb0(%new: f32, %old: f32):
    %wins = arith.cmpf ogt, %new, %old : f32
    iree_linalg_ext.yield %wins : i1
  }) {dimension = 0, is_sorted} : (!f, !f2, !i2) -> (!f2, !i2)  // = [4, 3], [2, 0]
  %high = arith.constant dense<9.0> : tensor<f32>
  %none = arith.constant dense<0> : tensor<i32>
  %base = arith.constant 100 : index
  iree_linalg_ext.arg_compare dimension(0) ins(%x : !f) outs(%high, %none : tensor<f32>, tensor<i32>)
      index_base(%base : index) {
  ^bb0(%new: f32, %old: f32):
    %wins = arith.cmpf olt, %new, %old : f32
    iree_linalg_ext.yield %wins : i1
  } -> tensor<f32>, tensor<i32>  // = 1, 101
  return
}

func.func @scatters() {
  %x = arith.constant dense<[10, 20, 30, 40]> : !i
  %at = arith.constant dense<[[2], [0], [2]]> : tensor<3x1xi32>
  %new = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%new, %at : tensor<3xi32>, tensor<3x1xi32>) outs(%x : !i) {
  ^bb0(%update: i32, %old: i32):
    %next = arith.subi %old, %update : i32
    iree_linalg_ext.yield %next : i32
  } -> !i  // = [8, 20, 26, 40]
  "old.tm_tensor.scatter"(%new, %at, %x) ({
  ^bb0(%update: i32, %old: i32):
    iree_linalg_ext.yield %update : i32
  }) {dimension_map = [0], unique_indices = true} : (tensor<3xi32>, tensor<3x1xi32>, !i) -> !i
  // = [2, 20, poison, 40]
  iree_linalg_ext.gather dimension_map = [0] ins(%x, %at : !i, tensor<3x1xi32>)
      outs(%new : tensor<3xi32>) -> tensor<3xi32>  // = [30, 10, 30]
  return
}

// Each maps an index to twice that index.
func.func @mapped() {
  %x = arith.constant dense<[10, 20, 30, 40]> : !i
  %new = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %four = arith.constant 4 : index
  %padding = arith.constant -1 : i32
  iree_linalg_ext.map_store %new into %x {
  ^bb0(%i: index):
    %to = arith.addi %i, %i : index
    %inside = arith.cmpi ult, %to, %four : index
    iree_linalg_ext.yield %to, %inside : index, i1
  } : tensor<3xi32> into !i -> !i  // = [1, 20, 2, 40]
  "old.iree_linalg_ext.map_scatter"(%new, %x) ({
  ^bb0(%i: index):
    %to = arith.addi %i, %i : index
    %inside = arith.cmpi ult, %to, %four : index
    iree_linalg_ext.yield %to, %inside : index, i1
  }) : (tensor<3xi32>, !i) -> !i  // = [1, 20, 2, 40]
  iree_linalg_ext.map_load %x into %new {
  ^bb0(%i: index):
    %from = arith.addi %i, %i : index
    iree_linalg_ext.yield %from, %padding : index, i32
  } : !i into tensor<3xi32> -> tensor<3xi32>  // = [10, 30, -1]
  "old.iree_linalg_ext.map_gather"(%x, %new) ({
  ^bb0(%i: index):
    %from = arith.addi %i, %i : index
    iree_linalg_ext.yield %from, %padding : index, i32
  }) : (!i, tensor<3xi32>) -> tensor<3xi32>  // = [10, 30, -1]
  return
}

!q = tensor<1x1x4xf32>
!k = tensor<1x2x4xf32>
!v = tensor<1x2x1xf32>
!o = tensor<1x1x1xf32>
!mask = tensor<1x1x2xi1>
#q = affine_map<(b, m, d, k, n) -> (b, m, d)>
#k = affine_map<(b, m, d, k, n) -> (b, k, d)>
#v = affine_map<(b, m, d, k, n) -> (b, k, n)>
#scale = affine_map<(b, m, d, k, n) -> ()>
#o = affine_map<(b, m, d, k, n) -> (b, m, n)>

// The scores are 0 and 2, which become 0 and 1 when they are scaled. The weights are then
// 1 / (1 + e) and e / (1 + e).
func.func @attention() {
  %q = arith.constant dense<1.0> : !q
  %k = arith.constant dense<[[[0.0, 0.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]]]> : !k
  %v = arith.constant dense<[[[10.0], [20.0]]]> : !v
  %half = arith.constant 0.5 : f32
  %out = tensor.empty() : !o
  iree_linalg_ext.attention <{indexing_maps = [#q, #k, #v, #scale, #o]}>
      ins(%q, %k, %v, %half : !q, !k, !v, f32) outs(%out : !o) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !o  // = [[[17.31059]]]
  // This body sets each score to the index of its key, which gives the same scores.
  iree_linalg_ext.attention <{indexing_maps = [#q, #k, #v, #scale, #o]}>
      ins(%q, %k, %v, %half : !q, !k, !v, f32) outs(%out : !o) {
  ^bb0(%score: f32):
    %key = iree_linalg_ext.index 3 : index
    %number = arith.index_cast %key : index to i32
    %new = arith.sitofp %number : i32 to f32
    iree_linalg_ext.yield %new : f32
  } -> !o  // = [[[17.31059]]]
  tm_tensor.attention ins(%q, %k, %v : !q, !k, !v) outs(%out : !o) -> !o  // = [[[17.31059]]]
  %mask = arith.constant dense<[[[true, false]]]> : !mask
  tm_tensor.attention ins(%q, %k, %v, %mask : !q, !k, !v, !mask) outs(%out : !o) -> !o  // = [[[10]]]
  return
}

#each = affine_map<(i) -> (i)>
#once = affine_map<(i) -> ()>

func.func @quantisation() {
  %stored = arith.constant dense<[-1, 0, 3, 127]> : tensor<4xi8>
  %real = arith.constant dense<[0.25, 0.75, -9.0, 500.0]> : !f
  %scale = arith.constant 0.5 : f32
  %point = arith.constant 3 : i64
  "iree_linalg_ext.dequantize_affine"(%stored, %scale, %point, %real) <{
    indexing_maps = [#each, #once, #once, #each], input_unsigned, quant_min = 0, quant_max = 255
  }> : (tensor<4xi8>, f32, i64, !f) -> !f  // = [126, -1.5, 0, 62]
  "iree_linalg_ext.quantize_affine"(%real, %scale, %point, %stored) <{
    indexing_maps = [#each, #once, #once, #each], quant_min = -10, quant_max = 127
  }> : (!f, f32, i64, tensor<4xi8>) -> tensor<4xi8>  // = [3, 5, -10, 127]
  return
}
