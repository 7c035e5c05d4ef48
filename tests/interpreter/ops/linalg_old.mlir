// The named ops of linalg that only older releases have. Those print each with its body.
!f = tensor<2xf32>

func.func @elementwise() {
  %x = arith.constant dense<[-4.0, 0.25]> : !f
  %y = arith.constant dense<[2.0, 0.5]> : !f
  %one = arith.constant 1.0 : f32
  "old.linalg.abs"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.absf %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [4, 0.25]
  "old.linalg.ceil"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.ceil %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-4, 1]
  "old.linalg.floor"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.floor %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-4, 0]
  "old.linalg.round"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.round %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-4, 0]
  "old.linalg.negf"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = arith.negf %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [4, -0.25]
  "old.linalg.exp"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.exp %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [0.01831564, 1.284025]
  "old.linalg.log"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.log %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [nan, -1.386294]
  "old.linalg.sqrt"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.sqrt %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [nan, 0.5]
  "old.linalg.rsqrt"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.rsqrt %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [nan, 2]
  "old.linalg.tanh"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.tanh %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-0.9993293, 0.2449187]
  "old.linalg.erf"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.erf %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-1, 0.2763264]
  "old.linalg.square"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = arith.mulf %a, %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [16, 0.0625]
  "old.linalg.reciprocal"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = arith.divf %one, %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [-0.25, 4]
  "old.linalg.elemwise_unary"(%x, %x) ({ ^bb0(%a: f32, %out: f32):
    %r = math.absf %a : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f) -> !f  // = [4, 0.25]
  "old.linalg.add"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.addf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-2, 0.75]
  "old.linalg.sub"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.subf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-6, -0.25]
  "old.linalg.mul"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.mulf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-8, 0.125]
  "old.linalg.div"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.divf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-2, 0.5]
  "old.linalg.max"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.maximumf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [2, 0.5]
  "old.linalg.min"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.minimumf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-4, 0.25]
  "old.linalg.powf"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = math.powf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [16, 0.5]
  "old.linalg.elemwise_binary"(%x, %y, %x) ({ ^bb0(%a: f32, %b: f32, %out: f32):
    %r = arith.addf %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (!f, !f, !f) -> !f  // = [-2, 0.75]
  %which = arith.constant dense<[false, true]> : tensor<2xi1>
  "old.linalg.select"(%which, %x, %y, %x) ({ ^bb0(%c: i1, %a: f32, %b: f32, %out: f32):
    %r = arith.select %c, %a, %b : f32
    "old.linalg.yield"(%r) : (f32) -> ()
  }) : (tensor<2xi1>, !f, !f, !f) -> !f  // = [2, 0.25]
  return
}

!m = tensor<2x2xi8>
!batch = tensor<1x2x2xi8>

func.func @integers() {
  %x = arith.constant dense<[[1, 2], [3, -4]]> : !m
  %y = arith.constant dense<[[5, 6], [7, 8]]> : !m
  %zero = arith.constant dense<0> : !m
  %xs = arith.constant dense<[[[1, 2], [3, -4]]]> : !batch
  %ys = arith.constant dense<[[[5, 6], [7, 8]]]> : !batch
  %zeros = arith.constant dense<0> : !batch
  "old.linalg.div_unsigned"(%x, %y, %zero) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %r = arith.divui %a, %b : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!m, !m, !m) -> !m  // = [[0, 0], [0, 31]]
  "old.linalg.matmul_unsigned"(%x, %y, %zero) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %p = arith.muli %a, %b : i8
    %r = arith.addi %out, %p : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!m, !m, !m) -> !m  // = [[19, 22], [-13, -14]]
  "old.linalg.matmul_transpose_a"(%x, %y, %zero) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %p = arith.muli %a, %b : i8
    %r = arith.addi %out, %p : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!m, !m, !m) -> !m  // = [[26, 30], [-18, -20]]
  "old.linalg.matmul_transpose_b"(%x, %y, %zero) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %p = arith.muli %a, %b : i8
    %r = arith.addi %out, %p : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!m, !m, !m) -> !m  // = [[17, 23], [-9, -11]]
  "old.linalg.batch_matmul_transpose_a"(%xs, %ys, %zeros) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %p = arith.muli %a, %b : i8
    %r = arith.addi %out, %p : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!batch, !batch, !batch) -> !batch  // = [[[26, 30], [-18, -20]]]
  "old.linalg.batch_matmul_transpose_b"(%xs, %ys, %zeros) ({ ^bb0(%a: i8, %b: i8, %out: i8):
    %p = arith.muli %a, %b : i8
    %r = arith.addi %out, %p : i8
    "old.linalg.yield"(%r) : (i8) -> ()
  }) : (!batch, !batch, !batch) -> !batch  // = [[[17, 23], [-9, -11]]]
  return
}
