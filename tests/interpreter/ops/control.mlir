// The func, cf, scf and affine dialects.

func.func private @difference(%a: i32, %b: i32) -> i32 {
  %r = arith.subi %a, %b : i32
  return %r : i32
}

// Gives 10 for the flag 1 and those above 10, the flag itself for 2, and -1 otherwise.
func.func private @branches(%flag: i32) -> i32 {
  %ten = arith.constant 10 : i32
  %none = arith.constant -1 : i32
  cf.switch %flag : i32, [default: ^other, 1: ^done(%ten : i32), 2: ^done(%flag : i32)]
^other:
  %large = arith.cmpi sgt, %flag, %ten : i32
  cf.cond_br %large, ^done(%ten : i32), ^small
^small:
  cf.br ^done(%none : i32)
^done(%r: i32):
  return %r : i32
}

func.func @calls_and_branches() {
  %1 = arith.constant 1 : i32
  %2 = arith.constant 2 : i32
  %5 = arith.constant 5 : i32
  %50 = arith.constant 50 : i32
  %yes = arith.constant true
  cf.assert %yes, "it holds"
  func.call @difference(%5, %2) : (i32, i32) -> i32  // = 3
  func.call @branches(%1) : (i32) -> i32             // = 10
  func.call @branches(%2) : (i32) -> i32             // = 2
  func.call @branches(%5) : (i32) -> i32             // = -1
  func.call @branches(%50) : (i32) -> i32            // = 10
  scf.if %yes -> i32 { scf.yield %1 : i32 } else { scf.yield %2 : i32 }  // = 1
  scf.execute_region -> i32 { scf.yield %5 : i32 }                       // = 5
  %seven = arith.constant 7 : index
  scf.index_switch %seven -> i32
    case 3 { scf.yield %1 : i32 }
    case 7 { scf.yield %2 : i32 }
    default { scf.yield %5 : i32 }  // = 2
  scf.index_switch %seven -> i32
    case 3 { scf.yield %1 : i32 }
    default { scf.yield %5 : i32 }  // = 5
  return
}

func.func @loops() {
  %zero = arith.constant 0 : i8
  %from = arith.constant 100 : i8
  %to = arith.constant 200 : i8
  %step = arith.constant 40 : i8
  // As a signed number 200 is -56, so only the unsigned loop runs: for 100, 140 and 180.
  scf.for %i = %from to %to step %step iter_args(%last = %zero) -> i8 : i8 {
    scf.yield %i : i8
  }  // = 0
  scf.for unsigned %i = %from to %to step %step iter_args(%last = %zero) -> i8 : i8 {
    scf.yield %i : i8
  }  // = 180 - 256
  // Each element has its own lower bound, and the first is further from 100 than i8 can count.
  %starts = arith.constant dense<[-100, 70, 110]> : tensor<3xi8>
  linalg.map ins(%starts : tensor<3xi8>) outs(%starts : tensor<3xi8>) (%start: i8, %out: i8) {
    %r = scf.for %i = %start to %from step %step iter_args(%last = %zero) -> i8 : i8 {
      scf.yield %i : i8
    }
    linalg.yield %r : i8
  }  // = [60, 70, 0]
  %three = arith.constant 3 : i8
  scf.while (%n = %three) : (i8) -> i8 {
    %more = arith.cmpi slt, %n, %step : i8
    scf.condition(%more) %n : i8
  } do {
  ^bb0(%n: i8):
    %twice = arith.addi %n, %n : i8
    scf.yield %twice : i8
  }  // = 48
  %nines = arith.constant dense<9> : tensor<5xindex>
  scf.forall (%i) = (1) to (5) step (2) shared_outs(%out = %nines) -> tensor<5xindex> {
    %one = tensor.from_elements %i : tensor<1xindex>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xindex> into tensor<5xindex>
    }
  }  // = [9, 1, 9, 3, 9]
  return
}

func.func @affine() {
  %minus = arith.constant -7 : index
  %2 = arith.constant 2 : index
  %5 = arith.constant 5 : index
  %23 = arith.constant 23 : index
  affine.apply affine_map<(i)[s] -> (i * 3 + s)>(%minus)[%2]  // = -19
  affine.apply affine_map<(i) -> (i floordiv 2)>(%minus)      // = -4
  affine.apply affine_map<(i) -> (i ceildiv 2)>(%minus)       // = -3
  affine.apply affine_map<(i) -> (i mod 3)>(%minus)           // = 2
  affine.min affine_map<(i) -> (i, 4, -i)>(%5)                // = -5
  affine.max affine_map<(i) -> (i, 4, -i)>(%2)                // = 4
  affine.delinearize_index %23 into (4, 3, %2) : index, index, index  // = 3, 2, 1
  affine.delinearize_index %23 into (5) : index, index                // = 4, 3
  affine.linearize_index [%2, %5] by (3, 4) : index                   // = 13
  affine.linearize_index disjoint [%2, %5] by (3, 4) : index          // = poison
  affine.linearize_index disjoint [%minus, %2] by (%5) : index        // = -33
  affine.for %i = %2 to 9 step 3 iter_args(%sum = %23) -> index {
    %next = arith.addi %sum, %i : index
    affine.yield %next : index
  }  // = 23 + 2 + 5 + 8
  return
}
