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
