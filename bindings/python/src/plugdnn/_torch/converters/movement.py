"""Views, copies and look-ups."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .. import fused, sizes
from ..builder import Builder, Operand, Port, require
from ..ir import Value, aten
from ..sizes import Size
from .registry import converts

INDICES = (torch.int64, torch.int32)
SKIPS_EMPTY = {aten.cat.default}


@converts(aten.alias.default, aten.detach.default, aten.clone.default, aten.lift_fresh_copy.default)
def same(g: Builder, x: Value, memory_format: Any = None) -> Value:
    return x


@converts(aten.view.default, aten._unsafe_view.default, aten.unsqueeze.default)
@converts(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims)
def reshape(g: Builder, x: Value, *_: Any) -> Port:
    return g.reshape(x, g.step.result.shape)


@converts(aten.expand.default)
def expand(g: Builder, x: Value, *_: Any, **__: Any) -> Port:
    return g.broadcast(x, g.step.result.shape)


@converts(aten.permute.default)
def permute(g: Builder, x: Value, order: Sequence[int]) -> Operand:
    return g.transpose(x, [axis % x.rank for axis in order]) if x.rank > 1 else x


@converts(aten.transpose.int, aten.t.default)
def transpose(g: Builder, x: Value, first: int = 0, second: int = -1) -> Operand:
    order = list(range(max(x.rank, 1)))
    order[first], order[second] = order[second], order[first]
    return permute(g, x, order)


@converts(aten.slice.Tensor)
def slice_(g: Builder, x: Value, dim: int = 0, start: Size | None = None, end: Any = None, step: Size = 1) -> Operand:
    count = g.step.result.shape[dim]
    if count == x.shape[dim]:
        return x
    return g.slice(x, dim % x.rank, sizes.slice_start(start or 0, x.shape[dim]), count, step)


@converts(aten.select.int)
def select(g: Builder, x: Value, dim: int, index: Size) -> Port:
    return g.reshape(g.slice(x, dim % x.rank, sizes.slice_start(index, x.shape[dim]), 1), g.step.result.shape)


def _joined(g: Builder, pieces: Sequence[Operand], axis: int) -> Port:
    ports = [g.cast(piece) for piece in pieces]
    return g.op("Concat", *ports, axis=axis) if len(ports) > 1 else ports[0]


@converts(aten.cat.default)
def cat(g: Builder, pieces: Sequence[Value], dim: int = 0) -> Port:
    return _joined(g, [piece for piece in pieces if 0 not in piece.shape], dim % g.step.result.rank)


@converts(aten.stack.default)
def stack(g: Builder, pieces: Sequence[Value], dim: int = 0) -> Port:
    shape = list(g.step.result.shape)
    shape[dim] = 1
    return _joined(g, [g.reshape(piece, shape) for piece in pieces], dim % len(shape))


@converts(aten.constant_pad_nd.default)
def pad(g: Builder, x: Value, amounts: Sequence[Size], value: float = 0) -> Operand:
    require(all(isinstance(amount, int) and amount >= 0 for amount in amounts), "its amounts may be negative")
    padded: Operand = x
    shape = list(x.shape)
    for axis, before, after in zip(reversed(range(x.rank)), amounts[::2], amounts[1::2], strict=False):
        borders = [
            [g.constant(value, [*shape[:axis], amount, *shape[axis + 1 :]])] if amount else []
            for amount in (before, after)
        ]
        padded = _joined(g, [*borders[0], padded, *borders[1]], axis)
        shape[axis] += before + after
    return padded


@converts(aten.roll.default)
def roll(g: Builder, x: Value, shifts: Sequence[Size], dims: Sequence[int] = ()) -> Operand:
    require(
        dims and all(map(sizes.is_known, (*shifts, *(x.shape[dim] for dim in dims)))),
        "its axes have no fixed size",
    )
    rolled: Operand = x
    for shift, dim in zip(shifts, dims, strict=True):
        axis, size = dim % x.rank, x.shape[dim]
        if moved := shift % size:
            rolled = _joined(
                g, [g.slice(rolled, axis, size - moved, moved), g.slice(rolled, axis, 0, size - moved)], axis
            )
    return rolled


@converts(aten.repeat.default)
def repeat(g: Builder, x: Value, counts: Sequence[Size]) -> Port:
    shape = (1,) * (len(counts) - x.rank) + x.shape
    axes = [
        (size if at else 1, size if at else count) for count, size in zip(counts, shape, strict=True) for at in (0, 1)
    ]
    axes = [(own, wanted) for own, wanted in axes if wanted != 1]
    require(len(axes) <= 6, "it repeats along too many axes")
    tiled = g.broadcast(g.reshape(x, [own for own, _ in axes]), [wanted for _, wanted in axes])
    return g.reshape(tiled, g.step.result.shape)


@converts(aten.pixel_shuffle.default)
def pixel_shuffle(g: Builder, x: Value, factor: int) -> Port:
    planes = math.prod(g.step.result.shape[:-2])
    cells = g.transpose(g.reshape(x, [planes, factor, factor, *x.shape[-2:]]), [0, 3, 1, 4, 2])
    return g.reshape(cells, g.step.result.shape)


@converts(aten.embedding.default)
def embedding(g: Builder, table: Value, indices: Value, *_: Any) -> Port:
    return g.op("Gather", table, g.read(indices, *INDICES), axis=0)


@converts(aten.index_select.default)
def index_select(g: Builder, x: Value, dim: int, indices: Value) -> Port:
    require(x.rank > 0 and indices.rank == 1, "it reads a lone number")
    return g.op("Gather", x, g.read(indices, *INDICES), axis=dim % x.rank)


@converts(fused.write_rows)
def write_rows(g: Builder, buffer: Value, dim: int, starts: Value, rows: Value) -> Port:
    return g.op("Scatter", buffer, rows, g.read(starts, *INDICES), axis=dim % buffer.rank)
