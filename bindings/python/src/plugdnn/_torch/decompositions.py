"""Operators that are recorded as others. Each function may return NotImplemented, which records the original."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import sizes
from .ir import FLOATS, Op, aten

DECOMPOSITIONS: dict[Op, Op] = {}
_PADDING_MASK = 1  # The kind of mask that is batch x keys.


def decomposes(*ops: Op) -> Callable[[Op], Op]:
    def register(function: Op) -> Op:
        DECOMPOSITIONS.update(dict.fromkeys(ops, function))
        return function

    return register


def filled(shape: Sequence[int], strides: Sequence[int], value: Any, **options: Any) -> Tensor:
    return torch.empty_strided(shape, strides, **options).fill_(value)


# These read only the layout of their tensor. Without the tensor, they need not wait for the partition that
# computes it. Each row gives what to call with the result's shape and strides, and any further argument.
FILLS: dict[Op, Callable[..., tuple[Any, ...]]] = {
    aten.empty_like.default: lambda *_: (torch.empty_strided,),
    aten.new_empty.default: lambda *_: (torch.empty_strided,),
    aten.zeros_like.default: lambda *_: (filled, 0),
    aten.new_zeros.default: lambda *_: (filled, 0),
    aten.ones_like.default: lambda *_: (filled, 1),
    aten.new_ones.default: lambda *_: (filled, 1),
    aten.full_like.default: lambda _, value: (filled, value),
    aten.new_full.default: lambda _, __, value: (filled, value),
}


@decomposes(aten._assert_tensor_metadata.default)
def _already_checked(*_: Any, **__: Any) -> None:
    return None


@decomposes(aten.split_with_sizes.default)
def _split_with_sizes(x: Tensor, lengths: Sequence[int], dim: int = 0) -> list[Tensor]:
    pieces, start = [], 0
    for length in lengths:
        pieces.append(aten.slice(x, dim, start, start + length))
        start += length
    return pieces


@decomposes(aten.split.Tensor)
def _split(x: Tensor, length: int, dim: int = 0) -> Any:
    starts = range(0, max(x.shape[dim], 1), length or 1)
    return [aten.slice(x, dim, start, start + length) for start in starts]


@decomposes(aten.unbind.int)
def _unbind(x: Tensor, dim: int = 0) -> list[Tensor]:
    return [x.select(dim, index) for index in range(x.shape[dim])]


@decomposes(aten._native_batch_norm_legit.default)
def _batch_norm(x: Tensor, *args: Any) -> Any:
    *parameters, training, momentum, eps = args
    return NotImplemented if training else aten._native_batch_norm_legit_no_training(x, *parameters, momentum, eps)


@decomposes(aten.instance_norm.default)
def _instance_norm(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *args: Any) -> Any:
    uses_input, _, eps, _ = args
    if not uses_input or mean is not None or variance is not None or not x.is_contiguous():
        return NotImplemented
    return torch.group_norm(x, x.shape[1], weight, bias, eps)


@decomposes(aten.var_mean.correction)
def _variance_and_mean(x: Tensor, dim: Any = None, *, correction: float | None = None, keepdim: bool = False) -> Any:
    correction = 1 if correction is None else correction
    count = math.prod(x.shape[axis] for axis in dim or range(x.dim())) if x.dim() else 0
    if x.dtype not in FLOATS or count <= max(correction, 0):
        return NotImplemented
    mean = x.float().mean(dim, keepdim=True)
    variance = (x.float() - mean).square().sum(dim, keepdim) / (count - correction)
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


@decomposes(aten.var.correction)
def _variance(*args: Any, **kwargs: Any) -> Any:
    both = _variance_and_mean(*args, **kwargs)
    return both if both is NotImplemented else both[0]


@decomposes(aten.native_dropout.default)
def _dropout(x: Tensor, p: float, train: bool | None) -> Any:
    """Draws the same numbers as eager PyTorch. The mask then no longer waits for `x`."""
    if train is False or x.dtype not in FLOATS or x.device.type != "cpu" or not 0 < p < 1:
        return NotImplemented
    mask = torch.empty_like(x, dtype=torch.bool).bernoulli_(1 - p)
    return x * mask * (1 / (1 - p)), mask


@decomposes(aten.native_dropout_backward.default)
def _dropout_backward(gradient: Tensor, mask: Tensor, scale: float) -> Tensor:
    return gradient * mask * scale


def _with_float_operands(op: Op) -> Op:
    """Integers, booleans and symbolic numbers are converted apart, so that the arithmetic can be translated."""

    def decomposition(*operands: Any, **options: Any) -> Any:
        tensors = [each for each in operands[:2] if isinstance(each, Tensor)]
        floats = [each for each in tensors if each.dtype in FLOATS]
        symbolic = isinstance(operands[1], sizes.Symbolic)
        if not floats or (len(floats) == len(tensors) and not symbolic):
            return NotImplemented
        dtype = torch.result_type(tensors[0], 1.0 if symbolic else operands[1])
        if dtype not in FLOATS:
            return NotImplemented

        def converted(operand: Any, other: Any) -> Tensor:
            # A lone number keeps its precision, and does not decide the result's type.
            is_lone = not isinstance(operand, Tensor) or operand.dim() == 0
            wanted = torch.float32 if is_lone and isinstance(other, Tensor) and other.dim() > 0 else dtype
            if not isinstance(operand, Tensor):
                return torch.scalar_tensor(operand, dtype=wanted, device="cpu")
            return operand if operand.dtype in FLOATS else operand.to(wanted)

        first, second = operands[:2]
        return op(converted(first, second), converted(second, first), *operands[2:], **options)

    return decomposition


for _op in (aten.add.Tensor, aten.sub.Tensor, aten.mul.Tensor, aten.div.Tensor):
    DECOMPOSITIONS[_op] = _with_float_operands(_op)


@decomposes(aten._native_multi_head_attention.default)
def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """What torch.nn.MultiheadAttention calls in inference."""
    if query is key is value:
        projected = functional.linear(query, in_weight, in_bias).chunk(3, -1)
    else:
        projected = tuple(map(functional.linear, (query, key, value), in_weight.chunk(3), in_bias.chunk(3)))
    query, key, value = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in projected)
    weights = None
    if mask is None and not need_weights:
        attended = functional.scaled_dot_product_attention(query, key, value)
    else:
        scores = query @ key.mT * (width // heads) ** -0.5
        if mask is not None:
            hidden = mask.bool()[:, None, None] if mask_type == _PADDING_MASK else mask.bool()
            scores = scores + torch.zeros_like(hidden, dtype=scores.dtype).masked_fill(hidden, -torch.inf)
        weights = scores.softmax(-1)
        attended = weights @ value
    result = functional.linear(attended.transpose(1, 2).flatten(2), out_weight, out_bias)
    if weights is None or not need_weights:
        return result, None
    return result, weights.mean(1) if average_weights else weights


@decomposes(aten._transformer_encoder_layer_fwd.default)
def _encoder_layer(x: Tensor, width: int, heads: int, *args: Any, **kwargs: Any) -> Tensor:
    """What torch.nn.TransformerEncoderLayer calls in inference."""
    projections, (use_gelu, norm_first, eps), norms, perceptron = args[:4], args[4:7], args[7:11], args[11:15]
    masking = dict(zip(("mask", "mask_type"), args[15:], strict=False)) | kwargs

    def attend(x: Tensor) -> Any:
        return _multi_head_attention(x, x, x, width, heads, *projections, need_weights=False, **masking)[0]

    def perceive(x: Tensor) -> Tensor:
        hidden = functional.linear(x, *perceptron[:2])
        return functional.linear(functional.gelu(hidden) if use_gelu else hidden.relu(), *perceptron[2:])

    for block, (weight, bias) in ((attend, norms[:2]), (perceive, norms[2:])):
        norm = partial(functional.layer_norm, normalized_shape=[width], weight=weight, bias=bias, eps=eps)
        x = x + block(norm(x)) if norm_first else norm(x + block(x))
    return x
