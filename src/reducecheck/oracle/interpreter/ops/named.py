"""The indexing maps of linalg's named ops. MLIR prints their bodies, but not their maps."""

import re
from functools import cache

from reducecheck.ir.affine import AffineMap, Binary, Dim, Expr

# Each operand's indices, as einsum writes them. An empty one is a scalar.
_MATMULS = {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "matmul": "mk,kn,mn",
    "matmul_unsigned": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "quantized_matmul": "mk,kn,,,mn",
    "quantized_batch_matmul": "bmk,bkn,,,bmn",
    "mmt4d": "mkac,nkec,mnae",
    "batch_mmt4d": "bmkac,bnkec,bmnae",
}

# The input, the filter and the result. In the filter, d, h and w run over the window.
_CONVOLUTIONS = {
    "conv_1d": "w,w,w",
    "conv_2d": "hw,hw,hw",
    "conv_3d": "dhw,dhw,dhw",
    "conv_1d_nwc_wcf": "nwc,wcf,nwf",
    "conv_1d_ncw_fcw": "ncw,fcw,nfw",
    "conv_2d_nhwc_hwcf": "nhwc,hwcf,nhwf",
    "conv_2d_nhwc_fhwc": "nhwc,fhwc,nhwf",
    "conv_2d_nchw_fchw": "nchw,fchw,nfhw",
    "conv_2d_ngchw_fgchw": "ngchw,fgchw,ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw,gfchw,ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgc,gfhwc,nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwc,dhwcf,ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncdhw,fcdhw,nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwc,wc,nwc",
    "depthwise_conv_1d_ncw_cw": "ncw,cw,ncw",
    "depthwise_conv_1d_nwc_wcm": "nwc,wcm,nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwc,hwc,nhwc",
    "depthwise_conv_2d_nchw_chw": "nchw,chw,nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc,hwcm,nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc,dhwc,ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw,cdhw,ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc,dhwcm,ndhwcm",
}
# These also have a quantized form, which takes two zero points after the filter.
_QUANTIZED = (
    "conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw",
    "conv_2d_nhwgc_gfhwc", "conv_3d_ndhwc_dhwcf", "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_nhwc_hwcm",
)  # fmt: skip
_EVERY_KIND = ("sum", "max", "min", "max_unsigned", "min_unsigned")
_POOLINGS = {
    "nwc": _EVERY_KIND,
    "nhwc": _EVERY_KIND,
    "ncw": ("sum", "max"),
    "nchw": ("sum", "max"),
    "ndhwc": ("sum", "max", "min"),
}
_WINDOWS = {
    **_CONVOLUTIONS,
    **{f"{name}_q": ",,,".join(_CONVOLUTIONS[name].rsplit(",", 1)) for name in _QUANTIZED},
    **{
        f"pooling_{layout}_{kind}": f"{layout},{re.sub('[nc]', '', layout)},{layout}"
        for layout, kinds in _POOLINGS.items()
        for kind in kinds
    },
}
NAMED = tuple(f"linalg.{name}" for name in (*_MATMULS, *_WINDOWS))


@cache
def maps_of(
    name: str, strides: tuple[int, ...], dilations: tuple[int, ...]
) -> tuple[AffineMap, ...]:
    """One map for each operand. Without strides or dilations they are 1."""
    name = name.removeprefix("linalg.")
    operands = (_MATMULS.get(name) or _WINDOWS[name]).split(",")
    spatial = [letter for letter in "dhw" if letter in operands[0]] if name in _WINDOWS else []
    if spatial:
        operands[1] = "".join(c.upper() if c in spatial else c for c in operands[1])
    loops = list(dict.fromkeys(operands[-1] + operands[1] + operands[0]))

    def index(letter: str, is_input: bool) -> Expr:
        own = Dim(loops.index(letter))
        if not is_input or letter not in spatial:
            return own
        stride, dilation = (s[spatial.index(letter)] if s else 1 for s in (strides, dilations))
        window = Dim(loops.index(letter.upper()))
        return Binary("+", Binary("*", own, stride), Binary("*", window, dilation))

    return tuple(
        AffineMap(len(loops), tuple(index(letter, not at) for letter in letters))
        for at, letters in enumerate(operands)
    )
