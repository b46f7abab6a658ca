"""PyTorch's own samples for each operator that is translated, against eager PyTorch in f64."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch import fx
from torch._subclasses import FakeTensorMode
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from plugdnn._torch.compiled import CompiledGraph
from plugdnn._torch.explanation import observe
from plugdnn._torch.options import Options

FUNCTIONAL = """
    adaptive_avg_pool2d avg_pool1d avg_pool2d avg_pool3d batch_norm conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d elu embedding gelu glu group_norm hardsigmoid hardswish hardtanh instance_norm
    interpolate.bilinear interpolate.nearest layer_norm leaky_relu linear max_pool1d max_pool2d max_pool3d mish
    normalize pad.constant pixel_shuffle prelu relu relu6 rms_norm scaled_dot_product_attention silu softplus
"""
OTHERS = """
    __getitem__ _softmax_backward_data abs add addcmul addmm amax amin baddbmm bfloat16 bmm cat chunk clone
    constant_pad_nd div.no_rounding_mode dot einsum exp expand flatten half index_copy index_select linalg.vector_norm
    log log_softmax masked_fill matmul maximum mean minimum mm mul mv native_layer_norm neg permute pow reciprocal
    repeat reshape roll round rsqrt rsub select sigmoid slice softmax split split_with_sizes sqrt squeeze stack sub
    sum t tanh torch.ops.aten._safe_softmax.default transpose unbind unsqueeze var var_mean view where
"""
NAMES = [f"nn.functional.{name}" for name in FUNCTIONAL.split()] + OTHERS.split()
OPERATORS = {info.full_name: info for info in op_db}
# Of the largest finite result.
TOLERANCES = {torch.float32: 2e-5, torch.bfloat16: 2e-2}


def translated(function: Callable[..., Any], tensors: list[torch.Tensor]) -> CompiledGraph:
    """Without Dynamo, which would take a hundred times as long."""
    graph, mode = fx.Graph(), FakeTensorMode()
    inputs = [graph.placeholder(f"x{index}") for index in range(len(tensors))]
    for node, tensor in zip(inputs, tensors, strict=True):
        node.meta["val"] = mode.from_tensor(tensor)
    graph.output(graph.call_function(function, tuple(inputs)))
    return CompiledGraph(fx.GraphModule({}, graph), Options())


def check_sample(operator: Callable[..., Any], arguments: Any, tolerance: float) -> bool:
    """Returns whether plugdnn ran anything."""
    flat, structure = tree_flatten(arguments)

    def call(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = iter(tensors)
        args, kwargs = tree_unflatten([next(given) if isinstance(x, torch.Tensor) else x for x in flat], structure)
        # A view alone would stay in PyTorch.
        return [x * 1 for x in tree_flatten(operator(*args, **kwargs))[0] if x.is_floating_point()]

    tensors = [x for x in flat if isinstance(x, torch.Tensor)]
    try:
        compiled = translated(call, tensors)
    except Exception:
        return False  # The back end gives such a graph to AOTAutograd.
    found: list[torch.Tensor] = []
    steps = observe(lambda: found.extend(compiled(*tensors))).steps
    if not steps or any(step.has_effects for step in compiled.graph.steps):
        return False
    eager = call(*tensors)
    exact = eager
    with contextlib.suppress(RuntimeError):  # Some samples name a type, which f64 then does not go with.
        exact = call(*tree_map_only(torch.Tensor, lambda x: x.double() if x.is_floating_point() else x, tensors))
    for ours, theirs, wanted in zip(found, eager, exact, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        wanted = wanted.to(theirs.dtype)
        scale = float(wanted.nan_to_num(0, 0, 0).abs().max()) if wanted.numel() else 0
        own_error = float((theirs - wanted).nan_to_num(0, 0, 0).abs().max()) if wanted.numel() else 0
        torch.testing.assert_close(ours, wanted, rtol=0, atol=max(tolerance * scale, 2 * own_error), equal_nan=True)
    return True


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_samples(name: str, dtype: torch.dtype) -> None:
    info = OPERATORS[name]
    if dtype not in info.dtypes:
        pytest.skip("PyTorch lacks it")
    samples = list(info.sample_inputs("cpu", dtype, set_seed=False))
    step = 1 if os.environ.get("ALL_SAMPLES") else len(samples) // 24 + 1
    ran = 0
    for sample in samples[::step]:
        try:
            ran += check_sample(info.op, ((sample.input, *sample.args), sample.kwargs), TOLERANCES[dtype])
        except (AssertionError, RuntimeWarning) as error:
            raise AssertionError(f"{error}\n{sample.summary()}") from None
    assert ran > 0
