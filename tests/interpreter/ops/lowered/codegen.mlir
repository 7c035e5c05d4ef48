// The ops that IREE's code generation makes of a tiled matmul and of attention.
!tile = tensor<1x1x2x2xf32>

// The flags say that the type is f32, and with 0x100 that the products are added to the outs.
func.func @microkernel() {
  %a = arith.constant dense<[[[[1.0, 2.0], [3.0, 4.0]]]]> : !tile
  %b = arith.constant dense<[[[[5.0, 6.0], [7.0, 8.0]]]]> : !tile
  %replace = arith.constant 0x001 : i32
  %add = arith.constant 0x101 : i32
  iree_codegen.ukernel.generic "iree_uk_mmt4d" ins(%a, %b : !tile, !tile) outs(%a : !tile)
      (%replace : i32) -> !tile  // = [[[[17, 23], [39, 53]]]]
  iree_codegen.ukernel.generic "iree_uk_mmt4d" ins(%a, %b : !tile, !tile) outs(%a : !tile)
      (%add : i32) -> !tile  // = [[[[18, 25], [42, 57]]]]
  return
}

!one = tensor<1x1xf32>
!two = tensor<2x1xf32>
!row = tensor<1xf32>

// The scores are ln 2 and ln 4, so 1 and 2 in base 2. The maximum rises from 0 to 2, which leaves
// a quarter of the result and of the sum so far, and gives the new keys the weights 1/2 and 1.
func.func @online_attention() {
  %q = arith.constant dense<1.0> : !one
  %k = arith.constant dense<[[1.0], [2.0]]> : !two
  %v = arith.constant dense<[[10.0], [20.0]]> : !two
  %ln2 = arith.constant 0.69314718 : f32
  %result = arith.constant dense<8.0> : !one
  %max = arith.constant dense<0.0> : !row
  %sum = arith.constant dense<1.0> : !row
  iree_linalg_ext.online_attention <{indexing_maps = [
      affine_map<(m, d, k, n) -> (m, d)>, affine_map<(m, d, k, n) -> (k, d)>,
      affine_map<(m, d, k, n) -> (k, n)>, affine_map<(m, d, k, n) -> ()>,
      affine_map<(m, d, k, n) -> (m, n)>, affine_map<(m, d, k, n) -> (m)>,
      affine_map<(m, d, k, n) -> (m)>]}>
      ins(%q, %k, %v, %ln2 : !one, !two, !two, f32) outs(%result, %max, %sum : !one, !row, !row) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !one, !row, !row  // = [[27]], [2], [1.75]
  return
}
