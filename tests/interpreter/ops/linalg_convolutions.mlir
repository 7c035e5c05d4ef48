// The named convolutions. The letters in a name give the axes of the input and of the filter. Along
// w, the stride is 2 and the dilation 3. Each adds its products to 100. One that ends in _q first
// subtracts its zero points, here 1 from the input and 2 from the filter.
#stride1 = dense<[2]> : tensor<1xi64>
#stride2 = dense<[1, 2]> : tensor<2xi64>
#stride3 = dense<[1, 1, 2]> : tensor<3xi64>
#dilation1 = dense<[3]> : tensor<1xi64>
#dilation2 = dense<[1, 3]> : tensor<2xi64>
#dilation3 = dense<[1, 1, 3]> : tensor<3xi64>

func.func @conv_1d() {
  %in = arith.constant dense<[4, 0, 7]> : tensor<3xi32>
  %filter = arith.constant dense<[1, 2]> : tensor<2xi32>
  %out = arith.constant dense<100> : tensor<2xi32>
  linalg.conv_1d ins(%in, %filter : tensor<3xi32>, tensor<2xi32>)
      outs(%out : tensor<2xi32>) -> tensor<2xi32>  // = [104, 114]
  return
}

func.func @conv_2d() {
  %in = arith.constant dense<[[4, 0, 7], [3, -1, 6]]> : tensor<2x3xi32>
  %filter = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2xi32>
  linalg.conv_2d ins(%in, %filter : tensor<2x3xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x2xi32>) -> tensor<1x2xi32>  // = [[109, 135]]
  return
}

func.func @conv_3d() {
  %in = arith.constant
      dense<[[[4, 0, 7], [3, -1, 6]], [[2, -2, 5], [1, -3, 4]]]> : tensor<2x2x3xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2xi32>
  linalg.conv_3d ins(%in, %filter : tensor<2x2x3xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x1x2xi32>) -> tensor<1x1x2xi32>  // = [[[90, 166]]]
  return
}

func.func @conv_1d_nwc_wcf() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2xi32>
  linalg.conv_1d_nwc_wcf {strides = #stride1, dilations = #dilation1}
      ins(%in, %filter : tensor<1x6x2xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[100, 104], [130, 136]]]
  return
}

func.func @conv_1d_ncw_fcw() {
  %in = arith.constant dense<[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]]]> : tensor<1x2x6xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2xi32>
  linalg.conv_1d_ncw_fcw {strides = #stride1, dilations = #dilation1}
      ins(%in, %filter : tensor<1x2x6xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[120, 150], [160, 238]]]
  return
}

func.func @conv_2d_nhwc_hwcf() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  linalg.conv_2d_nhwc_hwcf {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[226, 240], [258, 276]]]]
  return
}

func.func @conv_2d_nhwc_fhwc() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  linalg.conv_2d_nhwc_fhwc {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[170, 282], [188, 332]]]]
  return
}

func.func @conv_2d_nchw_fchw() {
  %in = arith.constant
      dense<[[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]], [[0, 7, 3, -1, 6, 2], [-2, 5, 1, -3, 4, 0]]]]> : tensor<1x2x2x6xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x1x2xi32>
  linalg.conv_2d_nchw_fchw {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x2x6xi32>, tensor<2x2x2x2xi32>)
      outs(%out : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>  // = [[[[76, 184]], [[108, 408]]]]
  return
}

func.func @conv_2d_ngchw_fgchw() {
  %in = arith.constant
      dense<[[[[[4, 0, 7], [3, -1, 6]], [[2, -2, 5], [1, -3, 4]]], [[[0, 7, 3], [-1, 6, 2]], [[-2, 5, 1], [-3, 4, 0]]]]]> : tensor<1x2x2x2x3xi32>
  %filter = arith.constant
      dense<[[[[[1], [2]], [[3], [4]]], [[[5], [6]], [[7], [8]]]], [[[[9], [10]], [[11], [12]]], [[[13], [14]], [[15], [16]]]]]> : tensor<2x2x2x2x1xi32>
  %out = arith.constant dense<100> : tensor<1x2x2x1x2xi32>
  linalg.conv_2d_ngchw_fgchw {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x2x2x3xi32>, tensor<2x2x2x2x1xi32>)
      outs(%out : tensor<1x2x2x1x2xi32>) -> tensor<1x2x2x1x2xi32>
  // = [[[[[120, 150]], [[200, 326]]], [[[56, 134]], [[8, 182]]]]]
  return
}

