"""Weights that a program has packed, and how it learns that they are no longer the same."""

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _native

_version_of = operator.attrgetter("_version")
# It changes with no new version when a module is converted or moved to shared memory.
_address_of = torch.Tensor.const_data_ptr


def picker(places: Sequence[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    return operator.itemgetter(*places) if len(places) > 1 else lambda items: [items[at] for at in places]


class Snapshot:
    """Of some tensors' addresses and versions. It keeps none of them alive, and calls `on_end` when one dies."""

    def __init__(self, tensors: Sequence[torch.Tensor], on_end: Callable[[Any], object]) -> None:
        self._counted = picker([at for at, tensor in enumerate(tensors) if not tensor.is_inference()])
        self._state = self._state_of(tensors)
        self._watches = [weakref.ref(tensor, on_end) for tensor in tensors]

    def _state_of(self, tensors: Sequence[torch.Tensor]) -> tuple[int, list[int]]:
        return sum(map(_version_of, self._counted(tensors))), list(map(_address_of, tensors))

    def is_current(self, tensors: Sequence[torch.Tensor]) -> bool:
        return self._state_of(tensors) == self._state


class _Stores:
    """Gives all graphs one store of packed weights, and a new one once a weight in it has changed or moved.

    A store knows weights by their addresses, and another model's may come to lie where one has left.
    """

    def __init__(self) -> None:
        self._store = _native.Store()
        self._states = WeakIdKeyDictionary()

    @staticmethod
    def _state_of(tensor: torch.Tensor) -> tuple[int, int]:
        return 0 if tensor.is_inference() else tensor._version, _address_of(tensor)

    def store_for(self, tensors: Sequence[torch.Tensor]) -> _native.Store:
        if any(self._state_of(tensor) != state for tensor, state in list(self._states.items())):
            self._store = _native.Store()
            self._states.clear()
        self._states.update({tensor: self._state_of(tensor) for tensor in tensors})
        return self._store


store_for = _Stores().store_for
