"""Turns an FX graph from Dynamo, AOTAutograd or torch.export into ATen steps.

Each node is called on fake tensors, and the operators that reach the dispatcher are recorded. So PyTorch itself
resolves overloads, indexing and autocast. A model repeats its layers, so the steps of a call are kept and copied
for each later call with the same layouts. That makes this far quicker than tracing the graph again.
"""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._ops import HigherOrderOperator, OpOverload
from torch._subclasses import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from . import sizes
from .ir import Graph, Layout, Step, Value, leaves, mapped, substituted, values_in
from .tracer import SCALARS, Tracer, UntranslatableError

_DATA_DEPENDENT = "a size or a number depends on the data in a tensor"


def example_of(node: fx.Node) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))


def _layer_of(node: fx.Node) -> str:
    """The path of the innermost module that the node is in, as `named_modules` spells it."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if not stack:
        return ""
    path = re.sub(r"^[LG]\['\w+'\]|\._modules|\._orig_mod", "", list(stack.values())[-1][0])
    return re.sub(r"\['?([^]']*)'?\]", r".\1", path).strip(".")


def _require_plain(tensor: Any) -> None:
    if type(tensor) is not FakeTensor:
        raise UntranslatableError(f"the graph has a {type(tensor).__name__}")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg() or tensor.is_conj():
        raise UntranslatableError("a tensor is sparse, nested, or a negated or conjugated view")


def _equate_lengths(module: fx.GraphModule) -> None:
    """Attention needs as many values as keys, but Dynamo gives the two lengths unrelated symbols."""
    for node in module.graph.nodes:
        if node.op == "call_function" and "scaled_dot_product_attention" in str(node.target) and len(node.args) > 2:
            query, key, value = (example_of(each) for each in node.args[:3])
            if query.dim() == key.dim() == value.dim() == 4:
                torch._check(key.shape[2] == value.shape[2])


def _autocast_state() -> tuple[bool, torch.dtype]:
    return torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")


@contextmanager
def _restoring_autocast() -> Iterator[None]:
    """Recording may stop inside a graph's own autocast block. Left open, that would keep stale casts of weights."""
    enabled, dtype = _autocast_state()
    with torch.autocast("cpu", dtype, enabled):
        depth = torch.autocast_increment_nesting()
        try:
            yield
        finally:
            while torch.autocast_decrement_nesting() >= depth:
                pass


@dataclass
class Call:
    """What one node did."""

    arguments: list[Value]
    steps: list[Step]
    result: Any