func.func @conv_2d_ngchw_gfchw() {
  %in = arith.constant
      dense<[[[[[4, 0, 7], [3, -1, 6]], [[2, -2, 5], [1, -3, 4]]], [[[0, 7, 3], [-1, 6, 2]], [[-2, 5, 1], [-3, 4, 0]]]]]> : tensor<1x2x2x2x3xi32>
  %filter = arith.constant
      dense<[[[[[1], [2]], [[3], [4]]], [[[5], [6]], [[7], [8]]]], [[[[9], [10]], [[11], [12]]], [[[13], [14]], [[15], [16]]]]]> : tensor<2x2x2x2x1xi32>
  %out = arith.constant dense<100> : tensor<1x2x2x1x2xi32>
  linalg.conv_2d_ngchw_gfchw {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x2x2x3xi32>, tensor<2x2x2x2x1xi32>)
      outs(%out : tensor<1x2x2x1x2xi32>) -> tensor<1x2x2x1x2xi32>
  // = [[[[[120, 150]], [[160, 238]]], [[[32, 158]], [[8, 182]]]]]
  return
}

func.func @conv_2d_nhwgc_gfhwc() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3]], [[-1, 6], [2, -2]], [[5, 1], [-3, 4]]], [[[0, 7], [3, -1]], [[6, 2], [-2, 5]], [[1, -3], [4, 0]]]]]> : tensor<1x2x3x2x2xi32>
  %filter = arith.constant
      dense<[[[[[1, 2]], [[3, 4]]], [[[5, 6]], [[7, 8]]]], [[[[9, 10]], [[11, 12]]], [[[13, 14]], [[15, 16]]]]]> : tensor<2x2x2x1x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2x2xi32>
  linalg.conv_2d_nhwgc_gfhwc {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x3x2x2xi32>, tensor<2x2x2x1x2xi32>)
      outs(%out : tensor<1x1x2x2x2xi32>) -> tensor<1x1x2x2x2xi32>
  // = [[[[[132, 176], [214, 262]], [[98, 114], [157, 177]]]]]
  return
}

func.func @conv_3d_ndhwc_dhwcf() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6]]], [[[2, -2], [5, 1], [-3, 4]]]]]> : tensor<1x2x1x3x2xi32>
  %filter = arith.constant
      dense<[[[[[1, 2], [3, 4]]]], [[[[5, 6], [7, 8]]]]]> : tensor<2x1x1x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x1x2x2xi32>
  linalg.conv_3d_ndhwc_dhwcf {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter : tensor<1x2x1x3x2xi32>, tensor<2x1x1x2x2xi32>)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>
  // = [[[[[100, 104], [130, 136]]]]]
  return
}

func.func @conv_3d_ncdhw_fcdhw() {
  %in = arith.constant
      dense<[[[[[4, 0, 7]], [[3, -1, 6]]], [[[2, -2, 5]], [[1, -3, 4]]]]]> : tensor<1x2x2x1x3xi32>
  %filter = arith.constant
      dense<[[[[[1]], [[2]]], [[[3]], [[4]]]], [[[[5]], [[6]]], [[[7]], [[8]]]]]> : tensor<2x2x2x1x1xi32>
  %out = arith.constant dense<100> : tensor<1x2x1x1x2xi32>
  linalg.conv_3d_ncdhw_fcdhw {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter : tensor<1x2x2x1x3xi32>, tensor<2x2x2x1x1xi32>)
      outs(%out : tensor<1x2x1x1x2xi32>) -> tensor<1x2x1x1x2xi32>
  // = [[[[[120, 150]]], [[[160, 238]]]]]
  return
}

func.func @depthwise_conv_1d_nwc_wc() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %filter = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2xi32>
  linalg.depthwise_conv_1d_nwc_wc {strides = #stride1, dilations = #dilation1}
      ins(%in, %filter : tensor<1x6x2xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[110, 92], [90, 128]]]
  return
}

func.func @depthwise_conv_1d_ncw_cw() {
  %in = arith.constant dense<[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]]]> : tensor<1x2x6xi32>
  %filter = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2xi32>
  linalg.depthwise_conv_1d_ncw_cw {strides = #stride1, dilations = #dilation1}
      ins(%in, %filter : tensor<1x2x6xi32>, tensor<2x2xi32>)
      outs(%out : tensor<1x2x2xi32>) -> tensor<1x2x2xi32>  // = [[[110, 119], [110, 131]]]
  return
}

