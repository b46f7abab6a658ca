"""The entry point that torch.compile calls with each graph."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import fx

from .compiled import CompiledGraph, in_pytorch
from .ir import leaves
from .options import Options
from .recorder import example_of

log = logging.getLogger("plugdnn")


def _is_weight(node: fx.Node) -> bool:
    source = getattr(node.meta.get("grapharg"), "source", None)
    is_buffer = source is not None and "._buffers[" in source.name
    return is_buffer or isinstance(example_of(node), torch.nn.Parameter)


def _needs_gradients(module: fx.GraphModule) -> bool:
    def tensors(nodes: Any) -> list[torch.Tensor]:
        return [leaf for node in nodes for leaf in leaves(example_of(node)) if isinstance(leaf, torch.Tensor)]

    computed = tensors(node for node in module.graph.nodes if node.op != "placeholder")
    returned = tensors(module.graph.output_node().all_input_nodes)
    return any(tensor.grad_fn for tensor in computed) or (
        torch.is_grad_enabled() and any(tensor.requires_grad for tensor in returned)
    )


def _through_autograd(module: fx.GraphModule, inputs: Sequence[Any], options: Options, weights: set[int]) -> Any:
    """AOTAutograd derives the backward pass, and removes what the recorder cannot follow. It takes longer."""
    from functorch.compile import make_boxed_func
    from torch._dynamo.backends.common import aot_autograd

    def compiler(options: Options) -> Callable[..., Any]:
        def compile_graph(graph: fx.GraphModule, _: Any) -> Any:
            origins = [getattr(node.meta.get("desc"), "idx", None) for node in graph.graph.find_nodes(op="placeholder")]
            places = {at for at, origin in enumerate(origins) if origin in weights}
            try:
                with torch._C._DisableAutocast():
                    return make_boxed_func(CompiledGraph(graph, options, places, grows_caches=False))
            except Exception as error:
                log.info("a graph stays in PyTorch", exc_info=True)
                return make_boxed_func(in_pytorch(graph, str(error)))

        return compile_graph

    return aot_autograd(
        fw_compiler=compiler(replace(options, freeze=False, weight_bits=0)),
        inference_compiler=compiler(options),
    )(module, inputs)


def backend(
    module: fx.GraphModule, inputs: Sequence[Any], options: Mapping[str, Any] | None = None, **others: Any
) -> Any:
    if others.get("mode"):
        raise ValueError(f"plugdnn has no mode {others['mode']!r}. Use `options` instead.")
    chosen = Options.read(options)
    weights = {at for at, node in enumerate(module.graph.find_nodes(op="placeholder")) if _is_weight(node)}
    if not _needs_gradients(module):
        try:
            return CompiledGraph(module, chosen, weights)
        except Exception:
            log.info("a graph goes through AOTAutograd", exc_info=True)
    elif chosen.freeze:
        warnings.warn(
            "plugdnn does not freeze or quantize a model that computes gradients. For inference, use torch.no_grad().",
            stacklevel=1,
        )
    return _through_autograd(module, inputs, chosen, weights)
