!i8 = tensor<4xi8>
!i1 = tensor<4xi1>

func.func @wrapping() {
  %a = arith.constant dense<[3, 127, -128, -1]> : !i8  // = [3, 127, -128, -1]
  %b = arith.constant dense<[5, 2, 1, -1]> : !i8
  arith.addi %a, %b : !i8                 // = [8, -127, -127, -2]
  arith.addi %a, %b overflow<nsw> : !i8   // = [8, poison, -127, -2]
  arith.addi %a, %b overflow<nuw> : !i8   // = [8, -127, -127, poison]
  arith.subi %a, %b : !i8                 // = [-2, 125, 127, 0]
  arith.subi %a, %b overflow<nsw> : !i8   // = [-2, 125, poison, 0]
  arith.subi %a, %b overflow<nuw> : !i8   // = [poison, 125, 127, 0]
  arith.muli %a, %b : !i8                 // = [15, -2, -128, 1]
  arith.muli %a, %b overflow<nsw> : !i8   // = [15, poison, -128, 1]
  arith.muli %a, %b overflow<nuw> : !i8   // = [15, -2, -128, poison]
  arith.addui_extended %a, %b : !i8, !i1  // = [8, -127, -127, -2], [false, false, false, true]
  arith.mulsi_extended %a, %b : !i8       // = [15, -2, -128, 1], [0, 0, -1, 0]
  arith.mului_extended %a, %b : !i8       // = [15, -2, -128, 1], [0, 0, 0, -2]
  arith.andi %a, %b : !i8                 // = [1, 2, 0, -1]
  arith.ori %a, %b : !i8                  // = [7, 127, -127, -1]
  arith.xori %a, %b : !i8                 // = [6, 125, -127, 0]
  arith.maxsi %a, %b : !i8                // = [5, 127, 1, -1]
  arith.minsi %a, %b : !i8                // = [3, 2, -128, -1]
  arith.maxui %a, %b : !i8                // = [5, 127, -128, -1]
  arith.minui %a, %b : !i8                // = [3, 2, 1, -1]
  return
}

// At 64 bits, f64 cannot tell the last number that fits from the first that does not.
func.func @widest() {
  %a = arith.constant dense<[9223372036854775806, 9223372036854775807]> : tensor<2xi64>
  %one = arith.constant dense<1> : tensor<2xi64>
  arith.addi %a, %one overflow<nsw> : tensor<2xi64>  // = [9223372036854775807, poison]
  arith.shli %a, %one overflow<nuw> : tensor<2xi64>  // = [-4, -2]
  arith.mului_extended %a, %a : tensor<2xi64>        // = [4, 1], [2**62 - 2, 2**62 - 1]
  return
}

// As a signed number, true is -1.
func.func @narrowest() {
  %a = arith.constant dense<[false, false, true, true]> : !i1
  %b = arith.constant dense<[false, true, false, true]> : !i1
  arith.addi %a, %b : !i1                // = [false, true, true, false]
  arith.addi %a, %b overflow<nsw> : !i1  // = [false, true, true, poison]
  arith.maxsi %a, %b : !i1               // = [false, false, false, true]
  arith.maxui %a, %b : !i1               // = [false, true, true, true]
  arith.cmpi slt, %a, %b : !i1           // = [false, false, true, false]
  %c = arith.constant dense<[7, -8]> : tensor<2xi4>
  arith.addi %c, %c : tensor<2xi4>       // = [-2, 0]
  return
}

func.func @division() {
  %a = arith.constant dense<[7, -7, 7, -6]> : !i8
  %b = arith.constant dense<[2, 2, -2, -2]> : !i8
  arith.divsi %a, %b : !i8        // = [3, -3, -3, 3]
  arith.divsi %a, %b exact : !i8  // = [poison, poison, poison, 3]
  arith.floordivsi %a, %b : !i8   // = [3, -4, -4, 3]
  arith.ceildivsi %a, %b : !i8    // = [4, -3, -3, 3]
  arith.remsi %a, %b : !i8        // = [1, -1, 1, 0]
  arith.divui %a, %b : !i8        // = [3, 124, 0, 0]
  arith.divui %b, %b exact : !i8  // = [1, 1, 1, 1]
  arith.divui %a, %b exact : !i8  // = [poison, poison, poison, poison]
  arith.ceildivui %a, %b : !i8    // = [4, 125, 1, 1]
  arith.remui %a, %b : !i8        // = [1, 1, 7, -6]
  %c = arith.constant dense<[1, -128, -128, 0]> : !i8
  %d = arith.constant dense<[0, -1, 1, 5]> : !i8
  arith.divsi %c, %d : !i8        // = [poison, poison, -128, 0]
  return
}

