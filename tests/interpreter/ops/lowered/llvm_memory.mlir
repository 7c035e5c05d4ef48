// The pointers, aggregates, calls and branches of the LLVM dialect.
!v = vector<4xi32>
!mask = vector<4xi1>
!pointers = vector<4x!llvm.ptr>

llvm.mlir.global private constant @numbers(dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>)
    : !llvm.array<2 x array<3 x i32>>

llvm.func @choose(%first: i1, %a: i32, %b: i32) -> i32 {
  llvm.cond_br %first, ^done(%a : i32), ^second
^second:
  llvm.br ^done(%b : i32)
^done(%r: i32):
  llvm.return %r : i32
}

func.func @calls_and_aggregates() {
  %no = llvm.mlir.constant(false) : i1
  %yes = llvm.mlir.constant(true) : i1
  %1 = llvm.mlir.constant(1 : i32) : i32
  %2 = llvm.mlir.constant(2 : i32) : i32
  llvm.intr.assume %yes : i1
  llvm.call @choose(%yes, %1, %2) : (i1, i32, i32) -> i32  // = 1
  llvm.call @choose(%no, %1, %2) : (i1, i32, i32) -> i32   // = 2
  %empty = llvm.mlir.poison : !llvm.struct<(i1, i32)>
  %struct = llvm.insertvalue %2, %empty[1] : !llvm.struct<(i1, i32)>
  llvm.extractvalue %struct[1] : !llvm.struct<(i1, i32)>   // = 2
  %zeros = llvm.mlir.zero : !llvm.array<2 x i32>
  %array = llvm.insertvalue %2, %zeros[1] : !llvm.array<2 x i32>  // = [0, 2]
  llvm.extractvalue %array[0] : !llvm.array<2 x i32>       // = 0
  return
}

func.func @reading() {
  %1 = llvm.mlir.constant(1 : i32) : i32
  %numbers = llvm.mlir.addressof @numbers : !llvm.ptr
  %at = llvm.getelementptr %numbers[%1, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<3 x i32>
  llvm.load %at : !llvm.ptr -> i32     // = 5
  llvm.ptrtoint %at : !llvm.ptr to i64 // = 16
  %far = llvm.addrspacecast %at : !llvm.ptr to !llvm.ptr<1>
  llvm.load %far : !llvm.ptr<1> -> !v  // = [5, 6, poison, poison]
  %null = "old.llvm.mlir.null"() : () -> !llvm.ptr
  llvm.ptrtoint %null : !llvm.ptr to i64  // = 0
  "llvm.intr.prefetch"(%at) <{rw = 0 : i32, hint = 3 : i32, cache = 1 : i32}> : (!llvm.ptr) -> ()
  %on = llvm.mlir.constant(dense<[true, false, true, false]> : !mask) : !mask
  %other = llvm.mlir.constant(dense<-1> : !v) : !v
  "llvm.intr.masked.load"(%numbers, %on, %other) <{alignment = 4}> : (!llvm.ptr, !mask, !v) -> !v
  // = [1, -1, 3, -1]
  %offsets = llvm.mlir.constant(dense<[5, 99, 0, 1]> : !v) : !v
  %each = llvm.getelementptr %numbers[%offsets] : (!llvm.ptr, !v) -> !pointers, i32
  "llvm.intr.masked.gather"(%each, %on, %other) <{alignment = 4}> : (!pointers, !mask, !v) -> !v
  // = [6, -1, 1, -1]
  return
}

func.func @writing() {
  %4 = llvm.mlir.constant(4 : i32) : i32
  %8 = llvm.mlir.constant(8 : i32) : i32
  %stack = llvm.intr.stacksave : !llvm.ptr
  %p = llvm.alloca %4 x i32 : (i32) -> !llvm.ptr
  llvm.intr.lifetime.start %p : !llvm.ptr
  llvm.store %8, %p : i32, !llvm.ptr
  llvm.load %p : !llvm.ptr -> !v  // = [8, poison, poison, poison]
  %new = llvm.mlir.constant(dense<[10, 20, 30, 40]> : !v) : !v
  %on = llvm.mlir.constant(dense<[false, true, true, false]> : !mask) : !mask
  "llvm.intr.masked.store"(%new, %p, %on) <{alignment = 4}> : (!v, !llvm.ptr, !mask) -> ()
  llvm.load %p : !llvm.ptr -> !v  // = [8, 20, 30, poison]
  %offsets = llvm.mlir.constant(dense<[0, 3, 1, 0]> : !v) : !v
  %each = llvm.getelementptr %p[%offsets] : (!llvm.ptr, !v) -> !pointers, i32
  "llvm.intr.masked.scatter"(%new, %each, %on) <{alignment = 4}> : (!v, !pointers, !mask) -> ()
  llvm.load %p : !llvm.ptr -> !v  // = [8, 30, 30, 20]
  %numbers = llvm.mlir.addressof @numbers : !llvm.ptr
  "llvm.intr.memcpy"(%p, %numbers, %8) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  llvm.load %p : !llvm.ptr -> !v  // = [1, 2, 30, 20]
  %second = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i32
  "llvm.intr.memmove"(%second, %p, %8) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  llvm.load %p : !llvm.ptr -> !v  // = [1, 1, 2, 20]
  llvm.intr.lifetime.end %p : !llvm.ptr
  llvm.intr.stackrestore %stack : !llvm.ptr
  return
}
