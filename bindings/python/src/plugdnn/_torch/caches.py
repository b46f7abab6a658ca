"""A decoder's cache of keys and values, which the model grows with `cat`, without a copy for each token.

The cache lives in a buffer with spare rows. New rows are written in place, and attention is told how many count,
so one compilation serves every length up to the buffer's capacity. The model gets a copy-on-write clone of the
rows in use. PyTorch separates such a clone from its buffer as soon as anything writes to it, and we only write
beyond the rows that any clone shows. So each cache keeps the contents that `cat` would have given it.

For the same reason a buffer's copy on the gpu engine never goes stale, and only new rows cross.
"""

import weakref
from functools import cache, lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from .. import _native
from . import fused, sizes
from .ir import FLOATS, Graph, Layout, Op, Step, Value, aten, substituted, values_in
from .sizes import Size

TOKENS = 2  # The axis that grows, in batch x heads x tokens x channels.

# By the id of the longest clone of each buffer: the buffer, the clone's shape, and a watch on the clone.
_buffers: dict[int, tuple[Tensor, tuple[int, ...], Any]] = {}


def _strides(shape: tuple[Size, ...]) -> tuple[Size, ...]:
    """Tokens are outermost. The strides then never change, and Dynamo, which guards them, never traces again."""
    batch, heads, _, channels = shape
    return heads * channels, channels, batch * heads * channels, 1


