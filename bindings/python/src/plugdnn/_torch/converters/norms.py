"""Normalizations, softmax and reductions."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..builder import Builder, Operand, Port, real, require
from ..ir import Op, Value, aten
from ..sizes import Size
from .registry import CONVERTERS, converts


def _affine(g: Builder, weight: Value | None, bias: Value | None, size: Size) -> list[Port]:
    return [
        g.reshape(operand, [size]) if operand else g.constant(neutral, [size], torch.float32)
        for operand, neutral in ((weight, 1), (bias, 0))
    ]


def _rows(g: Builder, x: Value, axes: int) -> tuple[Port, Size]:
    """With its last axes as one, and the size of that."""
    size = math.prod(x.shape[-axes:])
    return g.reshape(x, [*(x.shape[:-axes] or [1]), size]), size


def _shaped_like(g: Builder, port: Port, x: Value, axes: int) -> Port:
    return port if axes == 1 and x.rank > 1 else g.reshape(port, x.shape)


@converts(aten.native_layer_norm.default)
def layer_norm(
    g: Builder, x: Value, shape: Sequence[Size], weight: Value | None, bias: Value | None, eps: float
) -> list[Port]:
    rows, size = _rows(g, x, len(shape))
    affine = _affine(g, weight, bias, size) if weight or bias else []
    keep_stats = g.wants(1, 2)
    normalized, *statistics = g.many(
        "LayerNorm",
        [rows, *affine],
        [x.dtype, *[torch.float32] * (2 * keep_stats)],
        begin_norm_axis=-1,
        use_affine=bool(affine),
        keep_stats=keep_stats,
        epsilon=real(eps),
    )
    if keep_stats:
        shifted = g.eltwise("linear", statistics[1], 1, eps, dtype=torch.float32)
        statistics[1] = g.eltwise("pow", shifted, 1, -0.5, dtype=torch.float32)
    kept = zip(statistics, g.step.results[1:], strict=False)
    return [
        _shaped_like(g, normalized, x, len(shape)),
        *(g.cast(g.reshape(port, value.shape), value.dtype) for port, value in kept if value),
    ]


@converts(aten.rms_norm.default)
def rms_norm(
    g: Builder, x: Value, shape: Sequence[Size], weight: Value | None = None, eps: float | None = None
) -> Port:
    rows, size = _rows(g, x, len(shape))
    epsilon = torch.finfo(torch.float32).eps if eps is None else real(eps)
    normalized = g.op("RMSNorm", rows, weight and g.reshape(weight, [size]), begin_norm_axis=-1, epsilon=epsilon)
    return _shaped_like(g, normalized, x, len(shape))


@converts(aten.native_group_norm.default)
def group_norm(g: Builder, x: Value, weight: Value | None, bias: Value | None, *sizes_and_eps: Any) -> Port:
    *_, groups, eps = sizes_and_eps
    require(3 <= x.rank <= 5, "it has no spatial axis, or more than three")
    affine = _affine(g, weight, bias, x.shape[1]) if weight or bias else []
    return g.op(
        "GroupNorm",
        x,
        *affine,
        groups=groups,
        use_affine=bool(affine),
        keep_stats=False,
        epsilon=real(eps),
        data_format="NCX",
    )


@converts(aten._native_batch_norm_legit_no_training.default)
def batch_norm(
    g: Builder,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    _: float,
    eps: float,
) -> Port:
    require(x.rank <= 5, "it has more than three spatial axes")
    affine = _affine(g, weight, bias, x.shape[1])
    return g.op("BatchNormInference", x, *affine, mean, variance, epsilon=real(eps), data_format="NCX")


def _axis(x: Value, dim: int) -> int:
    require(x.rank > 0, "it reads a lone number")
    return dim % x.rank


@converts(aten._softmax.default)
def softmax(g: Builder, x: Value, dim: int, half_to_float: bool) -> Port:
    return g.op("SoftMax", x, axis=_axis(x, dim))


@converts(aten._safe_softmax.default)
def safe_softmax(g: Builder, x: Value, dim: int, dtype: Any = None) -> Port:
    return g.op("SoftMax", g.cast(x), axis=_axis(x, dim), mode="inf_as_zero")


@converts(aten._log_softmax.default)
def log_softmax(g: Builder, x: Value, dim: int, half_to_float: bool) -> Port:
    return g.op("LogSoftmax", x, axis=_axis(x, dim))


@converts(aten._softmax_backward_data.default)
def softmax_backward(g: Builder, gradient: Value, result: Value, dim: int, dtype: torch.dtype) -> Port:
    return g.op("SoftMaxBackward", gradient, result, axis=_axis(result, dim))


def reduce(g: Builder, kind: str, x: Value, dims: Sequence[int] | None, keep: bool) -> Operand:
    axes = sorted(_axis(x, dim) for dim in dims or range(max(x.rank, 1)))
    if kind != "ReduceL2" and all(x.shape[axis] == 1 for axis in axes):
        return g.reshape(g.cast(x), g.step.result.shape)
    return g.op(kind, g.cast(x), axes=axes, keep_dims=keep)


def _reduction(kind: str) -> Op:
    return lambda g, x, dims=None, keep=False, dtype=None: reduce(g, kind, x, dims, keep)


CONVERTERS.update(
    {
        aten.sum.default: _reduction("ReduceSum"),
        aten.sum.dim_IntList: _reduction("ReduceSum"),
        aten.mean.default: _reduction("ReduceMean"),
        aten.mean.dim: _reduction("ReduceMean"),
        aten.amax.default: _reduction("ReduceMax"),
        aten.amin.default: _reduction("ReduceMin"),
    }
)


@converts(aten.linalg_vector_norm.default)
def vector_norm(
    g: Builder,
    x: Value,
    order: float = 2,
    dims: Sequence[int] | None = None,
    keep: bool = False,
    dtype: Any = None,
) -> Operand:
    require(order == 2, "it is not the Euclidean norm")
    return reduce(g, "ReduceL2", x, dims, keep)
