"""What converters write plugdnn's graph ops with."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
import torch

from .. import _native
from . import sizes
from .ir import FLOATS, Step, Value, mapped
from .sizes import Size

TYPES = {
    torch.float32: "f32",
    torch.bfloat16: "bf16",
    torch.float16: "f16",
    torch.int32: "s32",
    torch.int64: "s64",
    torch.bool: "boolean",
}


class DeclinedError(Exception):
    """A step stays in PyTorch. The message says why."""


def require(condition: object, refusal: str) -> None:
    if not condition:
        raise DeclinedError(refusal)


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class Port(NamedTuple):
    """A tensor of the plugdnn graph."""

    id: int
    type: str


Operand = Port | Value


class Builder:
    step: Step  # The one being converted.

    def __init__(self, port_of: Callable[[Value], Port], used: Callable[[Value], bool]) -> None:
        self.ops: list[tuple[str, str, list[Port], list[Port], dict[str, Any]]] = []
        self.sources: list[Step] = []  # Of each op.
        self.parameters: dict[sympy.Basic, int] = {}
        self._port_of = port_of
        self._used = used
        self._port_count = 0

    def new_port(self, dtype: torch.dtype) -> Port:
        self._port_count += 1
        return Port(self._port_count, TYPES[dtype])

    def read(self, operand: Operand, *dtypes: torch.dtype) -> Port:
        """A value must be of one of these types, or without any, of a float type."""
        if isinstance(operand, Port):
            return operand
        require(operand.dtype in (dtypes or FLOATS), f"it reads {type_name(operand.dtype)}")
        return self._port_of(operand)

    def wants(self, *results: int) -> bool:
        """Whether anything reads one of these results of the step."""
        return any((value := self.step.results[index]) and self._used(value) for index in results)

    def many(
        self, kind: str, inputs: Sequence[Operand], dtypes: Sequence[torch.dtype], **attributes: Any
    ) -> list[Port]:
        outputs = [self.new_port(dtype) for dtype in dtypes]
        ports = [self.read(operand) for operand in inputs]
        self.ops.append((kind, self.step.layer or self.step.name, ports, outputs, mapped(self._number, attributes)))
        self.sources.append(self.step)
        return outputs

    def op(self, kind: str, *inputs: Operand | None, dtype: torch.dtype | None = None, **attributes: Any) -> Port:
        """An op with one result, which by default has the type of the step's. Absent inputs are left out."""
        present = [operand for operand in inputs if operand is not None]
        return self.many(kind, present, [dtype or self.step.result.dtype], **attributes)[0]

    def eltwise(
        self, algorithm: str, x: Operand, alpha: Any = 0, beta: Any = 0, dtype: torch.dtype | None = None
    ) -> Port:
        return self.op("Eltwise", x, dtype=dtype, algorithm=f"eltwise_{algorithm}", alpha=real(alpha), beta=real(beta))

    def scaled(self, x: Operand, factor: Any) -> Operand:
        return x if factor == 1 else self.eltwise("linear", x, factor)

    def constant(self, number: Any, shape: Sequence[Size] = (1,), dtype: torch.dtype | None = None) -> Port:
        return self.op("Constant", dtype=dtype, shape=list(shape), reals=[real(number)])

    def view(self, kind: str, x: Operand, **attributes: Any) -> Port:
        port = self.read(x)
        return self.op(kind, port, dtype=_DTYPES[port.type], **attributes)

    def reshape(self, x: Operand, shape: Sequence[Size]) -> Port:
        if isinstance(x, Value) and x.shape == tuple(shape):
            return self.read(x)
        return self.view("StaticReshape", x, shape=list(shape), special_zero=False)

    def transpose(self, x: Operand, order: Sequence[int]) -> Port:
        return self.view("StaticTranspose", x, order=list(order))

    def slice(self, x: Operand, axis: int, start: Size, count: Size, step: Size = 1) -> Port:
        return self.view("Slice", x, axis=axis, integers=[start, count, step])

    def broadcast(self, x: Operand, shape: Sequence[Size]) -> Port:
        if isinstance(x, Value) and x.shape == tuple(shape):
            return self.read(x)
        return self.view("Broadcast", x, shape=list(shape))

    def cast(self, x: Operand, dtype: torch.dtype | None = None) -> Port:
        port, dtype = self.read(x), dtype or self.step.result.dtype
        return port if port.type == TYPES[dtype] else self.op("TypeCast", port, dtype=dtype)

    def _number(self, number: Any) -> Any:
        if sizes.is_known(number):
            return number
        if not number.free_symbols:
            return int(number)
        return _native.FIRST_PARAMETER + self.parameters.setdefault(number, len(self.parameters))


_DTYPES = {name: dtype for dtype, name in TYPES.items()}


def real(number: Any) -> float:
    require(isinstance(number, (int, float)), "a number is not known in advance")
    require(not torch.finfo(torch.float32).max < abs(number) < float("inf"), "a number is too large for float32")
    return float(number)
