"""Generates the function that runs a graph: its partitions, and the steps between them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _native
from . import caches, fused, observer, sizes
from .ir import Graph, Step, Value, values_in
from .options import Options
from .partition import Partition
from .schedule import Schedule, schedule

Program = Callable[[Sequence[Any]], Any]


def _announce_write(tensor: torch.Tensor) -> None:
    """Does what PyTorch does before it writes: autograd hears of it, and a copy-on-write tensor is separated."""
    torch.autograd.graph.increment_version(tensor)
    tensor.data_ptr()


class _Writer:
    def __init__(self, graph: Graph, plan: Schedule) -> None:
        self.graph = graph
        self.plan = plan
        self.globals: dict[str, Any] = sizes.NAMES | {
            "allocate": torch._C._dynamo.guards._empty_strided_cpu,  # type: ignore[attr-defined]
            "threads": torch.get_num_threads,
        }
        self.names = {value: f"args[{index}]" for value, index in graph.inputs.items()}
        self.lines = [f"{symbol} = {source}" for symbol, source in graph.symbols.items()]
        self.last_line: dict[str, int] = {}  # That uses each temporary.
        self.formulas: dict[Any, str] = {}

    def held(self, thing: Any) -> str:
        name = f"held_{len(self.globals)}"
        self.globals[name] = thing
        return name

    def define(self, value: Value | None) -> str:
        if value is None:
            return "_"
        name = self.names[value] = f"value_{len(self.names)}"
        self.last_line[name] = len(self.lines)
        return name

    def tensor(self, value: Value) -> str:
        for view in self.plan.chain(value, self.names):
            self.step(view)
        if value not in self.names:
            self.names[value] = self.held(self.plan.constants[value])
        return self.names[value]

    def text(self, argument: Any) -> str:
        if isinstance(argument, Value):
            return self.tensor(argument)
        if isinstance(argument, (list, tuple)):
            items = "".join(f"{self.text(each)}, " for each in argument)
            return f"[{items}]" if isinstance(argument, list) else f"({items})"
        if argument is None or type(argument) in (int, bool):
            return repr(argument)
        if sizes.is_known(argument):
            return self.held(argument)
        if argument not in self.formulas:
            self.formulas[argument] = f"size_{len(self.formulas)}"
            self.lines.append(f"{self.formulas[argument]} = {sizes.source(argument)}")
        return self.formulas[argument]

    def emit(self, line: str, reads: Sequence[Value]) -> None:
        self.last_line.update(
            {name: len(self.lines) for value in reads if (name := self.names[value]) in self.last_line}
        )
        self.lines.append(line)

    def step(self, step: Step) -> None:
        arguments = [
            *map(self.text, step.args),
            *(f"{name}={self.text(each)}" for name, each in step.kwargs.items()),
        ]
        call = f"{self.held(getattr(step.op, '_op', step.op))}({', '.join(arguments)})"
        targets = "".join(f"{self.define(value)}," for value in step.results)
        if values_in(step.results):
            call = f"{targets if step.returns_many else targets[:-1]} = {call}"
        self.emit(call, step.inputs)

    def partition(self, partition: Partition) -> None:
        inputs = self.text(tuple(partition.inputs))
        for value in partition.outputs:
            if value.step and value.step.op is fused.write_rows:
                buffer = value.step.args[0]
                if buffer in self.graph.inputs:
                    self.lines.append(f"{self.held(_announce_write)}({self.tensor(buffer)})")
                self.names[value] = self.tensor(buffer)
            else:
                allocation = f"allocate{self.text((value.shape, value.layout.strides, value.dtype))}"
                self.emit(f"{self.define(value)} = {allocation}", [])
        # The number of threads follows the parameters, so that each count gets plans of its own.
        parameters = f"({self.text(partition.parameters)[1:-1]}threads(),)"
        symbols = ", ".join(f"'{symbol}': {symbol}" for symbol in self.graph.symbols)
        call = f"{self.held(partition)}({parameters}, {inputs}, {self.text(tuple(partition.outputs))}, {{{symbols}}})"
        self.emit(call, partition.inputs + partition.outputs)

    def function(self) -> Program:
        self.emit(f"return {self.text(self.graph.outputs)}", values_in(self.graph.outputs))
        for name, line in self.last_line.items():
            if line < len(self.lines) - 1:
                self.lines[line] += f"; del {name}"
        source = "def program(args):\n" + "".join(f"    {line}\n" for line in self.lines)
        defined: dict[str, Program] = {}
        exec(compile(source, "<plugdnn>", "exec"), self.globals, defined)
        return defined["program"]


def generate(graph: Graph, constants: dict[Value, torch.Tensor], options: Options, store: _native.Store) -> Program:
    plan = schedule(graph, graph.literals | constants)
    stage_of = {step: index for index, stage in enumerate(plan.stages) for step in stage}
    read_outside = {plan.anchor(value) for value in values_in(graph.outputs)}
    for step, index in stage_of.items():
        read_outside.update(each for each in map(plan.anchor, step.inputs) if stage_of.get(each.step) != index)  # type: ignore[arg-type]

    writer = _Writer(graph, plan)
    used = graph.used()
    for index, stage in enumerate(plan.stages):
        if index % 2 == 0:
            for step in stage:
                writer.step(step)
        elif stage:
            writer.partition(Partition(stage, plan, read_outside, used, options, store))
    program = writer.function()
    refusals = {step: reason for step, reason in plan.refusals.items() if step.op not in caches.BOOKKEEPING}

    def run(args: Sequence[Any]) -> Any:
        if watching := observer.current.get():
            watching.options.add(options)
            for step, reason in refusals.items():
                watching.stayed([step], reason)
        return program(args)

    return run
