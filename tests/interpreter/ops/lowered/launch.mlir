// Dispatches on buffers. In each, workgroup i writes 10 times the number of workgroups, plus a
// constant, to element i.
!t = tensor<3xindex>
!b = memref<3xindex>
!r = !stream.resource<external>
#layout = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer>]>

stream.executable private @early {
  stream.executable.export public @entry workgroups(%n: index) -> (index, index, index) {
    %one = arith.constant 1 : index
    stream.return %n, %one, %one : index, index, index
  }
  builtin.module {
    func.func @entry(%constant: index, %binding: !stream.binding) {
      %zero = arith.constant 0 : index
      %out = stream.binding.subspan %binding[%zero] : !stream.binding -> !b
      %i = stream.dispatch.workgroup.id[0] : index
      %n = stream.dispatch.workgroup.count[0] : index
      %value = affine.apply affine_map<(n, c) -> (10 * n + c)>(%n, %constant)
      memref.store %value, %out[%i] : !b
      return
    }
  }
}

hal.executable private @late {
  hal.executable.variant public @cpu target(#hal.executable.target<"llvm-cpu", "elf">) {
    hal.executable.export public @counted ordinal(0) layout(#layout)
        count(%device: !hal.device, %n: index) -> (index, index, index) {
      %one = arith.constant 1 : index
      hal.return %n, %one, %one : index, index, index
    }
    hal.executable.export public @hinted ordinal(1) layout(#layout)
    hal.executable.export public @configured ordinal(2) layout(#layout)
    builtin.module {
      "old.iree_codegen.dispatch_config"() ({
      ^bb0(%n: index):
        %one = arith.constant 1 : index
        "old.iree_codegen.yield"(%one, %one, %one) : (index, index, index) -> ()
      }) {function_ref = @configured} : () -> ()
      func.func @configured() {
        func.call @counted() : () -> ()
        return
      }
      func.func @counted() {
        %out = hal.interface.binding.subspan layout(#layout) binding(0) : !b
        %constant = hal.interface.constant.load layout(#layout) ordinal(0) : index
        %i = hal.interface.workgroup.id[0] : index
        %n = hal.interface.workgroup.count[0] : index
        %value = affine.apply affine_map<(n, c) -> (10 * n + c)>(%n, %constant)
        memref.store %value, %out[%i] : !b
        return
      }
      func.func @hinted() {
        iree_codegen.workgroup_count_hint(3)
        func.call @counted() : () -> ()
        return
      }
    }
  }
}

func.func @dispatches() {
  %0 = arith.constant 0 : index
  %2 = arith.constant 2 : index
  %7 = arith.constant 7 : index
  %size = arith.constant 24 : index
  %a = stream.tensor.dispatch @early::@entry[%2](%7) : (index) -> !t in !r{%size}
  stream.tensor.export %a : !t in !r{%size} -> !t  // = [27, 27, poison]
  %b = stream.async.dispatch @early::@entry[%2](%2) : (index) -> !r{%size}
  stream.tensor.export %b : !t in !r{%size} -> !t  // = [22, 22, poison]
  stream.cmd.execute with(%a as %first: !r{%size}, %b as %second: !r{%size}) {
    stream.cmd.dispatch @late::@cpu::@counted[%2](%0 : index) { wo %first[%0 for %size] : !r{%size} }
    stream.cmd.dispatch @late::@cpu::@hinted(%7 : index) { wo %second[%0 for %size] : !r{%size} }
  } => !stream.timepoint
  stream.tensor.export %a : !t in !r{%size} -> !t  // = [20, 20, poison]
  stream.tensor.export %b : !t in !r{%size} -> !t  // = [37, 37, 37]
  stream.cmd.execute with(%b as %out: !r{%size}) {
    stream.cmd.dispatch @late::@cpu::@configured[%2](%7 : index) { wo %out[%0 for %size] : !r{%size} }
  } => !stream.timepoint
  stream.tensor.export %b : !t in !r{%size} -> !t  // = [17, 37, 37]
  return
}
