"""The functions that take PyTorch models. PyTorch is imported only when one of them is called."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ._library import Engine, Verdict, explain_problem

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from ._torch.comparison import Comparison
    from ._torch.explanation import Explanation, Model
    from ._torch.exported import Program


@overload
def explain(subject: str, /, *, backends: str = "", engine: Engine = "cpu") -> list[Verdict]: ...
@overload
def explain(subject: Model, /, *args: Any, options: Mapping[str, Any] | None = None, **kwargs: Any) -> Explanation: ...
def explain(subject: str | Model, /, *args: Any, **kwargs: Any) -> list[Verdict] | Explanation:
    """For a problem's text, lists every candidate's answer in rank order.

    For a PyTorch model, calls it once with these inputs, and lists the steps that plugdnn ran and the operators
    that stayed in PyTorch. A model that is not compiled yet is compiled with `options`.
    """
    if isinstance(subject, str):
        return explain_problem(subject, *args, **kwargs)
    from ._torch.explanation import explain

    return explain(subject, *args, **kwargs)


def compare(
    model: Model,
    inputs: Any,
    backends: Sequence[str] = ("*",),
    *,
    options: Mapping[str, Any] | None = None,
    html: str | os.PathLike[str] | None = None,
    seconds: float = 1,
) -> Comparison:
    """Checks and times a model on each selection of back ends, beside eager PyTorch, for about `seconds` each.

    `inputs` is a tensor, a tuple of arguments or a dict of keyword arguments.
    """
    from ._torch.comparison import compare
    from ._torch.page import page

    comparison = compare(model, inputs, [backends] if isinstance(backends, str) else backends, options, seconds)
    if html is not None:
        Path(html).write_text(page(comparison), encoding="utf-8")
    return comparison


def compile(program: ExportedProgram, options: Mapping[str, Any] | None = None) -> Program:  # noqa: A001
    """Translates a program from torch.export. The options are those of torch.compile's back end."""
    import torch

    from ._torch.exported import Program

    if not isinstance(program, torch.export.ExportedProgram):
        raise TypeError(
            "plugdnn.compile takes a torch.export program. For a model, use torch.compile(model, backend='plugdnn')."
        )
    return Program(program, options)
