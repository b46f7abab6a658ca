"""Weights that a program has packed, and how it learns that they are no longer the same."""

import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _native

_version_of = operator.attrgetter("_version")


def picker(places: Sequence[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    return operator.itemgetter(*places) if len(places) > 1 else lambda items: [items[at] for at in places]


class Snapshot:
    """Of some tensors' version counters. It keeps none of the tensors alive, and calls `on_end` when one dies."""

    def __init__(self, tensors: Sequence[torch.Tensor], on_end: Callable[[Any], object]) -> None:
        self._counted = picker([at for at, tensor in enumerate(tensors) if not tensor.is_inference()])
        self._changes = sum(map(_version_of, self._counted(tensors)))
        self._watches = [weakref.ref(tensor, on_end) for tensor in tensors]

    def is_current(self, tensors: Sequence[torch.Tensor]) -> bool:
        return sum(map(_version_of, self._counted(tensors))) == self._changes


class _Stores:
    """Gives all graphs one store of packed weights, and a new one once a weight in it has been changed."""

    def __init__(self) -> None:
        self._store = _native.Store()
        self._versions = WeakIdKeyDictionary()

    def store_for(self, tensors: Sequence[torch.Tensor]) -> _native.Store:
        versions = {tensor: tensor._version for tensor in tensors if not tensor.is_inference()}
        if any(self._versions.get(tensor, version) != version for tensor, version in versions.items()):
            self._store = _native.Store()
        self._versions.update(versions)
        return self._store


store_for = _Stores().store_for
