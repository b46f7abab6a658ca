"""Turns writes in place into plain values, where no other tensor can see the difference.

The writes that remain run in PyTorch, on tensors that share memory exactly as they do in eager mode.
"""

import math

import torch

from . import fused
from .converters import CONVERTERS, out_of_place
from .ir import Graph, Step, Value, aten, substituted, values_in


def _keeps_layout(step: Step, target: Value) -> bool:
    """Whether the operator would give its result the type and strides of the tensor that it overwrites."""
    keeps_type = step.op is aten.copy_.default or all(
        value.dtype in (target.dtype, torch.bool) for value in step.inputs
    )
    return keeps_type and (target.is_contiguous or target.root is target)


def _updates_static_cache(step: Step) -> bool:
    """Whether it writes rows into a whole tensor that PyTorch holds, which a partition can do in place."""
    if step.op is not aten.index_copy_.default:
        return False
    buffer, _, starts, rows = step.args
    is_held = buffer.root is buffer and (buffer.step is None or buffer.step.op not in CONVERTERS)
    return bool(is_held and rows is not buffer and starts.rank == 1 and rows.rank > 0 and 0 not in rows.shape)


def remove_writes(graph: Graph) -> None:
    users = graph.users()
    last_use: dict[Value, float] = {value: at for at, step in enumerate(graph.steps) for value in step.inputs}
    last_use.update(dict.fromkeys(values_in(graph.outputs), math.inf))
    written = [value.root for step in graph.steps for value in step.writes]
    sharers: dict[Value, list[Value]] = {}  # By root, the values made so far.
    latest: dict[Value, Value] = {}  # What holds the contents of each overwritten value now.
    originals: dict[Value, Value] = {}

    def rename(step: Step, old: Value) -> None:
        new = step.give(old.layout)
        originals[new] = originals.get(old, old)
        latest[originals[new]] = new
        last_use[new] = last_use[old]

    for at, step in enumerate(graph.steps):
        step.substitute(latest)
        if step.writes and step.writes == list(step.args[:1]):
            target = step.args[0]
            others = [value for value in sharers.get(target.root, ()) if value is not target]
            is_private = target.root in sharers and all(last_use.get(value, -1) < at for value in others)
            if is_private and (twin := out_of_place(step.op)) and _keeps_layout(step, target):
                step.become(twin, *step.args, **step.kwargs)
                rename(step, target)
            elif _updates_static_cache(step) and written.count(target) == 1 and users[target][0] is step:
                step.become(fused.write_rows, *step.args)
                rename(step, target)
                graph.kept.add(step)
        for value in values_in(step.results):
            root = value.root
            if root.step and root.step.op is not fused.write_rows:
                sharers.setdefault(root, []).append(value)
    graph.outputs = substituted(graph.outputs, latest)
