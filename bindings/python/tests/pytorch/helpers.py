from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.utils import counters
from torch.utils._pytree import tree_leaves

import plugdnn


def on_plugdnn(model: Callable[..., Any], dynamic: bool | None = None, **options: Any) -> Callable[..., Any]:
    return torch.compile(model, backend="plugdnn", fullgraph=True, dynamic=dynamic, options=options)


def tensors_in(output: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(output) if isinstance(leaf, torch.Tensor)]


def distance(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.double() - expected.double()).norm() / expected.double().norm())


def assert_same(found: Any, expected: Any) -> None:
    """To the rounding of f32, and in the same layout."""
    torch.testing.assert_close(tensors_in(found), tensors_in(expected), rtol=1e-4, atol=2e-5, equal_nan=True)
    for ours, theirs in zip(tensors_in(found), tensors_in(expected), strict=True):
        axes = [axis for axis, size in enumerate(theirs.shape) if size > 1 and theirs.numel()]
        assert [ours.stride(axis) for axis in axes] == [theirs.stride(axis) for axis in axes]


def operators_run(model: Callable[..., Any], *args: Any) -> set[str]:
    return {step.operator for step in plugdnn.explain(model, *args).steps}


def traces() -> int:
    """How many graphs Dynamo has made in this process."""
    return counters["stats"]["unique_graphs"]
