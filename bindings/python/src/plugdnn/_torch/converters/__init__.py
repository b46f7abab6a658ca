"""How each operator becomes ops of plugdnn's graph."""

from collections.abc import Callable
from functools import cache

from torch._ops import OpOverload

from ..builder import Builder, DeclinedError, Port, require, type_name
from ..ir import FLOATS, Op, Step, Value, aten, values_in
from . import elementwise, movement, norms, products, windows
from .registry import CONVERTERS

__all__ = [
    "CONVERTERS",
    "convert",
    "elementwise",
    "movement",
    "norms",
    "out_of_place",
    "products",
    "refusal",
    "windows",
]

HIGHEST_RANK = 12


@cache
def out_of_place(op: Op) -> Op | None:
    """The translated operator that this one is the in-place form of, or is itself."""
    if not isinstance(op, OpOverload) or op.namespace != "aten":
        return None
    packet = getattr(aten, op.overloadpacket.__name__.removesuffix("_"), None)
    twin = getattr(packet, op._overloadname, None)
    return twin if twin in CONVERTERS else None


def convert(builder: Builder, step: Step) -> dict[Value, Port]:
    """The port of each result that plugdnn gives."""
    builder.step = step
    converted = CONVERTERS[step.op](builder, *step.args, **step.kwargs)
    operands = converted if isinstance(converted, list) else [converted]
    pairs = zip(step.results, operands, strict=False)
    return {value: builder.read(operand) for value, operand in pairs if value and operand}


def refusal(step: Step, used: Callable[[Value], bool]) -> str | None:
    """Why a step must stay in PyTorch."""
    if step.op not in CONVERTERS:
        return "it writes to memory that another tensor shares" if step.writes else "plugdnn has no such operator"
    builder: Builder = Builder(lambda value: builder.new_port(value.dtype), used)
    try:
        require(step.result.dtype in FLOATS, f"its result is {type_name(step.result.dtype)}")
        require(0 not in step.result.shape, "its result is empty")
        for value in [*step.inputs, step.result]:
            require(value.layout.on_cpu, "a tensor is not on the CPU")
            require(value.rank <= HIGHEST_RANK, "a tensor has too many dimensions")
            require(0 not in value.shape or step.op in movement.SKIPS_EMPTY, "it reads an empty tensor")
        given = convert(builder, step)
        require(
            all(value in given or not used(value) for value in values_in(step.results)),
            "its indices or statistics are read",
        )
    except DeclinedError as error:
        return str(error)
    return None
