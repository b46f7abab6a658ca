"""One stage of steps as a plugdnn graph."""

import warnings
from collections.abc import Container, Sequence
from functools import cached_property, partial
from typing import Any

import torch

from .. import _native
from . import fused, observer, sizes
from .builder import Builder, Port
from .converters import convert
from .ir import Step, Value, values_in
from .options import Options
from .schedule import Schedule

_EXCHANGE_TABLE = torch._C._const_dlpack_exchange_api()

Tensors = Sequence[torch.Tensor]


class Partition:
    """Call it with its parameters, inputs and outputs, and with the graph's symbols in case PyTorch must step in."""

    def __init__(
        self,
        stage: list[Step],
        plan: Schedule,
        read_outside: Container[Value],
        used: Container[Value],
        options: Options,
        store: _native.Store,
    ) -> None:
        self.inputs: list[Value] = []
        self.outputs = [
            value
            for step in stage
            for value in values_in(step.results)
            if value in read_outside or step.op is fused.write_rows
        ]
        self._steps: list[Step] = []
        self._constants: dict[Value, torch.Tensor] = {}
        self._has_warned = False

        ports: dict[Value, Port] = {}

        def port_of(value: Value) -> Port:
            if value not in ports:
                ports[value] = builder.new_port(value.dtype)
                if value in plan.constants:
                    self._constants[value] = plan.constants[value]
                else:
                    self.inputs.append(value)
            return ports[value]

        builder = Builder(port_of, used.__contains__)
        for step in stage:
            for value in step.inputs:
                for view in plan.chain(value, ports) if 0 not in value.shape else ():
                    ports.update(convert(builder, view))
                    self._steps.append(view)
            ports.update(convert(builder, step))
            self._steps.append(step)

        input_ports = [ports[value] for value in (*self._constants, *self.inputs)]
        output_ports = self._end(builder, [ports[value] for value in self.outputs], set(input_ports))
        self.parameters = list(builder.parameters)
        self.sources = builder.sources
        self._make_graph = partial(
            _native.Partition,
            builder.ops,
            input_ports,
            output_ports,
            tuple(self._constants.values()),
            _EXCHANGE_TABLE,
            store,
            options.backends,
            options.weight_bits,
            options.on_gpu,
        )

    @cached_property
    def _graph(self) -> _native.Partition:
        """Made in the first call, where PyTorch can step in if the library refuses it."""
        return self._make_graph()

    def _end(self, builder: Builder, ports: list[Port], taken: set[Port]) -> list[Port]:
        for index, value in enumerate(self.outputs):
            assert value.step
            builder.step = value.step
            if ports[index] in taken:  # A clone has the port of its source.
                ports[index] = builder.view("Reorder", ports[index])
            taken.add(ports[index])
            builder.many("End", [ports[index]], [])
        return ports

    def __call__(self, parameters: Sequence[int], inputs: Tensors, outputs: Tensors, symbols: dict[str, Any]) -> None:
        try:
            if (watching := observer.current.get()) is None:
                return self._graph.run(parameters, inputs, outputs)
            return watching.ran(self, self.sources, self._graph.profile(parameters, inputs, outputs))
        except _native.Error as error:
            failure = str(error)
        # If the inputs are at fault, as with an index out of range, this raises what eager PyTorch raises.
        self._run_in_pytorch(inputs, outputs, symbols)
        if watching:
            watching.stayed(self._steps, failure)
            watching.failure = failure
        if not self._has_warned and all(tensor.numel() for tensor in (*inputs, *outputs)):
            self._has_warned = True
            warnings.warn(f"plugdnn left a part of the model to PyTorch: {failure}", RuntimeWarning, stacklevel=1)
        return None

    def _run_in_pytorch(self, inputs: Tensors, outputs: Tensors, symbols: dict[str, Any]) -> None:
        tensors = self._constants | dict(zip(self.inputs, inputs, strict=True))
        last_user = {value: step for step in self._steps for value in step.inputs}
        for step in self._steps:
            for value in step.inputs:
                if value not in tensors:  # A converter did not read it, so only its layout can matter.
                    shape = [size if isinstance(size, int) else sizes.evaluate(size, symbols) for size in value.shape]
                    tensors[value] = torch.empty(shape, dtype=value.dtype)
            step.run(tensors, symbols)
            for value in set(step.inputs).difference(self.outputs):
                if last_user[value] is step:
                    del tensors[value]
        for value, output in zip(self.outputs, outputs, strict=True):
            output.copy_(tensors[value])
