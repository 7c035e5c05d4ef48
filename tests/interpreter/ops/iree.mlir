// What IREE wraps around a program: util, hal, ml_program and the tensor ops of flow.
!t = tensor<2xi32>

util.global private mutable @counter = 3 : i32
util.global private @zeros : !t
ml_program.global private mutable @state(dense<[1, 2]> : !t) : !t
ml_program.global private @weights(dense<[3, 4]> : !t) : !t

util.func private @twice(%a: i32) -> i32 {
  %r = arith.addi %a, %a : i32
  util.return %r : i32
}

func.func @globals() {
  %old = util.global.load @counter : i32         // = 3
  util.global.load @zeros : !t                   // = [0, 0]
  %new = util.call @twice(%old) : (i32) -> i32   // = 6
  util.global.store %new, @counter : i32
  %address = util.global.address @counter : !util.ptr<i32>
  util.global.load.indirect %address : !util.ptr<i32> -> i32  // = 6
  util.global.store.indirect %old, %address : i32 -> !util.ptr<i32>
  util.global.load @counter : i32                // = 3
  ml_program.global_load @state : !t             // = [1, 2]
  %w = ml_program.global_load_const @weights : !t  // = [3, 4]
  ml_program.global_store @state = %w : !t
  ml_program.global_load @state : !t             // = [3, 4]
  return
}

func.func @assumptions() {
  %n = arith.constant 12 : index
  util.assume.int %n<umin = 12, umax = 12, udiv = 4> : index  // = 12
  util.assume.int %n<umax = 11> : index                       // = poison
  util.assume.int %n<udiv = 8> : index                        // = poison
  util.assume.int %n[<umin = 13>, <udiv = 3>] : index         // = 12
  return
}

func.func @unchanged() {
  %t = util.unfoldable_constant dense<[1, 2]> : !t  // = [1, 2]
  util.optimization_barrier %t : !t                 // = [1, 2]
  "old.util.do_not_optimize"(%t) : (!t) -> !t       // = [1, 2]
  flow.tensor.clone %t : !t                         // = [1, 2]
  flow.tensor.tie_shape %t : !t                     // = [1, 2]
  flow.tensor.barrier %t : !t on "device"           // = [1, 2]
  flow.tensor.transfer %t : !t to "device"          // = [1, 2]
  flow.tensor.trace "label" = [%t : !t]
  iree_tensor_ext.compute_barrier.start %t : !t -> !t  // = [1, 2]
  iree_tensor_ext.compute_barrier.end %t : !t -> !t    // = [1, 2]
  %encoded = iree_encoding.set_encoding %t : !t -> tensor<2xi32, #iree_encoding.testing<>>
  iree_encoding.unset_encoding %encoded : tensor<2xi32, #iree_encoding.testing<>> -> !t  // = [1, 2]
  flow.tensor.encode %t : !t -> tensor<2xi32, #iree_encoding.testing<>>                  // = [1, 2]
  %torch = torch_c.from_builtin_tensor %t : !t -> !torch.vtensor<[2], si32>
  torch_c.to_builtin_tensor %torch : !torch.vtensor<[2], si32> -> !t  // = [1, 2]
  builtin.unrealized_conversion_cast %t : !t to tensor<2xui32>        // = [1, 2]
  return
}

func.func @entry_point() {
  %t = arith.constant dense<[1, 0x3F800000]> : !t
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %forever = arith.constant -1 : i32
  %device = hal.devices.get %zero : !hal.device
  "old.hal.ex.shared_device"() : () -> !hal.device
  %fence = hal.fence.create device(%device : !hal.device) flags("None") : !hal.fence
  %null = util.null : !hal.fence
  %both = hal.fence.join at([%fence, %null]) flags("None") -> !hal.fence
  %ready = hal.tensor.barrier join(%t : !t) => %fence : !hal.fence  // = [1, 0x3F800000]
  hal.fence.signal<%fence : !hal.fence>
  %status = hal.fence.await until([%both]) timeout_millis(%forever) flags("None") : i32  // = 0
  util.status.check_ok %status, "waiting failed"
  %view = hal.tensor.export %ready "out" : tensor<2xf32> as !t -> !hal.buffer_view
  %type = hal.element_type<f32> : i32
  %layout = hal.encoding_type<dense_row_major> : i32
  hal.buffer_view.assert<%view : !hal.buffer_view> message("in") shape([%two]) type(%type)
      encoding(%layout)
  hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index  // = 2
  %object = util.cast %view : !hal.buffer_view to !util.object
  %again = util.cast %object : !util.object to !hal.buffer_view
  hal.tensor.import %again "in" : !hal.buffer_view -> tensor<?xf32> as tensor<?xi32>{%two}
  // = [1, 0x3F800000]
  %storage = hal.buffer_view.buffer<%view : !hal.buffer_view> : !hal.buffer
  hal.tensor.alias %t : !t to %storage : !hal.buffer         // = [1, 0x3F800000]
  hal.tensor.transients %t : !t from %storage : !hal.buffer  // = [1, 0x3F800000]
  return
}

!m = tensor<2x3xi32>

func.func @flow_tensors() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %2 = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  %m = flow.tensor.constant dense<[[1, 2, 3], [4, 5, 6]]> : !m  // = [[1, 2, 3], [4, 5, 6]]
  flow.tensor.dynamic_constant dense<[1, 2]> : !t -> tensor<?xi32>  // = [1, 2]
  flow.tensor.empty : tensor<?xi32>{%2}                   // = [poison, poison]
  flow.tensor.alloca : tensor<1xi32>                      // = [poison]
  %nines = flow.tensor.splat %nine : tensor<1x2xi32>      // = [[9, 9]]
  flow.tensor.reshape %m : !m -> tensor<3x?xi32>{%2}      // = [[1, 2], [3, 4], [5, 6]]
  flow.tensor.slice %m[%0, %1 for %2, %1] : !m -> tensor<2x1xi32>  // = [[2], [5]]
  flow.tensor.update %nines, %m[%1, %1] : tensor<1x2xi32> -> %m as !m  // = [[1, 2, 3], [4, 9, 9]]
  flow.tensor.load %m[%1, %2] : !m                        // = 6
  flow.tensor.store %nine, %m[%0, %1] : !m                // = [[1, 9, 3], [4, 5, 6]]
  // The lowest bits come first.
  %wide = arith.constant dense<0x0172> : tensor<1xi16>
  flow.tensor.bitcast %wide : tensor<1xi16> -> tensor<2xi8>      // = [0x72, 1]
  iree_tensor_ext.bitcast %wide : tensor<1xi16> -> tensor<4xi4>  // = [2, 7, 1, 0]
  return
}
