"""Activations, arithmetic, selections and casts."""

import math
from typing import Any

import torch

from .. import fused
from ..builder import Builder, Operand, Port, real, require
from ..ir import FLOATS, Op, Value, aten
from .registry import CONVERTERS, converts

# The algorithm, alpha and beta of each function that has no argument.
FUNCTIONS: dict[Op, tuple[str, float, float]] = {
    aten.abs.default: ("abs", 0, 0),
    aten.exp.default: ("exp", 0, 0),
    aten.hardsigmoid.default: ("hardsigmoid", 1 / 6, 0.5),
    aten.hardswish.default: ("hardswish", 1 / 6, 0.5),
    aten.log.default: ("log", 0, 0),
    aten.mish.default: ("mish", 0, 0),
    aten.neg.default: ("linear", -1, -0.0),
    aten.reciprocal.default: ("pow", 1, -1),
    aten.relu.default: ("relu", 0, 0),
    aten.round.default: ("round", 0, 0),
    aten.sigmoid.default: ("logistic", 0, 0),
    aten.silu.default: ("swish", 1, 0),
    aten.sqrt.default: ("sqrt", 0, 0),
    aten.tanh.default: ("tanh", 0, 0),
}


def _function(algorithm: str, alpha: float, beta: float) -> Op:
    return lambda g, x: g.eltwise(algorithm, x, alpha, beta)


CONVERTERS.update({op: _function(*row) for op, row in FUNCTIONS.items()})


@converts(aten.rsqrt.default)
def rsqrt(g: Builder, x: Value) -> Port:
    return g.eltwise("pow", g.eltwise("sqrt", x, dtype=torch.float32), 1, -1)


@converts(aten.gelu.default)
def gelu(g: Builder, x: Value, approximate: str = "none") -> Port:
    return g.eltwise("gelu_tanh" if approximate == "tanh" else "gelu_erf", x)


@converts(fused.gelu_tanh)
def gelu_tanh(g: Builder, x: Value) -> Port:
    return gelu(g, x, "tanh")


@converts(aten.leaky_relu.default)
def leaky_relu(g: Builder, x: Value, slope: float = 0.01) -> Port:
    return g.eltwise("relu", x, slope)


@converts(aten._prelu_kernel.default)
def prelu(g: Builder, x: Value, slopes: Value) -> Port:
    require(x.rank == slopes.rank > 0, "it reads a lone number")
    return g.op("PReLU", x, slopes, data_format="NCX")


