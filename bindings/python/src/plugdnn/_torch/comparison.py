"""A whole model on several back ends, with eager PyTorch as the control."""

import copy
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import _library
from .explanation import Model, compiled, observe, table
from .exported import Program
from .observer import Step

EAGER = "eager PyTorch"
# The distance from eager PyTorch's result that passes, over that result's length.
_TOLERANCES = {torch.bfloat16: 5e-2, torch.float16: 1e-2}
_QUANTIZED_TOLERANCES = {8: 5e-2, 4: 0.4}
_FULL_TOLERANCE = 1e-4
_FEWEST_ROUNDS = 3


@dataclass
class Result:
    """Of one selection of back ends, or of eager PyTorch."""

    name: str
    error: float = 0
    is_right: bool = True
    failure: str = ""
    """Why a part of the model ran in PyTorch and not on these back ends."""
    samples: list[float] = field(default_factory=list, repr=False)
    profiles: list[dict[str, float]] = field(default_factory=list, repr=False)
    implementations: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set), repr=False)

    def add_profile(self, steps: Sequence[Step]) -> None:
        self.profiles.append(defaultdict(float))
        for step in steps:
            self.profiles[-1][step.layer] += step.seconds
            self.implementations[step.layer].add(step.implementation)

    @cached_property
    def layers(self) -> dict[str, float]:
        """The median of each layer's seconds."""
        return {layer: statistics.median(each[layer] for each in self.profiles) for layer in self.profiles[0]}

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    @property
    def verdict(self) -> str:
        return "WRONG" if not self.is_right else f"ran in PyTorch: {self.failure}" if self.failure else "right"


@dataclass(repr=False)
class Comparison:
    results: list[Result]  # Eager PyTorch's is first.

    @property
    def is_right(self) -> bool:
        return all(result.is_right for result in self.results)

    def layers(self) -> list[str]:
        """By the time that eager PyTorch spends in them."""
        names = {layer for result in self.results for layer in result.layers}
        return sorted(names, key=lambda layer: ([-result.layers.get(layer, 0) for result in self.results], layer))

    def summary(self) -> list[tuple[str, ...]]:
        rows = [("back ends", "median ms", "mean ms", "speed-up", "error", "result")]
        for result in self.results:
            times = (f"{seconds * 1e3:.3f}" for seconds in (result.seconds, statistics.mean(result.samples)))
            speed_up = f"{self.results[0].seconds / result.seconds:.2f}x"
            rows.append((result.name, *times, speed_up, f"{result.error:.1e}", result.verdict))  # type: ignore[arg-type]
        return rows  # type: ignore[return-value]

    def __repr__(self) -> str:
        rows = [
            [layer or "(the model)", *(f"{each.layers.get(layer, 0) * 1e3:.3f}" for each in self.results)]
            for layer in self.layers()
        ]
        heading = ["ms in the slowest layers", *(result.name for result in self.results)]
        return table(self.summary(), range(1, 5)) + "\n\n" + table([heading, *rows[:15]], range(1, len(heading)))


def _tensors(output: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(output) if isinstance(leaf, torch.Tensor)]


def _distance(found: torch.Tensor, expected: torch.Tensor) -> float:
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return math.inf
    found, expected = found.double(), expected.double()
    finite = expected.isfinite()
    if not torch.allclose(found[~finite], expected[~finite], equal_nan=True):
        return math.inf
    return float(((found - expected)[finite].norm() / expected[finite].norm().clamp(1e-300)).nan_to_num(math.inf))