def reserve_cache(past: Tensor | None, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """A buffer of this shape that starts with `past`."""
    if past is not None and (entry := _buffers.pop(id(past), None)):
        buffer, shown, _ = entry
        is_untouched = past.const_data_ptr() == buffer.const_data_ptr() and past.stride() == buffer.stride()
        if is_untouched and past.shape == shown and buffer.shape == shape:
            return buffer
    buffer = torch.empty_strided(shape, _strides(shape), dtype=dtype, device="cpu")
    length = 0 if past is None else past.shape[TOKENS]
    if past is not None:
        buffer[:, :, :length] = past
    buffer[:, :, length:] = 0  # torch.save writes all of a storage.
    return buffer


def reserve_mirrored_cache(past: Tensor | None, shape: tuple[int, ...], dtype: torch.dtype, length: int) -> Tensor:
    """The same with a copy on the device, for a call that fills it up to `length`."""
    buffer = reserve_cache(past, shape, dtype)
    row = buffer.stride(TOKENS) * buffer.element_size()
    mirror = vars(buffer).setdefault("_plugdnn_mirror", _native.Mirror())
    mirror.grow(0 if past is None else past.shape[TOKENS] * row, length * row)
    return buffer


def _forget(key: int, _: Any) -> None:
    _buffers.pop(key, None)


def show_cache(buffer: Tensor, shape: tuple[int, ...]) -> Tensor:
    shown = buffer._lazy_clone().as_strided_(shape, buffer.stride())
    # Dynamo then traces the next token for any length at once.
    shown._dynamo_propagated_dynamic_indices = {TOKENS}  # type: ignore[attr-defined]
    _buffers[id(shown)] = buffer, shape, weakref.ref(shown, partial(_forget, id(shown)))
    return shown


@lru_cache(maxsize=8)  # The layers have the same lengths, though each has a symbol of its own.
def cache_position(number: int, dtype: torch.dtype, rank: int) -> Tensor:
    return torch.full([1] * rank, number, dtype=dtype, device="cpu")


def pad_mask(mask: Tensor, spare: int) -> Tensor:
    return torch.constant_pad_nd(mask, (0, spare))


BOOKKEEPING = (reserve_cache, reserve_mirrored_cache, show_cache, cache_position, pad_mask)


class _Rewriter:
    def __init__(self, graph: Graph, on_gpu: bool) -> None:
        self.graph = graph
        self.on_gpu = on_gpu
        self.users = graph.users()
        self.outputs = set(values_in(graph.outputs))
        self.written = graph.written_roots()
        self.steps: list[Step] = []
        self.shown: dict[Value, Value] = {}
        self.buffers: dict[Value, Value] = {}
        # All the layers share these.
        self.number = cache(self._number)
        self.padded = cache(self._padded)

    def is_cache(self, value: Value) -> bool:
        step = value.step
        if not step or step.op is not aten.cat.default or value not in self.outputs or value.rank != 4:
            return False
        pieces, dim = step.args if len(step.args) == 2 else (step.args[0], 0)
        if len(pieces) != 2 or dim not in (TOKENS, TOKENS - 4) or value.dtype not in FLOATS:
            return False
        past, rows = pieces
        return bool(
            (0 in past.shape or (past in self.graph.inputs and past.dtype == value.dtype))
            and rows.dtype == value.dtype
            and 0 not in rows.shape
            and value.layout.on_cpu
            and not self.written.intersection((value, past, rows.root))
            and len(self.users[value]) == 1
        )

    def reads_caches(self, step: Step) -> bool:
        if step.op is not fused.attention:
            return False
        key, value = step.args[1:3]
        return self.is_cache(key) and self.is_cache(value) and key.shape[:-1] == value.shape[:-1]

    def add(self, layout: Layout, op: Op, *args: Any, layer: str = "", **kwargs: Any) -> Value:
        self.steps.append(Step(op, args, kwargs, layer))
        return self.steps[-1].give(layout)

    def _number(self, number: Size, dtype: torch.dtype, rank: int) -> Value:
        return self.add(Layout.dense(dtype, *[1] * rank), cache_position, number, dtype, rank)

    def _padded(self, mask: Value, length: Size) -> Value:
        capacity = sizes.capacity(length)
        layout = Layout.dense(mask.dtype, *mask.shape[:-1], capacity)
        return self.add(layout, pad_mask, mask, capacity - length)

    def grow(self, step: Step) -> None:
        joined, (past, rows) = step.result, step.args[0]
        shape = (*joined.shape[:TOKENS], sizes.capacity(joined.shape[TOKENS]), joined.shape[-1])
        roomy = Layout(joined.dtype, shape, _strides(shape))
        is_first = 0 in past.shape
        wanted = None if is_first else past, shape, joined.dtype
        if self.on_gpu:
            buffer = self.add(roomy, reserve_mirrored_cache, *wanted, joined.shape[TOKENS], layer=step.layer)
        else:
            buffer = self.add(roomy, reserve_cache, *wanted, layer=step.layer)
        start = self.number(0 if is_first else past.shape[TOKENS], torch.int64, 1)
        self.buffers[joined] = self.add(roomy, fused.write_rows, buffer, TOKENS, start, rows, layer=step.layer)
        layout = roomy._replace(shape=joined.shape)
        self.shown[joined] = self.add(layout, show_cache, self.buffers[joined], joined.shape, layer=step.layer)

    def attend(self, step: Step) -> None:
        query, key, value, mask, causal, scale = step.args
        length = key.shape[TOKENS]
        if mask is not None and mask.rank > 0 and mask.shape[-1] != 1:
            mask = self.padded(mask, length)
        count = self.number(length, torch.int32, 4)
        step.become(fused.attention, query, self.buffers[key], self.buffers[value], mask, causal, scale, count)
        self.steps.append(step)

    def rewrite(self) -> None:
        readers = {step for step in self.graph.steps if self.reads_caches(step)}
        joins = {value.step for step in readers for value in step.args[1:3]}
        for step in self.graph.steps:
            if step in joins:
                self.grow(step)
            elif step in readers:
                self.attend(step)
            else:
                self.steps.append(step)
        self.graph.steps = self.steps
        self.graph.outputs = substituted(self.graph.outputs, self.shown)
        self.graph.prune()


def give_caches_room(graph: Graph, on_gpu: bool) -> None:
    _Rewriter(graph, on_gpu).rewrite()
