from collections.abc import Sequence
from typing import Any

class Error(RuntimeError):
    """The library refused a call. The message says why."""

def version() -> str: ...
def plugins() -> list[dict[str, Any]]:
    """The fields of a `Plugin`, for each one."""

def explain(problem: str, backends: str, on_gpu: bool) -> list[tuple[str, str | None, float]]:
    """The fields of a `Verdict`, for each candidate."""

def get_backends() -> str: ...
def set_backends(backends: str) -> None: ...
def open_gpu() -> None:
    """Raises if there is no gpu engine."""

FIRST_PARAMETER: int
"""In an integer attribute, this plus a parameter's number stands for that parameter."""

class Store:
    """Packed weights, which partitions share."""

class Mirror:
    """The device's copy of the tensor whose `_plugdnn_mirror` it is. Bytes that count must never change."""

    def grow(self, begin: int, end: int) -> None:
        """The bytes before `begin` count, and the next write fills those up to `end`."""

class Partition:
    """A graph that is compiled for each set of sizes. A port is an id and the name of a type."""

    def __init__(
        self,
        ops: list[Any],
        inputs: list[Any],
        outputs: list[Any],
        constants: tuple[Any, ...],
        exchange_table: object,
        store: Store,
        backends: str,
        weight_bits: int,
        on_gpu: bool,
    ) -> None:
        """An op is its kind, name, input ports, output ports and attributes. `constants` fill the first inputs."""

    def run(self, parameters: Sequence[int], inputs: Sequence[Any], outputs: Sequence[Any]) -> None: ...
    def profile(
        self, parameters: Sequence[int], inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> list[tuple[int, str, str, float]]:
        """Runs it too. For each step: the number of its op, its implementation, its problem and its seconds."""