class Recorder:
    def __init__(self, module: fx.GraphModule) -> None:
        self.graph = Graph()
        self.fakes: dict[Value, torch.Tensor] = {}
        # Tensors that the module holds itself. They follow the arguments of a call.
        self.attributes: list[torch.Tensor] = []
        self._module = module
        self._calls: dict[Any, Call] = {}
        self._grad_enabled = torch.is_grad_enabled()
        examples = (leaf for node in module.graph.nodes for leaf in leaves(example_of(node)))
        modes = (each.fake_mode for each in examples if isinstance(each, FakeTensor))
        self._fake_mode = next(modes, None) or FakeTensorMode()

    def record(self) -> Graph:
        if any(
            free_unbacked_symbols(list(node.meta.get("unbacked_bindings") or ())) for node in self._module.graph.nodes
        ):
            raise UntranslatableError(_DATA_DEPENDENT)
        _equate_lengths(self._module)
        placeholders = self._module.graph.find_nodes(op="placeholder")
        self.argument_count = len(placeholders)
        arguments = [self._input(example_of(node), index) for index, node in enumerate(placeholders)]
        state = self._grad_enabled, _autocast_state()
        # Above autograd, composite operators such as linear would be taken apart before we saw them.
        with _restoring_autocast(), enable_python_dispatcher(), torch._C._AutoDispatchBelowADInplaceOrView():
            outputs = self._run(self._module, arguments)
            if state != (self._grad_enabled, _autocast_state()):
                raise UntranslatableError("the graph leaves autograd or autocast switched")
        self.graph.outputs = mapped(self.number, outputs)
        self.graph.mutated = [root for root in self.graph.written_roots() if root in self.graph.inputs]
        return self.graph

    def number(self, argument: Any) -> Any:
        formula = sizes.expression(argument)
        if not sizes.is_known(formula) and not formula.free_symbols <= self.graph.symbols.keys():
            raise UntranslatableError(_DATA_DEPENDENT)
        return formula

    def layout(self, tensor: Any) -> Layout:
        _require_plain(tensor)
        mapped(self.number, (tuple(tensor.shape), tensor.stride()))
        return Layout.of(tensor)

    def _bind(self, number: Any, source: str) -> None:
        if isinstance(symbol := sizes.expression(number), sympy.Symbol):
            self.graph.symbols.setdefault(symbol, source)

    def _input(self, example: Any, index: int) -> Any:
        if isinstance(example, SCALARS):
            self._bind(example, f"args[{index}]")
            return example
        _require_plain(example)
        for axis in range(example.dim()):
            self._bind(example.size(axis), f"args[{index}].size({axis})")
            self._bind(example.stride(axis), f"args[{index}].stride({axis})")
        value = Value(Layout.of(example))
        self.graph.inputs[value] = index
        self.fakes[value] = example
        return value

    def _run(self, module: fx.GraphModule, arguments: Sequence[Any]) -> Any:
        known: dict[fx.Node, Any] = dict(zip(module.graph.find_nodes(op="placeholder"), arguments, strict=True))
        for node in module.graph.nodes:
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
            if node.op == "output":
                return args[0]
            if node.op == "get_attr":
                known[node] = self._attribute(operator.attrgetter(node.target)(module))
            elif node.op != "placeholder":
                known[node] = self._node(node, args, kwargs)
        raise UntranslatableError("the graph has no output")

    def _attribute(self, held: Any) -> Any:
        if not isinstance(held, torch.Tensor):
            return held
        self.attributes.append(held)
        fake = self._fake_mode.from_tensor(held, static_shapes=True)
        return self._input(fake, self.argument_count + len(self.attributes) - 1)

    def _node(self, node: fx.Node, args: Any, kwargs: Any) -> Any:
        name = str(getattr(node.target, "__name__", node.target))
        example = example_of(node)
        if node.op == "call_module":
            raise UntranslatableError(f"the graph calls the module {name}")
        if isinstance(node.target, HigherOrderOperator):
            return self._higher_order(name, args)
        if node.target is operator.getitem and isinstance(args[0], (list, tuple)):
            return args[0][args[1]]
        if name == "item" and isinstance(example, torch.SymFloat) and args[0] in self.graph.inputs:
            self._bind(example, f"args[{self.graph.inputs[args[0]]}].item()")  # How Dynamo passes a float.
        if example is not None and all(isinstance(leaf, SCALARS) for leaf in leaves(example)) and example != ():
            mapped(self.number, example)
            return example
        if example is None and not values_in((args, kwargs)) and not isinstance(node.target, OpOverload):
            return self._setting(node, name, args, kwargs)
        function = node.target if callable(node.target) else name
        return self._call(function, args, kwargs, _layer_of(node))

    def _higher_order(self, name: str, args: Any) -> Any:
        if name == "wrap_with_set_grad_enabled":
            return self._run(args[1], args[2:])
        if name == "wrap_with_autocast":
            with torch.autocast(*args[:4]):
                return self._run(args[4], args[5:])
        raise UntranslatableError(f"the graph has the higher-order operator {name}")

    def _setting(self, node: fx.Node, name: str, args: Any, kwargs: Any) -> Any:
        if name == "_set_grad_enabled":
            self._grad_enabled = args[0]
        elif callable(node.target) and "autocast" in name:
            return node.target(*args, **kwargs)
        elif name not in ("_log_api_usage_once", "_check"):
            raise UntranslatableError(f"the graph calls {name}")
        return None

    def _call(self, function: Callable[..., Any] | str, args: Any, kwargs: Any, layer: str) -> Any:
        arguments: dict[Value, int] = {}

        def identity(leaf: Any) -> Any:
            if isinstance(leaf, Value):
                return leaf.layout, arguments.setdefault(leaf, len(arguments))
            # The text tells -0.0 from 0.0.
            return type(leaf), repr(leaf) if isinstance(leaf, float) else sizes.expression(leaf)

        key = function, _hashable(mapped(identity, (args, kwargs))), _autocast_state()
        if key not in self._calls:
            self._calls[key] = self._trace(function, args, kwargs, list(arguments))
        call = self._calls[key]

        copies = dict(zip(call.arguments, arguments, strict=True))
        for step in call.steps:
            copy = Step(step.op, substituted(step.args, copies), substituted(step.kwargs, copies), layer)
            copy.returns_many = step.returns_many
            copy.results = tuple(value and Value(value.layout, copy) for value in step.results)
            for value, new in zip(values_in(step.results), values_in(copy.results), strict=True):
                copies[value], self.fakes[new] = new, self.fakes[value]
            self.graph.steps.append(copy)
        return substituted(call.result, copies)

    def _trace(self, function: Callable[..., Any] | str, args: Any, kwargs: Any, arguments: list[Value]) -> Call:
        tracer = Tracer(self)
        with self._fake_mode:
            fakes = {value: self._fresh(value) for value in arguments}
            formals = [tracer.name(fake, Value(value.layout)) for value, fake in fakes.items()]
            args, kwargs = substituted((args, kwargs), fakes)
            with tracer:
                if isinstance(function, str):
                    result = getattr(args[0], function)(*args[1:], **kwargs)
                else:
                    result = function(*args, **kwargs)
        if not all(each is None or isinstance(each, (torch.Tensor, *SCALARS)) for each in leaves(result)):
            raise UntranslatableError(f"{function} returns a {type(result).__name__}")
        result = mapped(lambda each: tracer.operand(each) if isinstance(each, torch.Tensor) else each, result)
        return Call(formals, tracer.steps, result)

    def _fresh(self, value: Value) -> torch.Tensor:
        like = self.fakes[value]
        return torch.empty_strided(like.shape, like.stride(), dtype=like.dtype, device=like.device)


def _hashable(nested: Any) -> Any:
    if isinstance(nested, Layout):
        return nested
    if isinstance(nested, slice):
        return slice, _hashable((nested.start, nested.stop, nested.step))
    if isinstance(nested, dict):
        return dict, _hashable(tuple(nested.items()))
    if isinstance(nested, (list, tuple)):
        return type(nested), *map(_hashable, nested)
    return nested
