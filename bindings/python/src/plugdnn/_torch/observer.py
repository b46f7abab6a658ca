"""How a running model tells `explain` and `compare` what it does."""

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field

from . import ir
from .options import Options


@dataclass(frozen=True)
class Step:
    """One problem that plugdnn ran. Later operators may be fused into it."""

    partition: int
    layer: str
    operator: str
    implementation: str
    problem: str
    seconds: float


@dataclass(frozen=True)
class Leftover:
    """An operator that stayed in PyTorch."""

    layer: str
    operator: str
    reason: str


@dataclass
class Observer:
    steps: list[Step] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    partitions: dict[object, int] = field(default_factory=dict)
    options: set[Options] = field(default_factory=set)
    failure: str = ""  # Why a partition was run in PyTorch.

    def ran(self, partition: object, sources: Sequence[ir.Step], rows: Iterable[tuple[int, str, str, float]]) -> None:
        number = self.partitions.setdefault(partition, len(self.partitions))
        self.steps += [Step(number, sources[op].layer, sources[op].name, *row) for op, *row in rows]  # type: ignore[arg-type]

    def stayed(self, steps: Iterable[ir.Step], reason: str) -> None:
        self.leftovers += [Leftover(step.layer, step.name, reason) for step in steps]


current: ContextVar[Observer | None] = ContextVar("observer", default=None)
