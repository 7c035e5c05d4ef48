// The named poolings. The letters in a name give the axes of the input and of the result. Along w,
// the stride is 2 and the dilation 3. Each starts from 2, which its outs hold.
#stride1 = dense<[2]> : tensor<1xi64>
#stride2 = dense<[1, 2]> : tensor<2xi64>
#stride3 = dense<[1, 1, 2]> : tensor<3xi64>
#dilation1 = dense<[3]> : tensor<1xi64>
#dilation2 = dense<[1, 3]> : tensor<2xi64>
#dilation3 = dense<[1, 1, 3]> : tensor<3xi64>

func.func @pooling_nwc_sum() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_nwc_sum {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x6x2xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[8, 0], [-2, 12]]]
  return
}

func.func @pooling_nwc_max() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_nwc_max {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x6x2xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[4, 2], [2, 6]]]
  return
}

func.func @pooling_nwc_min() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_nwc_min {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x6x2xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[2, -2], [-3, 2]]]
  return
}

func.func @pooling_nwc_max_unsigned() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_nwc_max_unsigned {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x6x2xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[4, -2], [-1, 6]]]
  return
}

func.func @pooling_nwc_min_unsigned() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_nwc_min_unsigned {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x6x2xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[2, 0], [2, 2]]]
  return
}

func.func @pooling_ncw_sum() {
  %in = arith.constant dense<[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]]]> : tensor<1x2x6xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_ncw_sum {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x2x6xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[9, 15], [5, 11]]]
  return
}

func.func @pooling_ncw_max() {
  %in = arith.constant dense<[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]]]> : tensor<1x2x6xi32>
  %window = tensor.empty() : tensor<2xi32>
  %out = arith.constant dense<2> : tensor<1x2x2xi32>
  linalg.pooling_ncw_max {strides = #stride1, dilations = #dilation1}
      ins(%in, %window : tensor<1x2x6xi32>, tensor<2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[4, 7], [2, 5]]]
  return
}

func.func @pooling_nhwc_sum() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x2x2xi32>
  linalg.pooling_nhwc_sum {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[6, 12], [8, 14]]]]
  return
}

func.func @pooling_nhwc_max() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x2x2xi32>
  linalg.pooling_nhwc_max {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[4, 7], [6, 6]]]]
  return
}

func.func @pooling_nhwc_min() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x2x2xi32>
  linalg.pooling_nhwc_min {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[-2, -2], [-3, 0]]]]
  return
}

func.func @pooling_nhwc_max_unsigned() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x2x2xi32>
  linalg.pooling_nhwc_max_unsigned {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[-2, -2], [-1, 6]]]]
  return
}

func.func @pooling_nhwc_min_unsigned() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x2x2xi32>
  linalg.pooling_nhwc_min_unsigned {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[0, 0], [2, 0]]]]
  return
}

func.func @pooling_nchw_sum() {
  %in = arith.constant
      dense<[[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]], [[0, 7, 3, -1, 6, 2], [-2, 5, 1, -3, 4, 0]]]]> : tensor<1x2x2x6xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x2x1x2xi32>
  linalg.pooling_nchw_sum {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x2x6xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>  // = [[[[12, 24]], [[-4, 8]]]]
  return
}

func.func @pooling_nchw_max() {
  %in = arith.constant
      dense<[[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]], [[0, 7, 3, -1, 6, 2], [-2, 5, 1, -3, 4, 0]]]]> : tensor<1x2x2x6xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %out = arith.constant dense<2> : tensor<1x2x1x2xi32>
  linalg.pooling_nchw_max {strides = #stride2, dilations = #dilation2}
      ins(%in, %window : tensor<1x2x2x6xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>  // = [[[[4, 7]], [[2, 3]]]]
  return
}

func.func @pooling_ndhwc_sum() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]], [[[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]]> : tensor<1x2x1x6x2xi32>
  %window = tensor.empty() : tensor<2x1x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x1x2x2xi32>
  linalg.pooling_ndhwc_sum {strides = #stride3, dilations = #dilation3}
      ins(%in, %window : tensor<1x2x1x6x2xi32>, tensor<2x1x2xi32>)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>  // = [[[[[6, 12], [8, 14]]]]]
  return
}

func.func @pooling_ndhwc_max() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]], [[[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]]> : tensor<1x2x1x6x2xi32>
  %window = tensor.empty() : tensor<2x1x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x1x2x2xi32>
  linalg.pooling_ndhwc_max {strides = #stride3, dilations = #dilation3}
      ins(%in, %window : tensor<1x2x1x6x2xi32>, tensor<2x1x2xi32>)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>  // = [[[[[4, 7], [6, 6]]]]]
  return
}

func.func @pooling_ndhwc_min() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]], [[[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]]> : tensor<1x2x1x6x2xi32>
  %window = tensor.empty() : tensor<2x1x2xi32>
  %out = arith.constant dense<2> : tensor<1x1x1x2x2xi32>
  linalg.pooling_ndhwc_min {strides = #stride3, dilations = #dilation3}
      ins(%in, %window : tensor<1x2x1x6x2xi32>, tensor<2x1x2xi32>)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>  // = [[[[[-2, -2], [-3, 0]]]]]
  return
}
