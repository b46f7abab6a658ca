"""Records the ATen operators that one call on fake tensors comes down to."""

from typing import TYPE_CHECKING, Any

import torch
from torch._ops import OpOverload
from torch._subclasses import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode

from . import sizes
from .converters import CONVERTERS, out_of_place
from .decompositions import DECOMPOSITIONS, FILLS
from .ir import Layout, Step, Value, aten, mapped

if TYPE_CHECKING:
    from .recorder import Recorder

AUTOCAST = torch._C.DispatchKey.AutocastCPU
SCALARS = (*sizes.Symbolic, int, float, bool)


class UntranslatableError(Exception):
    """The graph as a whole cannot become steps."""


class Tracer(TorchDispatchMode):
    """Records the operators of one call."""

    def __init__(self, recorder: "Recorder") -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.recorder = recorder
        self.steps: list[Step] = []
        self.values: dict[int, Value] = {}
        self.tensors: list[torch.Tensor] = []  # Kept alive, since `values` knows them by id.
        self.autocasts = torch.is_autocast_enabled("cpu")

    def name(self, tensor: torch.Tensor, value: Value) -> Value:
        self.values[id(tensor)] = value
        self.tensors.append(tensor)
        self.recorder.fakes[value] = tensor
        return value

    def operand(self, argument: Any) -> Any:
        if not isinstance(argument, torch.Tensor):
            return self.recorder.number(argument)
        if id(argument) in self.values:
            return self.values[id(argument)]
        if isinstance(argument, FakeTensor):
            raise UntranslatableError("a tensor was made behind the dispatcher's back")
        literal = Value(Layout.of(argument))
        self.recorder.graph.literals[literal] = argument
        return literal

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if op.namespace == "prim":  # Asks for a fake tensor's device or layout.
            return op(*args, **kwargs)
        if op in DECOMPOSITIONS:
            with self:
                if (result := DECOMPOSITIONS[op](*args, **kwargs)) is not NotImplemented:
                    return result
        if out_of_place(op):
            # An attribute such as a norm's epsilon must be known. Asking for its value adds a guard on it.
            args, kwargs = mapped(lambda x: float(x) if isinstance(x, torch.SymFloat) else x, (args, kwargs))
        if not op._can_decompose():
            return self.record(op, args, kwargs, op(*args, **kwargs))
        if op in CONVERTERS:
            return self.record(op, args, kwargs, op.decompose(*args, **kwargs))
        return self.decompose(op, args, kwargs)

    def decompose(self, op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # Autocast applies to the parts of an operator that has no rule of its own.
        before = self.autocasts
        self.autocasts = before and not op.has_kernel_for_dispatch_key(AUTOCAST)
        with self, torch._C._SetExcludeDispatchKeyGuard(AUTOCAST, not self.autocasts):
            result = op.decompose(*args, **kwargs)
        self.autocasts = before
        return result

    def record(self, op: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any], returned: Any) -> Any:
        if isinstance(returned, SCALARS):
            self.recorder.number(returned)
            return returned
        step = Step(op, mapped(self.operand, args), mapped(self.operand, kwargs))
        if op is aten.detach.default and step.args[0].step:  # Under a mode, factories detach what they make.
            self.name(returned, step.args[0])
            return returned
        if op is aten.lift_fresh.default:  # torch.tensor makes a new tensor in every call.
            step.become(aten.clone.default, *step.args)
        elif op in FILLS:
            layout = Layout.of(returned)
            function, *filling = FILLS[op](*step.args)
            step.become(function, layout.shape, layout.strides, *filling, dtype=layout.dtype, device=returned.device)
        step.returns_many = isinstance(returned, (list, tuple))
        step.results = tuple(self.result(step, each) for each in (returned if step.returns_many else [returned]))
        self.steps.append(step)
        return returned

    def result(self, step: Step, returned: Any) -> Value | None:
        if returned is None:
            return None
        layout = self.recorder.layout(returned)
        if id(returned) not in self.values:
            return self.name(returned, Value(layout, step))
        if self.values[id(returned)].layout != layout or step.name == "aten.set_":
            raise UntranslatableError(f"{step.name} changes the layout of a tensor in place")
        return None
