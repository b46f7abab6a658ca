"""Convolutions, pooling and resampling."""

from collections.abc import Sequence
from typing import Any

import sympy

from .. import sizes
from ..builder import Builder, Operand, Port, require
from ..ir import Op, Value, aten, leaves
from ..sizes import Size
from .norms import reduce
from .registry import CONVERTERS, converts

Sizes = Sequence[Size]


def _each(given: Sizes | int, axes: int) -> list[Size]:
    """PyTorch lets one number stand for all the spatial axes."""
    listed = [given] if isinstance(given, int) else list(given)
    return listed * axes if len(listed) == 1 else listed


def _window(axes: int, strides: Sizes, padding: Sizes, dilations: Sizes, groups: int) -> dict[str, Any]:
    return {
        "strides": _each(strides, axes),
        "pads_begin": _each(padding, axes),
        "pads_end": _each(padding, axes),
        "dilations": _each(dilations, axes),
        "groups": groups,
        "data_format": "NCX",
        "weights_format": "OIX",
    }


@converts(aten.convolution.default)
def convolution(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Port:
    require(x.dtype == weight.dtype, "its operands have different types")
    window = _window(x.rank - 2, strides, padding, dilations, groups)
    if not transposed:
        return g.op("Convolution", x, weight, bias, **window)
    # PyTorch counts the inputs of all groups and the outputs of one. The Graph API does the opposite.
    require(all(map(sizes.is_known, (groups, *weight.shape))), "its weights have no fixed size")
    inputs, outputs, *kernel = weight.shape
    filters: Operand = weight
    if groups > 1:
        grouped = g.reshape(weight, [groups, inputs // groups, outputs, *kernel])
        swapped = g.transpose(grouped, [1, 0, *range(2, weight.rank + 1)])
        filters = g.reshape(swapped, [inputs // groups, groups * outputs, *kernel])
    window.update(weights_format="IOX", output_padding=_each(output_padding, x.rank - 2))
    return g.op("ConvTranspose", x, filters, bias, **window)


@converts(aten.convolution_backward.default)
def convolution_backward(
    g: Builder,
    gradient: Value,
    x: Value,
    weight: Value,
    bias_shape: Any,
    strides: Sizes,
    padding: Sizes,
    dilations: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    wanted: Sequence[bool],
) -> list[Operand | None]:
    window = _window(x.rank - 2, strides, padding, dilations, groups)
    results: list[Operand | None] = [None] * 3
    # A transposed convolution is the gradient of an ordinary one, whose source and result change places.
    if wanted[0] and transposed:
        whole = g.op("Convolution", gradient, weight, **window)
        for axis in range(2, x.rank):
            whole = g.slice(whole, axis, 0, x.shape[axis])
        results[0] = whole
    elif wanted[0]:
        results[0] = g.op("ConvolutionBackwardData", gradient, weight, dst_shape=list(x.shape), **window)
    if wanted[1]:
        pairs = zip(_each(output_padding, x.rank - 2), window["strides"], strict=True)
        is_within = all(extra == 0 or sympy.Lt(extra, stride) is sympy.true for extra, stride in pairs)
        require(is_within, "its output padding reaches a whole stride")
        operands = (gradient, x) if transposed else (x, gradient)
        results[1] = g.op("ConvolutionBackwardWeights", *operands, weights_shape=list(weight.shape), **window)
    if wanted[2]:
        results[2] = g.op("ReduceSum", gradient, axes=[0, *range(2, x.rank)], keep_dims=False)
    return results


def _pool(
    g: Builder, kind: str, x: Value, axes: int, kernel: Sizes, strides: Sizes, padding: Sizes, **more: Any
) -> Port:
    kernel, strides, padding = (_each(each, axes) for each in (kernel, strides or kernel, padding))
    result = g.step.result.shape
    ends = list(padding)
    if more.pop("ceil_mode"):  # The last window may reach past the padding.
        for axis, dilation in enumerate(more.get("dilations", [1] * axes)):
            reach = (result[axis - axes] - 1) * strides[axis] + (kernel[axis] - 1) * dilation + 1
            ends[axis] = sympy.Max(padding[axis], reach - x.shape[axis - axes] - padding[axis])
    is_batched = x.rank == axes + 2
    batch = x if is_batched else g.reshape(x, [1, *x.shape])
    pooled = g.op(
        kind,
        batch,
        kernel=kernel,
        strides=strides,
        pads_begin=padding,
        pads_end=ends,
        data_format="NCX",
        **more,
    )
    return pooled if is_batched else g.reshape(pooled, result)


def _max_pool(axes: int) -> Op:
    def convert(
        g: Builder,
        x: Value,
        kernel: Sizes,
        strides: Sizes = (),
        padding: Sizes = (0,),
        dilations: Sizes = (1,),
        ceil_mode: bool = False,
    ) -> Port:
        return _pool(
            g,
            "MaxPool",
            x,
            axes,
            kernel,
            strides,
            padding,
            dilations=_each(dilations, axes),
            ceil_mode=ceil_mode,
        )

    return convert


def _average_pool(axes: int) -> Op:
    def convert(
        g: Builder,
        x: Value,
        kernel: Sizes,
        strides: Sizes = (),
        padding: Sizes = (0,),
        ceil_mode: bool = False,
        counts_padding: bool = True,
        divisor: int | None = None,
    ) -> Port:
        counts_padding = counts_padding and any(amount != 0 for amount in padding)
        require(divisor is None and not (ceil_mode and counts_padding), "it has a divisor that plugdnn lacks")
        return _pool(
            g,
            "AvgPool",
            x,
            axes,
            kernel,
            strides,
            padding,
            exclude_pad=not counts_padding,
            ceil_mode=ceil_mode,
        )

    return convert


CONVERTERS.update(
    {
        aten.max_pool1d.default: _max_pool(1),
        aten.max_pool2d_with_indices.default: _max_pool(2),
        aten.max_pool3d_with_indices.default: _max_pool(3),
        aten.avg_pool2d.default: _average_pool(2),
        aten.avg_pool3d.default: _average_pool(3),
    }
)


@converts(aten.adaptive_avg_pool2d.default, aten._adaptive_avg_pool2d.default)
def adaptive_average_pool(g: Builder, x: Value, _: Any) -> Operand:
    pairs = list(zip(x.shape[-2:], g.step.result.shape[-2:], strict=True))
    if all(count == 1 for _, count in pairs):
        return reduce(g, "ReduceMean", x, [-2, -1], keep=True)
    require(
        all(sizes.is_known(size) and sizes.is_known(count) and size % count == 0 for size, count in pairs),
        "its windows differ in size",
    )
    kernel = [size // count for size, count in pairs]
    return _pool(g, "AvgPool", x, 2, kernel, kernel, [0], exclude_pad=True, ceil_mode=False)


def _resample(g: Builder, x: Value, mode: str) -> Port:
    return g.op(
        "Interpolate",
        x,
        mode=mode,
        sizes=list(g.step.result.shape[2:]),
        coordinate_transformation_mode="half_pixel",
        data_format="NCX",
    )


def _whole_scales(scales: Any) -> list[float]:
    """With any other scale, PyTorch places its samples by the scale and not by the sizes."""
    given = [scale for scale in leaves(scales) if scale is not None]
    require(all(scale == int(scale) for scale in given), "its scale is not a whole number")
    return given


@converts(aten.upsample_nearest2d.vec, aten.upsample_nearest2d.default)
def nearest(g: Builder, x: Value, _: Any, *scales: Any) -> Port:
    factors = (sympy.sympify(new) / old for old, new in zip(x.shape[2:], g.step.result.shape[2:], strict=True))
    by_scale = len(_whole_scales(scales)) == 2 and g.step.op is aten.upsample_nearest2d.vec
    require(by_scale or all(factor.is_Integer for factor in factors), "its scale is not a whole number")
    return _resample(g, x, "nearest")


@converts(aten.upsample_bilinear2d.vec, aten.upsample_bilinear2d.default)
def bilinear(g: Builder, x: Value, _: Any, align_corners: bool, *scales: Any) -> Port:
    require(not align_corners, "it aligns the corners")
    _whole_scales(scales)
    return _resample(g, x, "bilinear")
