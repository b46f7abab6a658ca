"""Deals steps into stages, which alternate between PyTorch and a partition.

Each step goes into the earliest stage that it can, so whatever a model computes from masks and positions runs
first, and the rest is one partition. Views belong to no stage. Each side takes the ones it needs from the root
tensor, which is why the results of a call share memory exactly as they do in eager mode.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch

from . import caches, converters, fused
from .ir import Graph, Step, Value, ancestors, aten, is_view, values_in

_PRODUCTS = {aten.matmul.default, aten.mm.default, aten.bmm.default}
_HEAVY = {
    aten.linear.default,
    aten.addmm.default,
    aten.baddbmm.default,
    aten.convolution.default,
    aten.convolution_backward.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default,
    fused.attention,
}


def _is_heavy(step: Step) -> bool:
    return step.op in _HEAVY or (step.op in _PRODUCTS and step.args[0].shape[-1] != 1)


@dataclass
class Schedule:
    constants: dict[Value, torch.Tensor]
    floating: set[Step] = field(default_factory=set)
    refusals: dict[Step, str] = field(default_factory=dict)  # Of the steps that stay in PyTorch.
    stages: list[list[Step]] = field(default_factory=list)  # The odd ones are partitions.

    def anchor(self, value: Value) -> Value:
        """What a value is taken from by floating steps."""
        while value.step in self.floating and value.step:
            value = value.step.args[0]
        return value

    def chain(self, value: Value, known: Iterable[Value]) -> list[Step]:
        """The floating steps that give a value from the nearest known one, in order."""
        steps = []
        while value not in known and value.step in self.floating and value.step:
            steps.append(value.step)
            value = value.step.args[0]
        return steps[::-1]


def _fold(plan: Schedule, step: Step) -> None:
    tensors = {anchor: plan.constants[anchor] for anchor in map(plan.anchor, step.inputs)}
    for value in step.inputs:
        for view in plan.chain(value, tensors):
            view.run(tensors, {})
    step.run(tensors, {})
    plan.constants.update((value, tensors[value]) for value in values_in(step.results))


def _classify(plan: Schedule, graph: Graph) -> list[Step]:
    """Folds constants, finds the floating steps and the refusals, and returns the steps that need a stage."""
    used = graph.used()
    written = graph.written_roots() | {step.args[0] for step in graph.steps if step.op is fused.write_rows}
    # A constant is shared by all calls, so none may be written or handed out.
    private = written | {value.root for value in values_in(graph.outputs)}
    depends_on_sizes: set[Value] = set()
    steps = []
    for step in graph.steps:
        results = values_in(step.results)
        refusal = converters.refusal(step, used.__contains__)
        of_constants = all(plan.anchor(value) in plan.constants for value in step.inputs)
        # A cast of weights floats too: the partition then keeps only their packed form.
        is_cast = step.op is aten._to_copy.default and of_constants and step.result not in private
        if step.symbols or depends_on_sizes.intersection(step.inputs):
            depends_on_sizes.update(results)
            of_constants = False
        if not refusal and (is_view(step.op) or is_cast):
            plan.floating.add(step)
        elif (
            of_constants
            and not (step.has_effects or step.writes)
            and not any(value.root in private for value in results)
        ):
            _fold(plan, step)
        else:
            steps.append(step)
            if refusal:
                plan.refusals[step] = refusal
    return steps


def _leave_preludes(plan: Schedule, graph: Graph, steps: list[Step]) -> None:
    """Light steps that lead up to one in PyTorch stay there too, as they would cut the model in two."""
    after_heavy: set[Step] = set()
    for step in graph.steps:
        is_heavy = _is_heavy(step) and step.result not in plan.constants
        if is_heavy or any(value.step in after_heavy for value in step.inputs):
            after_heavy.add(step)
    if after_heavy:
        in_pytorch = [step for step in plan.refusals if step not in after_heavy and step.op is not caches.show_cache]
        for step in ancestors(in_pytorch).intersection(steps):
            plan.refusals.setdefault(step, "it is light, and leads up to a step that stays")


def schedule(graph: Graph, constants: dict[Value, torch.Tensor]) -> Schedule:
    plan = Schedule(dict(constants))
    steps = _classify(plan, graph)
    _leave_preludes(plan, graph, steps)

    stage_of: dict[Step | None, int] = defaultdict(int)
    last_read: dict[Value, int] = defaultdict(int)
    last_write: dict[Value, int] = defaultdict(int)
    last_effect = 0
    for step in steps:
        roots = [value.root for value in step.inputs]
        written = [value.root for value in step.writes]
        stage = max(
            last_effect if step.has_effects else 0,
            *(stage_of[plan.anchor(value).step] for value in step.inputs),
            *(last_write[root] for root in roots),
            *(last_read[root] for root in written),
            0,
        )
        stage += stage % 2 == (step in plan.refusals)
        stage_of[step] = stage
        last_read.update({root: max(stage, last_read[root]) for root in roots})
        last_write.update(dict.fromkeys(written, stage))
        last_effect = stage if step.has_effects else last_effect
        plan.stages += [[] for _ in range(stage + 1 - len(plan.stages))]
        plan.stages[stage].append(step)
    return plan
