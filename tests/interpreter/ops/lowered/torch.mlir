// What is left of the torch dialect once its tensor ops are lowered.

func.func @constants() {
  %int = torch.constant.int 7
  %float = torch.constant.float 2.5
  %bool = torch.constant.bool true
  %i = torch_c.to_i64 %int    // = 7
  %f = torch_c.to_f64 %float  // = 2.5
  %b = torch_c.to_i1 %bool    // = true
  torch_c.from_i64 %i         // = 7
  torch_c.from_f64 %f         // = 2.5
  torch_c.from_i1 %b          // = true
  torch.vtensor.literal(dense<[1.0, 2.0]> : tensor<2xf32>) : !torch.vtensor<[2], f32>  // = [1, 2]
  // Nothing that the interpreter knows can use these.
  torch.constant.none
  torch.constant.str "mean"
  torch.constant.device "cpu"
  torch.prim.ListConstruct %int : (!torch.int) -> !torch.list<int>
  return
}
