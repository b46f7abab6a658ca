"""Finds norms, activations, rotary embeddings and grouped heads in the forms that models spell out.

A rule rewrites the last step of its pattern. The earlier ones are pruned unless something else reads them.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import fused, masks
from .ir import FLOATS, Graph, Op, Step, Value, ancestors, aten, values_in

Found = dict[str, Any]
Call = tuple[Any, ...]  # An operator and its arguments.

ADD, MUL, CAST = aten.add.Tensor, aten.mul.Tensor, aten._to_copy.default
RMS_NORM = aten.rms_norm.default
_ATTENTIONS = (aten.scaled_dot_product_attention.default, aten._scaled_dot_product_flash_attention_for_cpu.default)


def _match(pattern: Any, operand: Any, found: Found) -> Found | None:
    """A tuple is an operator with its arguments, and a string names what stands there."""
    if isinstance(pattern, str):
        return found | {pattern: operand} if found.get(pattern, operand) == operand else None
    if isinstance(pattern, list):
        return _match_all(pattern, operand, found) if isinstance(operand, list) else None
    if not isinstance(pattern, tuple):
        is_number = isinstance(operand, (int, float))
        return (
            found
            if operand is pattern
            or (is_number and pattern is not None and math.isclose(pattern, operand, rel_tol=1e-7))
            else None
        )
    op, *parts = pattern
    step = operand.step if isinstance(operand, Value) else None
    if step is None or step.op is not op or (step.kwargs and op not in (CAST, aten.clone.default)):
        return None
    orders = (step.args, step.args[::-1]) if op in (ADD, MUL) else (step.args,)
    return next((more for args in orders if (more := _match_all(parts, args, found)) is not None), None)


def _match_all(patterns: list[Any], operands: Any, found: Found) -> Found | None:
    if len(patterns) != len(operands):
        return None
    for pattern, operand in zip(patterns, operands, strict=True):
        if (more := _match(pattern, operand, found)) is None:
            return None
        found = more
    return found


# Given the result and the named operands, a rule returns the call that takes the step's place, or None.
Rule = Callable[..., Call | None]
RULES: dict[Op, list[tuple[Any, Rule]]] = {}


def rule(*pattern: Any) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.setdefault(pattern[0], []).append((pattern, function))
        return function

    return register


_MEAN_SQUARE = (aten.mean.dim, (aten.pow.Tensor_Scalar, "x", 2), ["axis"], True)


@rule(MUL, "x", (aten.rsqrt.default, (ADD, _MEAN_SQUARE, "eps")))
@rule(MUL, "x", (aten.pow.Tensor_Scalar, (ADD, _MEAN_SQUARE, "eps"), -0.5))
def _rms_norm(result: Value, x: Value, axis: int, eps: Any) -> Any:
    if isinstance(eps, float) and x.rank > 0 and axis in (-1, x.rank - 1) and x.dtype != torch.float16:
        return RMS_NORM, x, [x.shape[-1]], None, eps
    return None


@rule(CAST, (RMS_NORM, (CAST, "x"), "shape", None, "eps"))
def _narrow_rms_norm(result: Value, x: Value, shape: Any, eps: float) -> Any:
    return (RMS_NORM, x, shape, None, eps) if x.layout == result.layout else None


@rule(MUL, "weight", (RMS_NORM, "x", "shape", None, "eps"))
def _weighted_rms_norm(result: Value, weight: Any, x: Value, shape: Any, eps: float) -> Any:
    fits = isinstance(weight, Value) and list(weight.shape) == shape and weight.dtype == x.dtype
    return (RMS_NORM, x, shape, weight, eps) if fits else None


_CUBIC = (ADD, "x", (MUL, (aten.pow.Tensor_Scalar, "x", 3), 0.044715))


@rule(MUL, (MUL, "x", 0.5), (ADD, (aten.tanh.default, (MUL, _CUBIC, math.sqrt(2 / math.pi))), 1))
def _gelu(result: Value, x: Value) -> Any:
    return fused.gelu_tanh, x


_TURNED = [
    (aten.neg.default, (aten.slice.Tensor, "x", "axis", "half", "end")),
    (aten.slice.Tensor, "x", "axis", 0, "half"),
]


@rule(ADD, (MUL, "x", "cos"), (MUL, (aten.cat.default, _TURNED, "joined"), "sin"))
def _rotary(result: Value, x: Value, cos: Any, sin: Any, axis: int, joined: int, half: Any, end: Any) -> Any:
    tables = all(isinstance(table, Value) and table.shape[-1:] == x.shape[-1:] for table in (cos, sin))
    halves = {axis, joined} <= {-1, x.rank - 1} and isinstance(half, int) and 2 * half == x.shape[-1]
    whole = halves and isinstance(end, int) and end >= 2 * half and result.shape == x.shape
    return (fused.rotary, x, cos, sin) if tables and whole else None


_COPIES = (aten.clone.default, aten.alias.default, aten.detach.default, aten.slice.Tensor)


def _source(value: Value | None, *ops: Op) -> Value | None:
    """What one of these operators made the value from. Whole copies and whole slices are looked through."""
    while value and value.step and value.step.op in _COPIES and value.step.args[0].shape == value.shape:
        value = value.step.args[0]
    return value.step.args[0] if value and value.step and value.step.op in ops else None


def _unrepeated(value: Value) -> Value:
    """The heads of keys or values, before each was copied for its group of queries."""
    single = _source(_source(value, aten._unsafe_view.default, aten.view.default), aten.expand.default)
    heads = _source(single, aten.unsqueeze.default)
    if not (single and heads and heads.rank == value.rank == 4):
        return value
    batch, count, *matrix = heads.shape
    is_repeat = single.shape == (batch, count, 1, *matrix) and value.shape == (batch, value.shape[1], *matrix)
    return heads if is_repeat else value


def _attentions(step: Step) -> Iterator[Call]:
    names = [argument.name for argument in step.op._schema.arguments]  # type: ignore[attr-defined]
    given = dict(zip(names, step.args, strict=False)) | step.kwargs
    mask = given.get("attn_mask")
    options = mask and masks.smallest_form(mask), given.get("is_causal", False), given.get("scale")
    repeated = given["key"], given["value"]
    key, value = map(_unrepeated, repeated)
    if not given.get("dropout_p"):
        if key.shape[:-1] == value.shape[:-1] and repeated[0].shape[:-2] == given["query"].shape[:-2]:
            yield fused.attention, given["query"], key, value, *options
        yield fused.attention, given["query"], *repeated, *options


def _replacements(step: Step, used: set[Value]) -> Iterator[Call]:
    if step.op in _ATTENTIONS and used.isdisjoint(step.results[1:]):
        yield from _attentions(step)
    if masks.takes_all_in_order(step):
        yield aten.view_copy.default, step.args[0], list(step.result.shape)
    for pattern, function in RULES.get(step.op, ()):
        found = _match(pattern, step.result, {}) if step.result.dtype in FLOATS else None
        if found is not None and (call := function(step.result, **found)):
            yield call


def _reads_too_late(step: Step, operands: list[Value], written: set[Value]) -> bool:
    """Whether a tensor in the pattern may be written before its last step runs."""
    inside = ancestors([step], lambda each: not any(value in operands for value in each.results)) - {step}
    return any(value.root in written for each in inside for value in (*each.inputs, each.result))


def find_patterns(graph: Graph) -> None:
    written, used = graph.written_roots(), graph.used()
    for step in graph.steps:
        for op, *args in _replacements(step, used):
            if not _reads_too_late(step, values_in(args), written):
                step.become(op, *args)
                step.results, step.returns_many = (step.result,), False
                break
    graph.prune()