func.func @depthwise_conv_1d_nwc_wcm() {
  %in = arith.constant
      dense<[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]]]> : tensor<1x6x2xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x2x2xi32>
  linalg.depthwise_conv_1d_nwc_wcm {strides = #stride1, dilations = #dilation1}
      ins(%in, %filter : tensor<1x6x2xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x2x2x2xi32>) -> tensor<1x2x2x2xi32>
  // = [[[[114, 120], [86, 84]], [[84, 80], [146, 156]]]]
  return
}

func.func @depthwise_conv_2d_nhwc_hwc() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  linalg.depthwise_conv_2d_nhwc_hwc {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x6x2xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[96, 174], [148, 140]]]]
  return
}

func.func @depthwise_conv_2d_nchw_chw() {
  %in = arith.constant
      dense<[[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]], [[0, 7, 3, -1, 6, 2], [-2, 5, 1, -3, 4, 0]]]]> : tensor<1x2x2x6xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x1x2xi32>
  linalg.depthwise_conv_2d_nchw_chw {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x2x6xi32>, tensor<2x2x2xi32>)
      outs(%out : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>  // = [[[[120, 150]], [[56, 134]]]]
  return
}

func.func @depthwise_conv_2d_nhwc_hwcm() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2x2xi32>
  linalg.depthwise_conv_2d_nhwc_hwcm {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>)
      outs(%out : tensor<1x1x2x2x2xi32>) -> tensor<1x1x2x2x2xi32>
  // = [[[[[88, 92], [238, 248]], [[190, 196], [168, 180]]]]]
  return
}

func.func @depthwise_conv_3d_ndhwc_dhwc() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6]]], [[[2, -2], [5, 1], [-3, 4]]]]]> : tensor<1x2x1x3x2xi32>
  %filter = arith.constant dense<[[[[1, 2]]], [[[3, 4]]]]> : tensor<2x1x1x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x1x2x2xi32>
  linalg.depthwise_conv_3d_ndhwc_dhwc {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter : tensor<1x2x1x3x2xi32>, tensor<2x1x1x2xi32>)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>  // = [[[[[110, 92], [90, 128]]]]]
  return
}

func.func @depthwise_conv_3d_ncdhw_cdhw() {
  %in = arith.constant
      dense<[[[[[4, 0, 7]], [[3, -1, 6]]], [[[2, -2, 5]], [[1, -3, 4]]]]]> : tensor<1x2x2x1x3xi32>
  %filter = arith.constant dense<[[[[1]], [[2]]], [[[3]], [[4]]]]> : tensor<2x2x1x1xi32>
  %out = arith.constant dense<100> : tensor<1x2x1x1x2xi32>
  linalg.depthwise_conv_3d_ncdhw_cdhw {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter : tensor<1x2x2x1x3xi32>, tensor<2x2x1x1xi32>)
      outs(%out : tensor<1x2x1x1x2xi32>) -> tensor<1x2x1x1x2xi32>
  // = [[[[[110, 119]]], [[[110, 131]]]]]
  return
}

func.func @depthwise_conv_3d_ndhwc_dhwcm() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6]]], [[[2, -2], [5, 1], [-3, 4]]]]]> : tensor<1x2x1x3x2xi32>
  %filter = arith.constant
      dense<[[[[[1, 2], [3, 4]]]], [[[[5, 6], [7, 8]]]]]> : tensor<2x1x1x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x1x2x2x2xi32>
  linalg.depthwise_conv_3d_ndhwc_dhwcm {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter : tensor<1x2x1x3x2xi32>, tensor<2x1x1x2x2xi32>)
      outs(%out : tensor<1x1x1x2x2x2xi32>) -> tensor<1x1x1x2x2x2xi32>
  // = [[[[[[114, 120], [86, 84]], [[84, 80], [146, 156]]]]]]
  return
}

func.func @conv_2d_nhwc_hwcf_q() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_2d_nhwc_hwcf_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>, i32, i32)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[150, 156], [174, 184]]]]
  return
}

func.func @conv_2d_nhwc_fhwc_q() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_2d_nhwc_fhwc_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>, i32, i32)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[122, 170], [132, 212]]]]
  return
}

func.func @conv_2d_nchw_fchw_q() {
  %in = arith.constant
      dense<[[[[4, 0, 7, 3, -1, 6], [2, -2, 5, 1, -3, 4]], [[0, 7, 3, -1, 6, 2], [-2, 5, 1, -3, 4, 0]]]]> : tensor<1x2x2x6xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x2x1x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_2d_nchw_fchw_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x2x6xi32>, tensor<2x2x2x2xi32>, i32, i32)
      outs(%out : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>  // = [[[[48, 108]], [[16, 268]]]]
  return
}

