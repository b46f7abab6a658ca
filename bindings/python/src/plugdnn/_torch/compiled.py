"""A translated graph, as the function that PyTorch calls."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import fx
from torch.autograd import forward_ad

from . import observer
from .caches import give_caches_room
from .frozen import Snapshot, picker, store_for
from .mutations import remove_writes
from .options import Options
from .patterns import find_patterns
from .program import Program, generate
from .recorder import Recorder

_generating = threading.RLock()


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
            give_caches_room(graph, options.on_gpu)

        self._options = options
        self._attributes = tuple(recorder.attributes)
        held = range(recorder.argument_count, recorder.argument_count + len(self._attributes))
        places = {*weights, *held} if options.freeze else set()
        self._frozen = {value: at for value, at in graph.inputs.items() if at in places and value not in graph.mutated}
        self._pick_frozen = picker(list(self._frozen.values()))
        self._programs: dict[tuple[int, ...], tuple[Program, Snapshot]] = {}
        self.mutated = [graph.inputs[value] for value in graph.mutated]
        self._others = [
            at for value, at in graph.inputs.items() if at not in self.mutated and value not in self._frozen
        ]
        self._unchanged = in_pytorch(module, "it writes to an input that shares memory with another")
        self._with_tangents = in_pytorch(module, "forward-mode differentiation is on")

    def __call__(self, *given: Any) -> Any:
        args = given + self._attributes
        if forward_ad._current_level >= 0:
            return self._with_tangents(*given)
        if self.mutated and self._inputs_overlap(args):
            return self._unchanged(*given)
        if not torch.is_grad_enabled() and not torch._C._is_any_autocast_enabled():
            return self._program(args)(args)
        # The steps already have autocast's casts, and no result needs a gradient.
        with torch._C._DisableAutocast(), torch.no_grad():
            return self._program(args)(args)

    def _inputs_overlap(self, args: Sequence[Any]) -> bool:
        mutated = {args[at].untyped_storage()._cdata for at in self.mutated}
        others = (args[at].untyped_storage()._cdata for at in self._others)
        return len(mutated) < len(self.mutated) or not mutated.isdisjoint(others)

    def _program(self, args: Sequence[Any]) -> Program:
        frozen, programs = self._pick_frozen(args), self._programs
        key = tuple(map(id, frozen))
        if (known := programs.get(key)) and known[1].is_current(frozen):
            return known[0]
        with _generating:
            # The program holds only aliases, and ends with the first of the tensors, so a model can be freed.
            constants = {value: tensor.detach() for value, tensor in zip(self._frozen, frozen, strict=True)}
            program = generate(self.graph, constants, self._options, store_for(frozen))
            programs[key] = program, Snapshot(frozen, lambda _: programs.pop(key, None))
        return program
