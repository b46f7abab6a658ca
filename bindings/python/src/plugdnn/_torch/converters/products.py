"""Matrix products and attention."""

import math
from typing import Any

import torch

from .. import fused
from ..builder import Builder, Operand, Port, real, require
from ..ir import FLOATS, Value, aten
from .registry import converts


def _product(g: Builder, x: Value, y: Value, bias: Value | None = None, transposed: bool = False) -> Port:
    require(x.dtype == y.dtype, "its operands have different types")
    left = g.reshape(x, [1, *x.shape]) if x.rank == 1 else x
    right = g.reshape(y, [1, *y.shape] if transposed else [*y.shape, 1]) if y.rank == 1 else y
    product = g.op("MatMul", left, right, bias, transpose_a=False, transpose_b=transposed)
    return g.reshape(product, g.step.result.shape) if 1 in (x.rank, y.rank) else product


def _is_bias(term: Value, of: Value) -> bool:
    return term.rank == 1 and term.shape == of.shape[-1:]


@converts(aten.matmul.default, aten.mm.default, aten.bmm.default, aten.mv.default, aten.dot.default)
def matmul(g: Builder, x: Value, y: Value) -> Port:
    return _product(g, x, y)


@converts(aten.linear.default)
def linear(g: Builder, x: Value, weight: Value, bias: Value | None = None) -> Port:
    if bias is None or (weight.rank == 2 and _is_bias(bias, g.step.result)):
        return _product(g, x, weight, bias, transposed=True)
    return g.op("Add", _product(g, x, weight, transposed=True), bias)


@converts(aten.addmm.default, aten.baddbmm.default)
def add_product(g: Builder, term: Value, x: Value, y: Value, beta: float = 1, alpha: float = 1) -> Operand:
    require(alpha != 0, "its product is not read")
    if alpha == beta == 1 and _is_bias(term, g.step.result):
        return _product(g, x, y, term)
    product = g.scaled(_product(g, x, y), alpha)
    return product if beta == 0 else g.op("Add", product, g.scaled(term, beta))


def _attention_operands(g: Builder, query: Value, key: Value, value: Value, mask: Value | None) -> list[Operand]:
    require(query.rank == key.rank == value.rank >= 2, "its operands differ in rank")
    same_batch = query.shape[:-3] == key.shape[:-3] and key.shape[:-1] == value.shape[:-1]
    require(same_batch and query.shape[:-1] == g.step.result.shape[:-1], "its operands are broadcast")
    return [query, key, value, *([g.read(mask, *FLOATS, torch.bool)] if mask else [])]


def _attention_attributes(query: Value, mask: Value | None, causal: bool, scale: float | None) -> dict[str, Any]:
    return {
        "masked": mask is not None,
        "causal": "top_left" if causal else "none",
        "alpha": 1 / math.sqrt(real(query.shape[-1])) if scale is None else real(scale),
        "mode": "inf_as_zero",
    }


@converts(fused.attention)
def attention(
    g: Builder,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    causal: bool,
    scale: float | None,
    length: Value | None = None,
) -> Port:
    operands = _attention_operands(g, query, key, value, mask)
    attributes = _attention_attributes(query, mask, causal, scale)
    return g.op("Attention", *operands, length and g.read(length, torch.int32), **attributes)


@converts(aten._scaled_dot_product_flash_attention_for_cpu.default)
def attention_for_training(
    g: Builder,
    query: Value,
    key: Value,
    value: Value,
    dropout: float = 0,
    causal: bool = False,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Port]:
    operands = _attention_operands(g, query, key, value, attn_mask)
    attributes = _attention_attributes(query, attn_mask, causal, scale)
    result, statistics = g.many("Attention", operands, [query.dtype, torch.float32], **attributes)
    return [result, g.reshape(statistics, query.shape[:-1])]


@converts(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def attention_backward(
    g: Builder,
    gradient: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    statistics: Value,
    dropout: float,
    causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Port]:
    forward = [
        result,
        g.reshape(statistics, [*statistics.shape, 1]),
        *_attention_operands(g, query, key, value, attn_mask),
    ]
    attributes = _attention_attributes(query, attn_mask, causal, scale)
    return g.many("AttentionBackward", [gradient, *forward], [query.dtype] * 3, **attributes)


@converts(aten.scaled_dot_product_attention.default)
def dropped_attention(g: Builder, *_: Any, **__: Any) -> None:
    """`patterns` has made fused.attention of all the others."""
    require(False, "it has dropout")


@converts(fused.rotary)
def rotary(g: Builder, x: Value, cos: Value, sin: Value) -> Port:
    return g.op("Rotary", x, cos, sin)