func.func @conv_2d_ngchw_gfchw_q() {
  %in = arith.constant
      dense<[[[[[4, 0, 7], [3, -1, 6]], [[2, -2, 5], [1, -3, 4]]], [[[0, 7, 3], [-1, 6, 2]], [[-2, 5, 1], [-3, 4, 0]]]]]> : tensor<1x2x2x2x3xi32>
  %filter = arith.constant
      dense<[[[[[1], [2]], [[3], [4]]], [[[5], [6]], [[7], [8]]]], [[[[9], [10]], [[11], [12]]], [[[13], [14]], [[15], [16]]]]]> : tensor<2x2x2x2x1xi32>
  %out = arith.constant dense<100> : tensor<1x2x2x1x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_2d_ngchw_gfchw_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x2x2x3xi32>, tensor<2x2x2x2x1xi32>, i32, i32)
      outs(%out : tensor<1x2x2x1x2xi32>) -> tensor<1x2x2x1x2xi32>
  // = [[[[[98, 104]], [[122, 176]]], [[[10, 112]], [[-30, 120]]]]]
  return
}

func.func @conv_2d_nhwgc_gfhwc_q() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3]], [[-1, 6], [2, -2]], [[5, 1], [-3, 4]]], [[[0, 7], [3, -1]], [[6, 2], [-2, 5]], [[1, -3], [4, 0]]]]]> : tensor<1x2x3x2x2xi32>
  %filter = arith.constant
      dense<[[[[[1, 2]], [[3, 4]]], [[[5, 6]], [[7, 8]]]], [[[[9, 10]], [[11, 12]]], [[[13, 14]], [[15, 16]]]]]> : tensor<2x2x2x1x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_2d_nhwgc_gfhwc_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x3x2x2xi32>, tensor<2x2x2x1x2xi32>, i32, i32)
      outs(%out : tensor<1x1x2x2x2xi32>) -> tensor<1x1x2x2x2xi32>
  // = [[[[[108, 136], [156, 188]], [[88, 88], [113, 117]]]]]
  return
}

func.func @conv_3d_ndhwc_dhwcf_q() {
  %in = arith.constant
      dense<[[[[[4, 0], [7, 3], [-1, 6]]], [[[2, -2], [5, 1], [-3, 4]]]]]> : tensor<1x2x1x3x2xi32>
  %filter = arith.constant
      dense<[[[[[1, 2], [3, 4]]]], [[[[5, 6], [7, 8]]]]]> : tensor<2x1x1x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x1x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.conv_3d_ndhwc_dhwcf_q {strides = #stride3, dilations = #dilation3}
      ins(%in, %filter, %one, %two : tensor<1x2x1x3x2xi32>, tensor<2x1x1x2x2xi32>, i32, i32)
      outs(%out : tensor<1x1x1x2x2xi32>) -> tensor<1x1x1x2x2xi32>  // = [[[[[84, 84], [110, 112]]]]]
  return
}

func.func @depthwise_conv_2d_nhwc_hwc_q() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant dense<[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]> : tensor<2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.depthwise_conv_2d_nhwc_hwc_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x6x2xi32>, tensor<2x2x2xi32>, i32, i32)
      outs(%out : tensor<1x1x2x2xi32>) -> tensor<1x1x2x2xi32>  // = [[[[80, 142], [128, 104]]]]
  return
}

func.func @depthwise_conv_2d_nhwc_hwcm_q() {
  %in = arith.constant
      dense<[[[[4, 0], [7, 3], [-1, 6], [2, -2], [5, 1], [-3, 4]], [[0, 7], [3, -1], [6, 2], [-2, 5], [1, -3], [4, 0]]]]> : tensor<1x2x6x2xi32>
  %filter = arith.constant
      dense<[[[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[9, 10], [11, 12]], [[13, 14], [15, 16]]]]> : tensor<2x2x2x2xi32>
  %out = arith.constant dense<100> : tensor<1x1x2x2x2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  linalg.depthwise_conv_2d_nhwc_hwcm_q {strides = #stride2, dilations = #dilation2}
      ins(%in, %filter, %one, %two : tensor<1x2x6x2xi32>, tensor<2x2x2x2xi32>, i32, i32)
      outs(%out : tensor<1x1x2x2x2xi32>) -> tensor<1x1x2x2x2xi32>
  // = [[[[[60, 60], [190, 196]], [[158, 160], [116, 124]]]]]
  return
}
