// The stream dialect. Sizes and offsets count bytes, and so do the tensors of i8 that show them.
!t = tensor<4xi8>
!r = !stream.resource<*>
!e = !stream.resource<external>
!staging = !stream.resource<staging>

func.func @tensors() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %4 = arith.constant 4 : index
  %nine = arith.constant 9 : i8
  stream.tensor.sizeof tensor<?x3xf32>{%2} : index  // = 24
  %five = arith.constant 5 : index
  util.align %five, %4 : index  // = 8
  util.align %4, %4 : index     // = 4
  %r = stream.tensor.constant : !t in !r = dense<[1, 2, 3, 4]> : !t
  stream.resource.size %r : !r  // = 4
  %copy = stream.tensor.clone %r : !t in !r{%4} -> !t in !r{%4}
  %encoded = stream.tensor.encode %copy : !t in !r{%4} -> !t in !r{%4}
  stream.tensor.export %encoded : !t in !r{%4} -> !t  // = [1, 2, 3, 4]
  %part = stream.tensor.slice %r[%1 for %2] : !t in !r{%4} -> tensor<2xi8> in !r{%2}
  stream.tensor.export %part : tensor<2xi8> in !r{%2} -> tensor<2xi8>  // = [2, 3]
  %nines = stream.tensor.splat %nine : i8 -> !t in !r{%4}
  %updated = stream.tensor.update %part, %nines[%2] : tensor<2xi8> in !r{%2} -> !t in %nines as !r{%4}
  stream.tensor.export %updated : !t in !r{%4} -> !t  // = [9, 9, 2, 3]
  %empty = stream.tensor.empty : tensor<1xi8> in !r{%1}
  stream.tensor.export %empty : tensor<1xi8> in !r{%1} -> tensor<1xi8>  // = [poison]
  return
}

func.func @async() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %3 = arith.constant 3 : index
  %4 = arith.constant 4 : index
  %pair = arith.constant 0x0809 : i16
  %seven = arith.constant 7 : i8
  %r = stream.async.constant : !r{%4} = dense<[1, 2, 3, 4]> : !t
  %pairs = stream.async.splat %pair : i16 -> !r{%4}
  stream.tensor.export %pairs : !t in !r{%4} -> !t  // = [9, 8, 9, 8]
  %part = stream.async.slice %r[%1 to %3] : !r{%4} -> !r{%2}
  %updated = stream.async.update %part, %pairs[%2 to %4] : !r{%2} -> %pairs as !r{%4}
  stream.tensor.export %updated : !t in !r{%4} -> !t  // = [9, 8, 2, 3]
  %fresh = stream.async.alloca : !r{%4}
  %filled = stream.async.fill %seven, %fresh[%1 to %2 for %1] : i8 -> %fresh as !r{%4}
  %copied = stream.async.copy %r[%0 to %2], %filled[%2 to %4], %2 : !r{%4} -> %filled as !r{%4}
  stream.tensor.export %copied : !t in !r{%4} -> !t  // = [poison, 7, 1, 2]
  %held = stream.async.barrier %r : !r{%4}
  %cast = stream.async.cast %held : !r{%4} -> !e{%4}
  %staged = stream.async.transfer %cast : !e{%4} -> !staging{%4}
  stream.async.load %staged[%2] : !staging{%4} -> i8      // = 3
  stream.resource.load %staged[%2] : !staging{%4} -> i16  // = 0x0403
  %result, %done = stream.async.execute with(%r as %outer: !r{%4}) -> !r{%4} {
    %both = stream.async.concurrent with(%outer as %inner: !r{%4}) -> !r{%4} {
      %clone = stream.async.clone %inner : !r{%4} -> !r{%4}
      stream.yield %clone : !r{%4}
    }
    stream.yield %both : !r{%4}
  } => !stream.timepoint
  %ready = stream.timepoint.await %done => %result : !r{%4}
  stream.tensor.export %ready : !t in !r{%4} -> !t  // = [1, 2, 3, 4]
  return
}

func.func @commands() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %4 = arith.constant 4 : index
  %seven = arith.constant 7 : i8
  %t = arith.constant dense<[1, 2, 3, 4]> : !t
  %in = stream.tensor.import %t : !t -> !t in !e{%4}
  %out = stream.resource.alloc uninitialized : !e{%4}
  %done = stream.cmd.execute with(%in as %from: !e{%4}, %out as %to: !e{%4}) {
    stream.cmd.discard %to[%0 for %4] : !e{%4}
    stream.cmd.invalidate %from[%0 for %4] : !e{%4}
    stream.cmd.concurrent {
      stream.cmd.fill %seven, %to[%0 for %1] : i8 -> !e{%4}
      stream.cmd.serial {
        stream.cmd.copy %from[%1], %to[%2], %2 : !e{%4} -> !e{%4}
      }
    }
    stream.cmd.flush %to[%0 for %4] : !e{%4}
  } => !stream.timepoint
  stream.tensor.export %out : !t in !e{%4} -> !t  // = [7, poison, 2, 3]
  %view = stream.resource.subview %out[%2] : !e{%4} -> !e{%2}
  stream.tensor.export %view : tensor<2xi8> in !e{%2} -> tensor<2xi8>  // = [2, 3]
  return
}

!constant = !stream.resource<constant>

func.func @storage_and_time() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %4 = arith.constant 4 : index
  // Any layout is right in which slices that live at the same time do not overlap.
  stream.resource.pack offset(%4) slices({[0, 1] = %4, [1, 2] = %1}) : index  // = 128, 4, 68
  %r, %loaded = stream.resource.constants : !constant{%4} = dense<[1, 2, 3, 4]> : !t
      => !stream.timepoint
  %bytes = util.buffer.constant : !util.buffer = #util.composite<5xi8, [
      dense<0> : tensor<1xi8>, dense<[5, 6, 7, 8]> : !t]>
  %mapped, %view = stream.resource.try_map %bytes[%1] : !util.buffer -> i1, !constant{%4}
  stream.tensor.export %view : !t in !constant{%4} -> !t  // = [5, 6, 7, 8]
  %now = stream.timepoint.immediate => !stream.timepoint
  %both = stream.timepoint.join max(%now, %loaded) => !stream.timepoint
  %fence = stream.timepoint.export %both => (!hal.fence)
  %again = stream.timepoint.import %fence : (!hal.fence) => !stream.timepoint
  stream.timepoint.chain_external %again => (%fence : !hal.fence)
  %same, %later = stream.timepoint.barrier %r : !constant{%4} => !stream.timepoint
  stream.tensor.export %same : !t in !constant{%4} -> !t  // = [1, 2, 3, 4]
  %scratch, %made = stream.resource.alloca uninitialized await(%now) => !e{%1} => !stream.timepoint
  stream.resource.retain %scratch : !e{%1}
  stream.tensor.export %scratch : tensor<1xi8> in !e{%1} -> tensor<1xi8>  // = [poison]
  stream.resource.dealloca await(%made) => %scratch : !e{%1} => !stream.timepoint
  "old.hal.buffer.assert"(%r, %4) {message = "in"} : (!constant, index) -> ()
  return
}
