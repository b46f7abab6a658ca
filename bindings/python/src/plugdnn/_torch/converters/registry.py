"""The table of converters.

A converter takes the builder and the operator's arguments, and returns the port of its result, or a list with
one for each result. It raises DeclinedError for a case that it does not cover.
"""

from collections.abc import Callable
from typing import TypeVar

from ..ir import Op

CONVERTERS: dict[Op, Op] = {}
Converter = TypeVar("Converter", bound=Op)


def converts(*ops: Op) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(ops, converter))
        return converter

    return register
