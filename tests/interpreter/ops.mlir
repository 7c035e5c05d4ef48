// One function for each group of ops. The tests run each on random inputs, with integers from 0 to 3.
#id = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @slices(%x: tensor<6x7xf32>, %y: tensor<3xf32>, %at: tensor<i32>) -> (tensor<8x10xf32>, tensor<2x3xf32>, tensor<2x3x14xf32>) {
  %c = arith.constant -1.5 : f32
  %n = tensor.extract %at[] : tensor<i32>
  %i = arith.index_cast %n : i32 to index
  %in = tensor.insert_slice %y into %x[2, 1] [1, 3] [1, 2] : tensor<3xf32> into tensor<6x7xf32>
  %p = tensor.pad %in low[1, 0] high[1, 3] {
  ^bb0(%a: index, %b: index):
    tensor.yield %c : f32
  } : tensor<6x7xf32> to tensor<8x10xf32>
  %s = tensor.extract_slice %x[%i, 1] [2, 3] [1, 2] : tensor<6x7xf32> to tensor<2x3xf32>
  %j = tensor.concat dim(1) %x, %in : (tensor<6x7xf32>, tensor<6x7xf32>) -> tensor<6x14xf32>
  %e = tensor.expand_shape %j [[0, 1], [2]] output_shape [2, 3, 14] : tensor<6x14xf32> into tensor<2x3x14xf32>
  return %p, %s, %e : tensor<8x10xf32>, tensor<2x3xf32>, tensor<2x3x14xf32>
}

