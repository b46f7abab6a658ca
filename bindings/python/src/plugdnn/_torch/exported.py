"""Runs a torch.export program, which has none of the guards that Dynamo checks in every call."""

from collections.abc import Mapping
from typing import Any

import torch
from torch._export.utils import _check_input_constraints_for_graph
from torch.fx.experimental.symbolic_shapes import optimization_hint
from torch.utils import _pytree as pytree

from .compiled import CompiledGraph
from .options import Options
from .recorder import example_of

_MOST_SIGNATURES = 1024


def _memory_order(example: torch.Tensor) -> list[int]:
    strides = [optimization_hint(each) for each in example.stride()]
    return sorted(range(example.dim()), key=lambda axis: -strides[axis])


class Program:
    """An exported program on plugdnn, for inference. Call it as you would the model."""

    def __init__(self, exported: torch.export.ExportedProgram, options: Mapping[str, Any] | None = None) -> None:
        self.module = exported.module()
        graph = self.module.graph
        for node in graph.find_nodes(op="call_module", target="_guards_fn", sort=False):
            graph.erase_node(node)  # They are checked once for each set of shapes instead.
        self._placeholders = graph.find_nodes(op="placeholder")
        self._ranges = exported.range_constraints
        self._inputs, self._outputs = exported.call_spec
        self._keywords = self._inputs.child(1).context
        self._graph = CompiledGraph(self.module, Options.read(options))
        self._relaid: dict[tuple[Any, ...], list[tuple[int, list[int]]]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.keys() != set(self._keywords):
            raise TypeError(f"the program was exported with the keywords {self._keywords}, not {list(kwargs)}")
        arguments = args, {name: kwargs[name] for name in self._keywords}
        inputs = self._inputs.flatten_up_to(arguments)
        signature = tuple(
            (x.dtype, x.device, x.shape, x.stride()) if isinstance(x, torch.Tensor) else x for x in inputs
        )
        if (relaid := self._relaid.get(signature)) is None:
            relaid = self._check(arguments, inputs)
            if len(self._relaid) >= _MOST_SIGNATURES:
                self._relaid.clear()
            self._relaid[signature] = relaid
        given = list(inputs)
        for at, order in relaid:
            inputs[at] = torch.empty_permuted(given[at].shape, order, dtype=given[at].dtype).copy_(given[at].detach())
        outputs = self._graph(*inputs)
        for at, _ in relaid:
            if at in self._graph.mutated:
                given[at].copy_(inputs[at])
        return self._outputs.unflatten(outputs)

    def _check(self, arguments: Any, inputs: list[Any]) -> list[tuple[int, list[int]]]:
        """Raises if the program was not exported for such inputs. Lists those that need its order in memory."""
        paths = pytree.tree_flatten_with_path(arguments)[0]
        _check_input_constraints_for_graph(self._placeholders, paths, self._ranges)
        if guards := getattr(self.module, "_guards_fn", None):
            guards(*inputs)
        relaid = []
        for at, (node, given) in enumerate(zip(self._placeholders, inputs, strict=True)):
            if isinstance(example := example_of(node), torch.Tensor):
                if (given.dtype, given.device) != (example.dtype, example.device):
                    raise TypeError(
                        f"{node.name} must be {example.dtype} on {example.device}, not {given.dtype} on {given.device}"
                    )
                order = _memory_order(example)
                if not given.permute(order).is_contiguous():
                    relaid.append((at, order))
        return relaid
