// Dispatches, and the bindings through which they read and write tensors.
!t = tensor<4xi32>
!two = tensor<2xi32>
!in = !iree_tensor_ext.dispatch.tensor<readonly:!t>
!out = !iree_tensor_ext.dispatch.tensor<writeonly:!t>
!both = !iree_tensor_ext.dispatch.tensor<readwrite:!t>

// It copies the odd elements of its input to the front of its output.
flow.executable private @odd {
  flow.executable.export public @entry
  builtin.module {
    func.func @entry(%in: !in, %out: !out) {
      %part = iree_tensor_ext.dispatch.tensor.load %in, offsets = [1], sizes = [2], strides = [2]
          : !in -> !two
      iree_tensor_ext.dispatch.tensor.store %part, %out, offsets = [0], sizes = [2], strides = [1]
          : !two -> !out
      return
    }
  }
}

func.func @dispatches() {
  %t = arith.constant dense<[1, 2, 3, 4]> : !t
  %two = arith.constant 2 : index
  flow.dispatch @odd::@entry(%t) : (!t) -> !t  // = [2, 4, poison, poison]
  flow.dispatch.region -> (!t) {
    %r = arith.addi %t, %t : !t
    flow.return %r : !t
  }  // = [2, 4, 6, 8]
  // Its result is tied to its argument, so what it does not write stays.
  flow.dispatch.workgroups(%t, %two) : (!t, index) -> %t = (%given: !both, %n: index) {
    %both = flow.dispatch.tie_shape %given : !both
    %at = iree_tensor_ext.dispatch.workload.ordinal %n, 0 : index
    %same = "old.flow.dispatch.workload.ordinal"(%at) {ordinal = 0} : (index) -> index
    %part = "old.flow.dispatch.tensor.load"(%both, %same) {
        static_offsets = array<i64: -9223372036854775808>, static_sizes = [2], static_strides = [1],
        operandSegmentSizes = array<i32: 1, 0, 1, 0, 0>} : (!both, index) -> !two
    "old.flow.dispatch.tensor.store"(%part, %both) {
        static_offsets = [0], static_sizes = [2], static_strides = [1],
        operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>} : (!two, !both) -> ()
    flow.return
  }  // = [3, 4, 3, 4]
  return
}
