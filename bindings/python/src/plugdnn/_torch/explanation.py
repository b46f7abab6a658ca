"""What runs where, for one call of a model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from . import observer
from .backend import backend
from .exported import Program
from .observer import Leftover, Step

Model = Callable[..., Any] | torch.export.ExportedProgram


def table(rows: Sequence[Sequence[str]], numeric: Sequence[int] = ()) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [(str.rjust if at in numeric else str.ljust)(cell, widths[at]) for at, cell in enumerate(row)] for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in aligned)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True, repr=False)
class Explanation:
    partitions: int
    steps: list[Step]
    leftovers: list[Leftover]

    def __repr__(self) -> str:
        parts = [
            f"{counted(len(self.steps), 'step')} in {counted(self.partitions, 'partition')}. "
            f"{counted(len(self.leftovers), 'operator')} stayed in PyTorch."
        ]
        if self.steps:
            rows = [
                (
                    str(step.partition),
                    step.layer,
                    step.operator,
                    step.implementation,
                    f"{step.seconds * 1e3:.3f}",
                    step.problem,
                )
                for step in self.steps
            ]
            parts.append(table([("partition", "layer", "operator", "implementation", "ms", "problem"), *rows], (0, 4)))
        if self.leftovers:
            counts = Counter((each.operator, each.reason) for each in self.leftovers)
            layers = {(each.operator, each.reason): each.layer for each in reversed(self.leftovers)}
            stayed = [(key[0], str(count), layers[key], key[1]) for key, count in counts.items()]
            parts.append(table([("stayed in PyTorch", "times", "first in", "why"), *stayed], (1,)))
        return "\n\n".join(parts)


def compiled(model: Model, options: Mapping[str, Any] | None) -> Callable[..., Any]:
    if isinstance(model, torch.export.ExportedProgram):
        return Program(model, options)
    marks = ("_compiled_call_impl", "_torchdynamo_orig_callable")
    if not isinstance(model, Program) and not any(getattr(model, mark, None) for mark in marks):
        return torch.compile(model, backend=backend, options=dict(options or {}))
    if options:
        raise ValueError("the model is already compiled, with options of its own")
    return model


def observe(call: Callable[[], Any]) -> observer.Observer:
    watching = observer.Observer()
    token = observer.current.set(watching)
    try:
        call()
    finally:
        observer.current.reset(token)
    return watching


def explain(model: Model, *args: Any, options: Mapping[str, Any] | None = None, **kwargs: Any) -> Explanation:
    function = compiled(model, options)
    with torch.no_grad():
        seen = observe(lambda: function(*args, **kwargs))
    return Explanation(len(seen.partitions), seen.steps, seen.leftovers)