func.func @shifts() {
  %a = arith.constant dense<[5, -8, 64, 1]> : !i8
  %n = arith.constant dense<[1, 2, 1, 8]> : !i8
  arith.shli %a, %n : !i8                // = [10, -32, -128, poison]
  arith.shli %a, %n overflow<nsw> : !i8  // = [10, -32, poison, poison]
  arith.shli %a, %n overflow<nuw> : !i8  // = [10, poison, -128, poison]
  arith.shrsi %a, %n : !i8               // = [2, -2, 32, poison]
  arith.shrsi %a, %n exact : !i8         // = [poison, -2, 32, poison]
  arith.shrui %a, %n : !i8               // = [2, 62, 32, poison]
  arith.shrui %a, %n exact : !i8         // = [poison, 62, 32, poison]
  return
}

func.func @comparisons() {
  %a = arith.constant dense<[1, 2, 3, -1]> : !i8
  %b = arith.constant dense<2> : !i8
  arith.cmpi eq, %a, %b : !i8        // = [false, true, false, false]
  arith.cmpi ne, %a, %b : !i8        // = [true, false, true, true]
  %c = arith.cmpi slt, %a, %b : !i8  // = [true, false, false, true]
  arith.cmpi sle, %a, %b : !i8       // = [true, true, false, true]
  arith.cmpi sgt, %a, %b : !i8       // = [false, false, true, false]
  arith.cmpi sge, %a, %b : !i8       // = [false, true, true, false]
  arith.cmpi ult, %a, %b : !i8       // = [true, false, false, false]
  arith.cmpi ule, %a, %b : !i8       // = [true, true, false, false]
  arith.cmpi ugt, %a, %b : !i8       // = [false, false, true, true]
  arith.cmpi uge, %a, %b : !i8       // = [false, true, true, true]
  %p = ub.poison : !i8               // = [poison, poison, poison, poison]
  %s = arith.select %c, %a, %p : !i1, !i8  // = [1, poison, poison, -1]
  %d = arith.cmpi eq, %s, %b : !i8   // = [false, poison, poison, false]
  arith.select %d, %a, %b : !i1, !i8 // = [2, poison, poison, 2]
  %no = arith.constant false
  arith.select %no, %a, %b : !i8     // = [2, 2, 2, 2]
  return
}

func.func @casts() {
  %a = arith.constant dense<[5, -1]> : tensor<2xi8>
  arith.extsi %a : tensor<2xi8> to tensor<2xi32>                // = [5, -1]
  arith.extui %a : tensor<2xi8> to tensor<2xi32>                // = [5, 255]
  arith.extui %a nneg : tensor<2xi8> to tensor<2xi32>           // = [5, poison]
  arith.index_cast %a : tensor<2xi8> to tensor<2xindex>         // = [5, -1]
  arith.index_castui %a : tensor<2xi8> to tensor<2xindex>       // = [5, 255]
  arith.index_castui %a nneg : tensor<2xi8> to tensor<2xindex>  // = [5, poison]
  arith.sitofp %a : tensor<2xi8> to tensor<2xf32>               // = [5, -1]
  arith.uitofp %a : tensor<2xi8> to tensor<2xf32>               // = [5, 255]
  arith.uitofp %a nneg : tensor<2xi8> to tensor<2xf32>          // = [5, poison]
  %b = arith.constant dense<[5, 200, -1, 258]> : tensor<4xi32>
  arith.trunci %b : tensor<4xi32> to !i8                        // = [5, -56, -1, 2]
  arith.trunci %b overflow<nsw> : tensor<4xi32> to !i8          // = [5, poison, -1, poison]
  arith.trunci %b overflow<nuw> : tensor<4xi32> to !i8          // = [5, -56, poison, poison]
  %low = arith.trunci %b : tensor<4xi32> to !i1                 // = [true, false, true, false]
  arith.extsi %low : !i1 to !i8                                 // = [-1, 0, -1, 0]
  arith.sitofp %low : !i1 to tensor<4xf32>                      // = [-1, 0, -1, 0]
  index.constant 7                                              // = 7
  return
}

func.func @math() {
  %a = arith.constant dense<[0, 12, -1, -128]> : !i8
  math.absi %a : !i8   // = [0, 12, 1, -128]
  math.ctpop %a : !i8  // = [0, 2, 8, 1]
  math.ctlz %a : !i8   // = [8, 4, 0, 0]
  math.cttz %a : !i8   // = [8, 2, 0, 7]
  %base = arith.constant dense<[3, 0, -1, 2]> : !i8
  %power = arith.constant dense<[5, 0, -3, -1]> : !i8
  math.ipowi %base, %power : !i8  // = [-13, 1, -1, 0]
  return
}
