"""Sizes that are only known at each call, as expressions over the sizes of the inputs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._sympy.printers import PythonPrinter

Size: TypeAlias = int | sympy.Expr
Symbolic = (torch.SymInt, torch.SymFloat, torch.SymBool)


def _slice_start(start: int, size: int) -> int:
    return max(start + size, 0) if start < 0 else start


@lru_cache(maxsize=16)
def _capacity(length: int) -> int:
    granule = max(128, 1 << max(length.bit_length() - 3, 0))
    return (length // granule + 1) * granule


# The names that the source of an expression may use.
NAMES = {"math": math, "torch": torch, "slice_start": _slice_start, "capacity": _capacity}


def _applied(name: str, *sizes: Size) -> Size:
    known = all(isinstance(size, int) for size in sizes)
    return NAMES[name](*sizes) if known else sympy.Function(name)(*sizes)  # type: ignore[operator]


def slice_start(start: Size, size: Size) -> Size:
    """Counts a negative start from the end, as Python does."""
    return start if isinstance(start, int) and start >= 0 else _applied("slice_start", start, size)


def capacity(length: Size) -> Size:
    """Room for more than `length` rows. It grows in steps of up to a quarter, so a row is seldom copied."""
    return _applied("capacity", length)


def expression(number: Any) -> Any:
    """Of one of PyTorch's symbolic numbers. Any other argument is returned as it is."""
    if not isinstance(number, Symbolic):
        return number
    formula = number.node.expr
    return formula if formula.free_symbols else number.node.pytype(formula)


def is_known(argument: Any) -> bool:
    return not isinstance(argument, sympy.Basic)


def symbols_in(arguments: Iterable[Any]) -> set[sympy.Symbol]:
    return {symbol for each in arguments if not is_known(each) for symbol in each.free_symbols}


@lru_cache(maxsize=1024)
def source(formula: sympy.Basic) -> str:
    return str(PythonPrinter().doprint(formula))


def evaluate(formula: sympy.Basic, symbols: Mapping[str, Any]) -> Any:
    return eval(source(formula), dict(NAMES), symbols)


def row_major(shape: Sequence[Size]) -> tuple[Size, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
