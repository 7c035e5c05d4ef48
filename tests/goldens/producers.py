"""The twins of the ops in front of a reduction. Arrays are stacks of calls, along axis 0."""

import numpy as np

from reducecheck.core.dtypes import as_f64, dtype_of


def _abs(p, site, x):
    dtype = dtype_of(x)
    return dtype.magnitude_bits(x).view(dtype.numpy) if dtype.is_float else np.abs(x)


def _negate(p, site, x):
    dtype = dtype_of(x)
    return dtype.from_bits(x.view(dtype.unsigned) ^ dtype.sign_bit) if dtype.is_float else -x


def _stored(p, x):
    return x.view(dtype_of(x).unsigned) if p.unsigned else x


def _along(axis, part):
    return (*[slice(None)] * (axis + 1), part)


def _pad(p, site, x):
    whole = np.full((len(x), *site.result.shape), site.neutral)
    whole[_along(site.axis, slice(1, -2))] = x
    return whole


def _reshape(p, site, x):
    return x.reshape(len(x), *site.result.shape)


def _permute(p, site, x):
    return x.transpose(0, *(axis + 1 for axis in p.permutation(x.ndim - 1)))


def _spread(values, site, x):
    return np.broadcast_to(values, (len(x), *site.result.shape))


# By the name of the producer's template.
_TWINS = {
    "abs": _abs,
    "negate": _negate,
    "scale": lambda p, site, x: x + x,
    "cast": lambda p, site, x: x,
    "extend": lambda p, site, x: _stored(p, x),
    "dequantise": lambda p, site, x: (as_f64(_stored(p, x)) - 3) / 4,
    "uniform": lambda p, site, x: _spread(3, site, x),
    "iota": lambda p, site, x: _spread(np.arange(x.shape[-1]), site, x),
    "mask": lambda p, site, x: np.where(p.lives(site), x, site.neutral),
    "matmul": lambda p, site, x, w: as_f64(x) @ as_f64(w) + 0.0,
    "transpose": _permute,
    "permute": _permute,
    "reverse": lambda p, site, x: np.flip(x, p.axis + 1),
    "slice": lambda p, site, x: x[_along(p.axis, slice(1, -2))],
    "crop": lambda p, site, x: x[(slice(None), *[slice(1, None)] * site.result.rank)],
    "pad": _pad,
    "collapse": _reshape,
    "expand": _reshape,
    "broadcast": lambda p, site, x: _spread(np.expand_dims(x, p.axis + 1), site, x),
    "drop": lambda p, site, x: x[p.taken(site)],
}


def operand_of(kernel, feed):
    """What the reduction sees in its first operand: the producers applied to the arguments."""
    stacks = feed.arguments
    with np.errstate(all="ignore"):
        for link in kernel.chain_at(feed.shape).leads[0].links:
            twin = _TWINS[link.producer.template]
            made = twin(link.producer, link.site, *stacks[: len(link.sources)])
            stacks = [link.site.result.dtype.cast(made)]
    return stacks[0]
