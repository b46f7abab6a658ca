"""A translated graph, as the function that PyTorch calls."""

import operator
import threading
import weakref
from collections.abc import Callable, Collection, Sequence
from itertools import compress
from typing import Any

import torch
from torch import fx
from torch.utils.weak import WeakIdKeyDictionary

from .. import _native
from . import observer
from .caches import give_caches_room
from .mutations import remove_writes
from .options import Options
from .patterns import find_patterns
from .program import Program, generate
from .recorder import Recorder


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


_stores = _Stores()
_generating = threading.RLock()
_version_of = operator.attrgetter("_version")


def in_pytorch(module: Callable[..., Any], reason: str) -> Callable[..., Any]:
    """Runs a whole graph as it is."""

    def run(*args: Any) -> Any:
        if watching := observer.current.get():
            watching.leftovers.append(observer.Leftover("", "the whole graph", reason))
        return module(*args)

    return run


class CompiledGraph:
    """Dynamo calls one graph for every instance of a module, so each set of frozen tensors has its own program."""

    def __init__(
        self,
        module: fx.GraphModule,
        options: Options,
        weights: Collection[int] = (),
        grows_caches: bool = True,
    ) -> None:
        """`weights` are the places of parameters and buffers among the arguments."""
        recorder = Recorder(module)
        graph = self.graph = recorder.record()
        remove_writes(graph)
        graph.prune()
        find_patterns(graph)
        if grows_caches:
            give_caches_room(graph)

        self._options = options
        self._attributes = tuple(recorder.attributes)
        held = range(recorder.argument_count, recorder.argument_count + len(self._attributes))
        places = {*weights, *held} if options.freeze else set()
        self._frozen = {value: at for value, at in graph.inputs.items() if at in places and value not in graph.mutated}
        self._programs: dict[tuple[int, ...], tuple[Program, Callable[[list[torch.Tensor]], bool]]] = {}
        self.mutated = [graph.inputs[value] for value in graph.mutated]
        self._others = [
            at for value, at in graph.inputs.items() if at not in self.mutated and value not in self._frozen
        ]
        self._unchanged = in_pytorch(module, "it writes to an input that shares memory with another")

    def __call__(self, *given: Any) -> Any:
        args = given + self._attributes
        if self.mutated and self._inputs_overlap(args):
            return self._unchanged(*given)
        frozen = [args[at] for at in self._frozen.values()]
        program, is_current = self._programs.get(tuple(map(id, frozen)), (None, None))
        # The steps already have autocast's casts, and no result needs a gradient.
        with torch._C._DisableAutocast():
            grad_enabled = torch.is_grad_enabled()
            torch._C._set_grad_enabled(False)
            try:
                if program is None or is_current is None or not is_current(frozen):
                    program = self._generate(frozen)
                return program(args)
            finally:
                torch._C._set_grad_enabled(grad_enabled)

    def _inputs_overlap(self, args: Sequence[Any]) -> bool:
        mutated = {args[at].untyped_storage()._cdata for at in self.mutated}
        others = (args[at].untyped_storage()._cdata for at in self._others)
        return len(mutated) < len(self.mutated) or not mutated.isdisjoint(others)

    def _generate(self, frozen: list[torch.Tensor]) -> Program:
        key = tuple(map(id, frozen))
        counted = [not tensor.is_inference() for tensor in frozen]
        versions = list(map(_version_of, compress(frozen, counted)))
        with _generating:
            # The program holds only aliases, and ends with the first of the tensors, so a model can be freed.
            programs = self._programs
            watches = [weakref.ref(tensor, lambda _: programs.pop(key, None)) for tensor in frozen]
            constants = {value: tensor.detach() for value, tensor in zip(self._frozen, frozen, strict=True)}
            program = generate(self.graph, constants, self._options, _stores.store_for(frozen))

            def is_current(tensors: list[torch.Tensor], _: Any = watches) -> bool:
                return list(map(_version_of, compress(tensors, counted))) == versions

            programs[key] = program, is_current
        return program
