"""A graph as a list of ATen calls in program order."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import sympy
import torch
from torch._ops import OpOverload

from . import sizes
from .sizes import Size

aten = torch.ops.aten
Op = Callable[..., Any]
FLOATS = (torch.float32, torch.bfloat16, torch.float16)


class Layout(NamedTuple):
    dtype: torch.dtype
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    on_cpu: bool = True

    @staticmethod
    def of(tensor: torch.Tensor) -> "Layout":
        shape, strides = (tuple(map(sizes.expression, each)) for each in (tensor.shape, tensor.stride()))
        return Layout(tensor.dtype, shape, strides, tensor.device.type == "cpu")

    @staticmethod
    def dense(dtype: torch.dtype, *shape: Size) -> "Layout":
        return Layout(dtype, shape, sizes.row_major(shape))


class Value:
    """A tensor, laid out as eager PyTorch would have it. An input or a literal has no step."""

    __slots__ = ("layout", "step")

    def __init__(self, layout: Layout, step: "Step | None" = None) -> None:
        self.layout = layout
        self.step = step

    @property
    def dtype(self) -> torch.dtype:
        return self.layout.dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        return self.layout.shape

    @property
    def rank(self) -> int:
        return len(self.layout.shape)

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.layout.strides, sizes.row_major(self.shape), strict=True)
        return all(size == 1 or stride == wanted for size, stride, wanted in axes)

    @property
    def root(self) -> "Value":
        """The value whose memory this one is a view of, or itself."""
        value = self
        while value.step and is_view(value.step.op):
            value = value.step.args[0]
        return value


def leaves(nested: Any) -> Iterator[Any]:
    if isinstance(nested, dict):
        nested = tuple(nested.values())
    if isinstance(nested, (list, tuple)):
        for each in nested:
            yield from leaves(each)
    else:
        yield nested


def mapped(function: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, list):
        return [mapped(function, each) for each in nested]
    if isinstance(nested, tuple):
        return tuple(mapped(function, each) for each in nested)
    if isinstance(nested, dict):
        return {name: mapped(function, each) for name, each in nested.items()}
    if isinstance(nested, slice):
        return slice(*mapped(function, (nested.start, nested.stop, nested.step)))
    return function(nested)


def values_in(nested: Any) -> list[Value]:
    return [leaf for leaf in leaves(nested) if isinstance(leaf, Value)]


def substituted(nested: Any, values: Mapping[Value, Any]) -> Any:
    return mapped(lambda leaf: values.get(leaf, leaf) if isinstance(leaf, Value) else leaf, nested)


@cache
def is_view(op: Op) -> bool:
    return isinstance(op, OpOverload) and (op.is_view or op is aten._unsafe_view.default)


@cache
def _written_arguments(op: Op) -> list[tuple[int, str]]:
    arguments = op._schema.arguments if isinstance(op, OpOverload) else []
    return [(index, each.name) for index, each in enumerate(arguments) if each.is_write]


@cache
def _has_effects(op: Op) -> bool:
    return isinstance(op, OpOverload) and (
        torch.Tag.nondeterministic_seeded in op.tags or op.namespace not in ("aten", "prims") or not op._schema.returns
    )


class Step:
    """One call of an ATen operator, or of a function of ours that stands for several."""

    def __init__(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any], layer: str = "") -> None:
        self.layer = layer
        # The new tensors that it returns. None stands for a result that is no tensor, or is an argument.
        self.results: tuple[Value | None, ...] = ()
        self.returns_many = False
        self.become(op, *args, **kwargs)

    def become(self, op: Op, /, *args: Any, **kwargs: Any) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs
        self.inputs = values_in((args, kwargs))

    def substitute(self, values: Mapping[Value, Value]) -> None:
        if any(value in values for value in self.inputs):
            self.become(self.op, *substituted(self.args, values), **substituted(self.kwargs, values))

    def give(self, layout: Layout) -> Value:
        """Sets its only result."""
        result = Value(layout, self)
        self.results = (result,)
        return result

    @property
    def result(self) -> Value:
        return values_in(self.results)[0]

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket if isinstance(self.op, OpOverload) else self.op.__name__)

    @property
    def writes(self) -> list[Value]:
        written = _written_arguments(self.op)
        if not written:
            return []
        return values_in([self.args[at] if at < len(self.args) else self.kwargs.get(name) for at, name in written])

    @property
    def has_effects(self) -> bool:
        """Draws random numbers, may raise or is unknown to us, so it keeps its place among its like."""
        return _has_effects(self.op)

    @property
    def symbols(self) -> set[sympy.Symbol]:
        return sizes.symbols_in(leaves((self.args, self.kwargs)))

    def run(self, tensors: dict[Value, torch.Tensor], symbols: Mapping[str, Any]) -> None:
        """Runs it in PyTorch, and adds its results to `tensors`."""

        def concrete(leaf: Any) -> Any:
            if isinstance(leaf, Value):
                return tensors[leaf]
            return leaf if sizes.is_known(leaf) else sizes.evaluate(leaf, symbols)

        returned = self.op(*mapped(concrete, self.args), **mapped(concrete, self.kwargs))
        for value, tensor in zip(self.results, returned if self.returns_many else [returned], strict=False):
            if value:
                tensors[value] = tensor


@dataclass
class Graph:
    # The place of each input tensor among the arguments of a call.
    inputs: dict[Value, int] = field(default_factory=dict)
    # Python source that reads each symbol from those arguments, which it knows as `args`.
    symbols: dict[sympy.Symbol, str] = field(default_factory=dict)
    literals: dict[Value, torch.Tensor] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    outputs: Any = ()
    # Inputs that are written in place. None may share memory with another input.
    mutated: list[Value] = field(default_factory=list)
    # Steps that must run even if nothing reads their results.
    kept: set[Step] = field(default_factory=set)

    def written_roots(self) -> set[Value]:
        return {value.root for step in self.steps for value in step.writes}

    def users(self) -> dict[Value, list[Step]]:
        users: dict[Value, list[Step]] = {}
        for step in self.steps:
            for value in step.inputs:
                users.setdefault(value, []).append(step)
        return users

    def used(self) -> set[Value]:
        return {value for step in self.steps for value in step.inputs}.union(values_in(self.outputs))

    def prune(self) -> None:
        roots = [step for step in self.steps if step.writes or step.has_effects or step in self.kept]
        live = ancestors(roots + [value.step for value in values_in(self.outputs) if value.step])
        self.steps = [step for step in self.steps if step in live]


def ancestors(steps: Iterable[Step], through: Callable[[Step], bool] = lambda _: True) -> set[Step]:
    """These steps, and all that they are computed from by way of steps that `through` accepts."""
    found = set(steps)
    waiting = list(found)
    while waiting:
        for value in waiting.pop().inputs:
            if value.step and value.step not in found and through(value.step):
                found.add(value.step)
                waiting.append(value.step)
    return found
