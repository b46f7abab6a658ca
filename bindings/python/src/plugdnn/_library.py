"""Plugins, their answers to a problem, and the selection among them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from . import _native

Engine = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class Plugin:
    name: str
    version: str
    description: str
    manifest: str = field(repr=False)
    engine: Engine
    priority: int
    opt_in: bool
    failure: str | None
    """Why it did not load."""
    implementations: tuple[tuple[str, str], ...] = field(repr=False)
    """The primitive and the name of each."""
    devices: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """One implementation's answer to a problem."""

    implementation: str
    refusal: str | None
    seconds: float
    """Its estimate, or 0 if it gave none."""

    @property
    def accepts(self) -> bool:
        return self.refusal is None


def plugins() -> list[Plugin]:
    """Every installed plugin, in the default order."""
    return [Plugin(**fields) for fields in _native.plugins()]


def explain_problem(problem: str, *, backends: str = "", engine: Engine = "cpu") -> list[Verdict]:
    """Every candidate's answer to a trace line or a problem in short form, in rank order."""
    if engine not in ("cpu", "gpu"):
        raise ValueError(f"engine must be 'cpu' or 'gpu', not {engine!r}")
    return [Verdict(*fields) for fields in _native.explain(problem, backends, engine == "gpu")]


@contextmanager
def backends(selection: str) -> Iterator[None]:
    """Selects back ends for the whole process while the block runs, in the grammar of PLUGDNN_BACKENDS."""
    before = _native.get_backends()
    _native.set_backends(selection)
    try:
        yield
    finally:
        _native.set_backends(before)