func.func @packing(%x: tensor<5x7xf32>, %y: tensor<2x3x4x2xf32>) -> (tensor<2x3x4x2xf32>, tensor<5x7xf32>) {
  %c = arith.constant 9.0 : f32
  %e = tensor.empty() : tensor<2x3x4x2xf32>
  %p = linalg.pack %x padding_value(%c : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %e : tensor<5x7xf32> -> tensor<2x3x4x2xf32>
  %f = tensor.empty() : tensor<5x7xf32>
  %u = linalg.unpack %y outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %f : tensor<2x3x4x2xf32> -> tensor<5x7xf32>
  return %p, %u : tensor<2x3x4x2xf32>, tensor<5x7xf32>
}

func.func @layouts(%x: tensor<2x3x4xf32>, %y: tensor<3xf32>) -> (tensor<3x4x2xf32>, tensor<3xf32>) {
  %e = tensor.empty() : tensor<3x4x2xf32>
  %t = linalg.transpose ins(%x : tensor<2x3x4xf32>) outs(%e : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  %b = linalg.broadcast ins(%y : tensor<3xf32>) outs(%e : tensor<3x4x2xf32>) dimensions = [1, 2]
  %m = linalg.map { arith.subf } ins(%t, %b : tensor<3x4x2xf32>, tensor<3x4x2xf32>) outs(%e : tensor<3x4x2xf32>)
  %r = linalg.reduce { arith.addf } ins(%x : tensor<2x3x4xf32>) outs(%y : tensor<3xf32>) dimensions = [0, 2]
  return %m, %r : tensor<3x4x2xf32>, tensor<3xf32>
}

func.func @windows(%x: tensor<1x9x8x3xf32>, %w: tensor<2x3x3x4xf32>, %b: tensor<1x4x4x4xf32>, %q: tensor<3x5xi8>, %k: tensor<5x2xi8>, %c: tensor<3x2xi32>) -> (tensor<1x4x4x4xf32>, tensor<1x2x2x4xf32>, tensor<3x2xi32>) {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>} ins(%x, %w : tensor<1x9x8x3xf32>, tensor<2x3x3x4xf32>) outs(%b : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %low = arith.constant dense<0xFF800000> : tensor<1x2x2x4xf32>
  %p = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%r, %window : tensor<1x4x4x4xf32>, tensor<2x2xf32>) outs(%low : tensor<1x2x2x4xf32>) -> tensor<1x2x2x4xf32>
  %z0 = arith.constant -7 : i32
  %z1 = arith.constant 100 : i32
  %m = linalg.quantized_matmul ins(%q, %k, %z0, %z1 : tensor<3x5xi8>, tensor<5x2xi8>, i32, i32) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %r, %p, %m : tensor<1x4x4x4xf32>, tensor<1x2x2x4xf32>, tensor<3x2xi32>
}

func.func @integers(%x: tensor<4x9xf32>, %n: tensor<4x9xi8>) -> (tensor<4x9xi8>, tensor<4x9xi32>) {
  %e = tensor.empty() : tensor<4x9xi8>
  %f = tensor.empty() : tensor<4x9xi32>
  %r:2 = linalg.generic {indexing_maps = [#id, #id, #id, #id], iterator_types = ["parallel", "parallel"]} ins(%x, %n : tensor<4x9xf32>, tensor<4x9xi8>) outs(%e, %f : tensor<4x9xi8>, tensor<4x9xi32>) {
  ^bb0(%a: f32, %s: i8, %o0: i8, %o1: i32):
    %bits = arith.bitcast %a : f32 to i32
    %v = arith.trunci %bits : i32 to i8
    %two = arith.constant 2 : i8
    %d = arith.addi %s, %two : i8
    %0 = arith.divsi %v, %d : i8
    %1 = arith.divui %v, %d : i8
    %2 = arith.remsi %v, %d : i8
    %3 = arith.ceildivsi %v, %d : i8
    %4 = arith.floordivsi %v, %d : i8
    %5 = arith.shrui %v, %s : i8
    %6 = arith.shrsi %v, %s : i8
    %7 = arith.xori %0, %1 : i8
    %8 = arith.addi %2, %3 : i8
    %9 = arith.maxui %4, %5 : i8
    %10 = arith.muli %7, %8 : i8
    %11 = arith.subi %9, %6 : i8
    %12 = arith.xori %10, %11 : i8
    %nibble = arith.trunci %v : i8 to i4
    %13 = arith.extsi %nibble : i4 to i32
    %14 = arith.extui %nibble : i4 to i32
    %lo, %hi = arith.mulsi_extended %bits, %bits : i32
    %15 = math.ctlz %14 : i32
    %16 = arith.muli %13, %15 : i32
    %17 = arith.addi %16, %hi : i32
    linalg.yield %12, %17 : i8, i32
  } -> (tensor<4x9xi8>, tensor<4x9xi32>)
  return %r#0, %r#1 : tensor<4x9xi8>, tensor<4x9xi32>
}

func.func @functions(%x: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>) {
  %0 = math.erf %x : tensor<64xf32>
  %1 = math.tanh %x : tensor<64xf32>
  %2 = math.exp2 %x : tensor<64xf32>
  %3 = math.powf %2, %0 : tensor<64xf32>
  %4 = math.sin %x : tensor<64xf32>
  %5 = math.atan %4 : tensor<64xf32>
  %6 = arith.truncf %x : tensor<64xf32> to tensor<64xf8E4M3FN>
  %7 = arith.extf %6 : tensor<64xf8E4M3FN> to tensor<64xf32>
  return %1, %3, %5, %7 : tensor<64xf32>, tensor<64xf32>, tensor<64xf32>, tensor<64xf32>
}

func.func @gathers(%table: tensor<4x5xf32>, %at: tensor<3xi32>) -> (tensor<3x5xf32>, tensor<3x5xf32>) {
  %e = tensor.empty() : tensor<3x5xf32>
  %r = linalg.generic {indexing_maps = [#row, #id], iterator_types = ["parallel", "parallel"]} ins(%at : tensor<3xi32>) outs(%e : tensor<3x5xf32>) {
  ^bb0(%a: i32, %o: f32):
    %i = arith.index_cast %a : i32 to index
    %j = linalg.index 1 : index
    %k = affine.apply affine_map<(j) -> ((j * 2 + 1) mod 5)>(%j)
    %v = tensor.extract %table[%i, %k] : tensor<4x5xf32>
    linalg.yield %v : f32
  } -> tensor<3x5xf32>
  %g = iree_linalg_ext.gather dimension_map = [0] ins(%table, %at : tensor<4x5xf32>, tensor<3xi32>) outs(%e : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %r, %g : tensor<3x5xf32>, tensor<3x5xf32>
}

func.func @steps(%x: tensor<4x9xf32>, %s: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %half = arith.constant 0.5 : f32
  %ordered = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<4x9xf32>) outs(%s : tensor<4xf32>) {
  ^bb0(%a: f32, %o: f32):
    %h = arith.mulf %o, %half : f32
    %v = arith.addf %h, %a : f32
    linalg.yield %v : f32
  } -> tensor<4xf32>
  %twice = linalg.generic {indexing_maps = [#id, #row], iterator_types = ["parallel", "reduction"]} ins(%x : tensor<4x9xf32>) outs(%s : tensor<4xf32>) {
  ^bb0(%a: f32, %o: f32):
    %p = arith.mulf %a, %a : f32
    %h = arith.subf %o, %a : f32
    %v = arith.addf %p, %h : f32
    linalg.yield %v : f32
  } -> tensor<4xf32>
  return %ordered, %twice : tensor<4xf32>, tensor<4xf32>
}

func.func @loops(%x: tensor<5xf32>, %n: tensor<i32>) -> tensor<5xf32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %count = tensor.extract %n[] : tensor<i32>
  %r = scf.for %i = %c0 to %count step %c1 iter_args(%v = %x) -> tensor<5xf32> : i32 {
    %first = arith.cmpi eq, %i, %c0 : i32
    %next = scf.if %first -> tensor<5xf32> {
      %a = arith.negf %v : tensor<5xf32>
      scf.yield %a : tensor<5xf32>
    } else {
      %a = arith.mulf %v, %x : tensor<5xf32>
      scf.yield %a : tensor<5xf32>
    }
    scf.yield %next : tensor<5xf32>
  }
  return %r : tensor<5xf32>
}

func.func @scans(%x: tensor<7x3xf32>, %n: tensor<3x7xi32>, %s: tensor<3xi32>) -> (tensor<7x3xf32>, tensor<3x7xi32>) {
  %e = tensor.empty() : tensor<7x3xf32>
  %z = arith.constant dense<0.0> : tensor<3xf32>
  %r:2 = iree_linalg_ext.scan dimension(0) inclusive(true) ins(%x : tensor<7x3xf32>) outs(%e, %z : tensor<7x3xf32>, tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %v = arith.addf %a, %b : f32
    iree_linalg_ext.yield %v : f32
  } -> tensor<7x3xf32>, tensor<3xf32>
  %f = tensor.empty() : tensor<3x7xi32>
  %q:2 = iree_linalg_ext.scan dimension(1) inclusive(false) ins(%n : tensor<3x7xi32>) outs(%f, %s : tensor<3x7xi32>, tensor<3xi32>) {
  ^bb0(%a: i32, %b: i32):
    %v = arith.addi %a, %b : i32
    iree_linalg_ext.yield %v : i32
  } -> tensor<3x7xi32>, tensor<3xi32>
  return %r#0, %q#0 : tensor<7x3xf32>, tensor<3x7xi32>
}

func.func @sorts(%x: tensor<3x11xf32>, %n: tensor<3x11xi32>) -> (tensor<3x11xf32>, tensor<3x11xi32>, tensor<3x4xf32>, tensor<3x4xi32>, tensor<3xi32>) {
  %e = tensor.empty() : tensor<3x11xf32>
  %f = tensor.empty() : tensor<3x11xi32>
  %y = math.exp %x : tensor<3x11xf32>
  %s:2 = iree_linalg_ext.sort dimension(1) ins(%y, %n : tensor<3x11xf32>, tensor<3x11xi32>) outs(%e, %f : tensor<3x11xf32>, tensor<3x11xi32>) {
  ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
    %before = arith.cmpf olt, %a, %b : f32
    iree_linalg_ext.yield %before : i1
  } -> tensor<3x11xf32>, tensor<3x11xi32>
  %low = arith.constant dense<0xFF800000> : tensor<3x4xf32>
  %none = arith.constant dense<0> : tensor<3x4xi32>
  %t:2 = iree_linalg_ext.topk dimension(1) ins(%x : tensor<3x11xf32>) outs(%low, %none : tensor<3x4xf32>, tensor<3x4xi32>) {
  ^bb0(%a: f32, %b: f32):
    %before = arith.cmpf ogt, %a, %b : f32
    iree_linalg_ext.yield %before : i1
  } -> tensor<3x4xf32>, tensor<3x4xi32>
  %high = arith.constant dense<0x7F800000> : tensor<3xf32>
  %start = arith.constant dense<0> : tensor<3xi32>
  %m:2 = iree_linalg_ext.arg_compare dimension(1) ins(%x : tensor<3x11xf32>) outs(%high, %start : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%a: f32, %b: f32):
    %wins = arith.cmpf olt, %a, %b : f32
    iree_linalg_ext.yield %wins : i1
  } -> tensor<3xf32>, tensor<3xi32>
  return %s#0, %s#1, %t#0, %t#1, %m#1 : tensor<3x11xf32>, tensor<3x11xi32>, tensor<3x4xf32>, tensor<3x4xi32>, tensor<3xi32>
}

func.func @scatters(%x: tensor<4x3xf32>, %at: tensor<6x1xi32>, %new: tensor<6x3xf32>) -> tensor<4x3xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%new, %at : tensor<6x3xf32>, tensor<6x1xi32>) outs(%x : tensor<4x3xf32>) {
  ^bb0(%update: f32, %old: f32):
    %v = arith.subf %old, %update : f32
    iree_linalg_ext.yield %v : f32
  } -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}

func.func @attention(%q: tensor<2x5x8xf32>, %k: tensor<2x19x8xf32>, %v: tensor<2x19x4xf32>, %mask: tensor<2x5x19xf32>) -> tensor<2x5x4xf32> {
  %scale = arith.constant 0.35 : f32
  %e = tensor.empty() : tensor<2x5x4xf32>
  %r = iree_linalg_ext.attention <{indexing_maps = [
      affine_map<(b, m, d, k, n) -> (b, m, d)>, affine_map<(b, m, d, k, n) -> (b, k, d)>, affine_map<(b, m, d, k, n) -> (b, k, n)>,
      affine_map<(b, m, d, k, n) -> ()>, affine_map<(b, m, d, k, n) -> (b, m, k)>, affine_map<(b, m, d, k, n) -> (b, m, n)>]}>
      ins(%q, %k, %v, %scale, %mask : tensor<2x5x8xf32>, tensor<2x19x8xf32>, tensor<2x19x4xf32>, f32, tensor<2x5x19xf32>) outs(%e : tensor<2x5x4xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x5x4xf32>
  return %r : tensor<2x5x4xf32>
}