@converts(aten.elu.default)
def elu(g: Builder, x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Operand:
    require(input_scale == 1, "its input is scaled")
    return g.scaled(g.eltwise("elu", x, alpha), scale)


@converts(aten.softplus.default)
def softplus(g: Builder, x: Value, beta: float = 1, threshold: float = 20) -> Port:
    require(real(threshold) >= 20 and beta != 0, "its threshold shows in the result")
    return g.eltwise("soft_relu", x, beta)


@converts(aten.glu.default)
def glu(g: Builder, x: Value, dim: int = -1) -> Port:
    half = g.step.result.shape[dim]
    values, gates = (g.slice(x, dim % x.rank, start, half) for start in (0, half))
    return g.op("Multiply", values, g.eltwise("logistic", gates))


@converts(aten.clamp.default, aten.clamp_min.default)
def clamp(g: Builder, x: Value, low: float | None = None, high: float | None = None) -> Port:
    low, high = real(-math.inf if low is None else low), real(math.inf if high is None else high)
    require(low <= high, "its bounds are in the wrong order")
    return g.eltwise("clip", x, low, high)


@converts(aten.clamp_max.default)
def clamp_max(g: Builder, x: Value, high: float) -> Port:
    return clamp(g, x, None, high)


@converts(aten.hardtanh.default)
def hardtanh(g: Builder, x: Value, low: float = -1, high: float = 1) -> Port:
    return clamp(g, x, low, high)


@converts(aten.pow.Tensor_Scalar)
def power(g: Builder, x: Value, exponent: float) -> Port:
    # PyTorch takes these as roots, which differ from powers at minus zero and minus infinity.
    if exponent in (0.5, -0.5):
        return g.eltwise("sqrt", x) if exponent > 0 else rsqrt(g, x)
    return g.eltwise("square", x) if exponent == 2 else g.eltwise("pow", x, 1, exponent)


def _tensor(g: Builder, operand: Any) -> Operand:
    return operand if isinstance(operand, Value) else g.constant(operand, (1,) * g.step.result.rank, torch.float32)


@converts(aten.add.Tensor, aten.add.Scalar)
def add(g: Builder, x: Any, y: Any, alpha: float = 1) -> Port:
    if not isinstance(y, Value):
        return g.eltwise("linear", x, 1, real(y) * real(alpha))
    return g.op("Add", _tensor(g, x), y if alpha == 1 else g.eltwise("linear", y, alpha, dtype=torch.float32))


@converts(aten.sub.Tensor, aten.sub.Scalar)
def subtract(g: Builder, x: Any, y: Any, alpha: float = 1) -> Port:
    if alpha == 1 and isinstance(y, Value):
        return g.op("Subtract", _tensor(g, x), y)
    return add(g, x, y, -real(alpha))


@converts(aten.rsub.Scalar, aten.rsub.Tensor)
def subtract_from(g: Builder, x: Value, y: Any, alpha: float = 1) -> Port:
    return subtract(g, y, x, alpha) if isinstance(y, Value) else g.eltwise("linear", x, -real(alpha), y)


@converts(aten.mul.Tensor, aten.mul.Scalar)
def multiply(g: Builder, x: Any, y: Any) -> Port:
    if y == 1:
        return g.cast(x)
    # Adding minus zero changes no number, not even the sign of a zero.
    return g.op("Multiply", _tensor(g, x), y) if isinstance(y, Value) else g.eltwise("linear", x, y, -0.0)


@converts(aten.div.Tensor, aten.div.Scalar)
def divide(g: Builder, x: Any, y: Any) -> Port:
    if not isinstance(y, Value) and abs(math.frexp(real(y))[0]) == 0.5:  # Only a power of two has an exact inverse.
        return multiply(g, x, 1 / y)
    return g.op("Divide", _tensor(g, x), _tensor(g, y))


@converts(aten.maximum.default)
def maximum(g: Builder, x: Value, y: Value) -> Port:
    return g.op("Maximum", x, y)


@converts(aten.minimum.default)
def minimum(g: Builder, x: Value, y: Value) -> Port:
    return g.op("Minimum", x, y)


@converts(aten.addcmul.default)
def add_product(g: Builder, x: Value, first: Value, second: Value, value: float = 1) -> Port:
    product = g.op("Multiply", first, second, dtype=torch.float32)
    return g.op("Add", x, product if value == 1 else g.eltwise("linear", product, value, dtype=torch.float32))


@converts(aten.where.self)
def where(g: Builder, condition: Value, x: Any, y: Any) -> Port:
    return g.op("Select", g.read(condition, torch.bool), g.cast(_tensor(g, x)), g.cast(_tensor(g, y)))


@converts(aten.masked_fill.Scalar, aten.masked_fill.Tensor)
def masked_fill(g: Builder, x: Value, mask: Value, filling: Any) -> Port:
    return where(g, mask, filling, x)


@converts(aten._to_copy.default)
def to_copy(g: Builder, x: Value, pin_memory: bool | None = None, **_: Any) -> Port:
    require(not pin_memory, "it pins memory")
    return g.cast(g.read(x, *FLOATS, torch.bool))


@converts(aten.copy.default)
def copy(g: Builder, target: Value, source: Value, non_blocking: bool = False) -> Port:
    return g.cast(g.broadcast(source, target.shape))


@converts(aten.threshold_backward.default)
def relu_backward(g: Builder, gradient: Value, x: Value, threshold: float) -> Port:
    require(
        threshold == 0 and gradient.shape == x.shape and gradient.dtype == x.dtype,
        "it is not ReLU's gradient",
    )
    return g.op("ReLUBackward", x, gradient, use_dst=False)


@converts(aten.gelu_backward.default)
def gelu_backward(g: Builder, gradient: Value, x: Value, approximate: str = "none") -> Port:
    require(approximate == "none" and gradient.shape == x.shape, "it is approximate")
    return g.op("GELUBackward", x, gradient)
