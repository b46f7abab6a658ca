"""The options of the back end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _native

_CHOICES: dict[str, tuple[Any, ...] | None] = {
    "freeze": (False, True),
    "weights": (None, "int8", "int4"),
    "backends": None,
    "engine": ("cpu", "gpu"),
}


@dataclass(frozen=True)
class Options:
    freeze: bool = False
    weight_bits: int = 0  # 0 keeps the weights as they are.
    backends: str = ""
    on_gpu: bool = False

    @staticmethod
    def read(given: Mapping[str, Any] | None) -> "Options":
        given = given or {}
        for name, value in given.items():
            if name not in _CHOICES:
                raise ValueError(f"plugdnn has no option {name!r}. Its options are {', '.join(_CHOICES)}.")
            if (choices := _CHOICES[name]) and value not in choices:
                raise ValueError(f"the option {name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        backends = given.get("backends") or ""
        if not isinstance(backends, str):
            raise ValueError(f"the option backends must be a string such as 'blas,*', not {backends!r}")
        _native.explain("matmul 1x1:1x1", backends, False)  # Raises if the selection names no plugin.
        bits = int((given.get("weights") or "int0").removeprefix("int"))
        if bits and not given.get("freeze", True):
            raise ValueError("quantized weights are frozen, so the option weights cannot go with freeze=False")
        if on_gpu := given.get("engine") == "gpu":
            _native.open_gpu()
        return Options(bool(given.get("freeze", on_gpu) or bits), bits, backends, on_gpu)
