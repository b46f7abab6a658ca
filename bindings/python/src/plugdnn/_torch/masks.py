"""Sees through the way in which transformers builds a padding mask: by indexing with positions, and conjunctions.

Those steps would run in PyTorch in every call, and give each query a row of its own for attention to scan.
"""

from .decompositions import filled
from .ir import Step, Value, aten
from .sizes import Size


def _positions(value: Value | None) -> Size | None:
    """How many there are, if the value counts up from zero along one axis."""
    while value and (step := value.step):
        if step.op is aten.arange.default and not value.dtype.is_floating_point:
            return value.shape[0]
        adds_zero = step.op is aten.add.Tensor and type(step.args[1]) is int and step.args[1] == 0
        value = step.args[0] if adds_zero or step.op is aten.unsqueeze.default else None
    return None


def takes_all_in_order(step: Step) -> bool:
    """Whether the step indexes a tensor only to give it axes of size one."""
    if step.op is not aten.index.Tensor:
        return False
    x, indices = step.args
    if tuple(map(_positions, indices)) != x.shape or any(index.rank != step.result.rank for index in indices):
        return False
    axes = [axis for index in indices for axis, size in enumerate(index.shape) if size != 1]
    return axes == sorted(set(axes)) and x.is_contiguous and step.result.is_contiguous


def _is_all_true(value: Value) -> bool:
    step = value.step
    if step and step.op is aten.bitwise_and.Tensor:
        return all(map(_is_all_true, step.inputs))
    if step and step.op is aten.ge.Scalar:
        return step.args[1] == 0 and _positions(step.args[0]) is not None
    return bool(step and step.op is filled and step.args[2] == 1)


def smallest_form(mask: Value) -> Value:
    """A mask that broadcasts to this one, and has the same keys."""
    while step := mask.step:
        if step.op is aten.bitwise_and.Tensor:
            sources = [value for value in step.inputs if not _is_all_true(value)]
        else:
            sources = step.inputs if step.op is aten.expand.default else []
        if [(each.dtype, each.rank, each.shape[-1:]) for each in sources] != [(mask.dtype, mask.rank, mask.shape[-1:])]:
            break
        mask = sources[0]
    return mask