def _error(found: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    return max(map(_distance, found, expected), default=0) if len(found) == len(expected) else math.inf


def _called_with(runner: Callable[..., Any], inputs: Any) -> Callable[[], Any]:
    fresh = copy.deepcopy(inputs)  # A model may change its inputs, as a decoder does its cache.
    if isinstance(fresh, Mapping):
        return partial(runner, **fresh)
    return partial(runner, *(fresh if isinstance(fresh, (tuple, list)) else [fresh]))


def _is_as_exact(model: Any, inputs: Any, found: list[torch.Tensor], expected: list[torch.Tensor]) -> bool:
    """Whether a result is at most twice as far from the model's in f32 as eager PyTorch's is.

    A deep network can magnify rounding to 16 bits beyond any fixed tolerance, in eager mode too.
    """
    if not isinstance(model, torch.nn.Module):
        return False
    wide = tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype in _TOLERANCES else x, inputs)
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False), torch.compiler.set_stance("force_eager"):
            exact = _tensors(_called_with(copy.deepcopy(model).float(), wide)())
    except RuntimeError:  # The model insists on its type.
        return False
    ours, eagers = (
        _error([x.to(y.dtype) for x, y in zip(each, exact, strict=True)], exact) for each in (found, expected)
    )
    return ours <= 2 * eagers < math.inf


@contextmanager
def _timing_layers(model: Any) -> Iterator[dict[str, float]]:
    """Adds up the time in each module, without that in its children."""
    seconds: dict[str, float] = defaultdict(float)
    inside: list[str] = []
    last = time.perf_counter()

    def cross(entered: str | None, *_: Any) -> None:
        nonlocal last
        if inside:
            seconds[inside[-1]] += time.perf_counter() - last
        inside.pop() if entered is None else inside.append(entered)
        last = time.perf_counter()

    with ExitStack() as hooks:
        for name, module in model.named_modules() if isinstance(model, torch.nn.Module) else ():
            hooks.enter_context(module.register_forward_pre_hook(partial(cross, name)))
            hooks.enter_context(module.register_forward_hook(partial(cross, None)))
        yield seconds


def compare(
    model: Model, inputs: Any, backends: Sequence[str], options: Mapping[str, Any] | None, seconds: float
) -> Comparison:
    function = compiled(model, options)
    eager = function.module if isinstance(function, Program) else getattr(model, "_orig_mod", model)

    @contextmanager
    def call_for(result: Result) -> Iterator[Callable[[], Any]]:
        with (
            torch.no_grad(),
            torch.compiler.set_stance("force_eager") if result is control else _library.backends(result.name),
        ):
            yield _called_with(eager if result is control else function, inputs)

    control, *others = results = [Result(name) for name in (EAGER, *backends)]
    with call_for(control) as call:
        expected = _tensors(call())
    dtypes = [each.dtype for each in expected] + [torch.get_autocast_dtype("cpu")] * torch.is_autocast_enabled("cpu")
    rounded = [_TOLERANCES[dtype] for dtype in dtypes if dtype in _TOLERANCES]
    for _ in range(_FEWEST_ROUNDS):
        with call_for(control) as call, _timing_layers(eager) as layers:
            call()
        control.profiles.append(layers)
    for result in others:
        with call_for(result) as call:
            found = _tensors(call())
        for _ in range(_FEWEST_ROUNDS):
            with call_for(result) as call:
                seen = observe(call)
            result.add_profile(seen.steps)
        if any(each.backends for each in seen.options):
            raise ValueError("the option backends would keep the model on the same back ends in every run")
        quantized = [_QUANTIZED_TOLERANCES.get(each.weight_bits, 0) for each in seen.options]
        result.error = _error(found, expected)
        result.is_right = result.error <= max([_FULL_TOLERANCE, *rounded, *quantized]) or (
            bool(rounded) and result.error < math.inf and _is_as_exact(eager, inputs, found, expected)
        )
        result.failure = seen.failure if seen.steps or seen.failure else "plugdnn ran no step"

    end = time.perf_counter() + seconds * len(results)
    while len(control.samples) < _FEWEST_ROUNDS or time.perf_counter() < end:
        for result in results:  # In turns, so that a change in the machine's speed reaches all alike.
            with call_for(result) as call:
                start = time.perf_counter()
                call()
                result.samples.append(time.perf_counter() - start)
    return Comparison(results)
