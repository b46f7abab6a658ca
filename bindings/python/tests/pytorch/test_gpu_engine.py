"""Whole models on the gpu engine."""

import pytest
import torch

import plugdnn
from helpers import assert_same, on_plugdnn
from test_models import FAMILIES

pytestmark = pytest.mark.skipif(not any(plugin.devices for plugin in plugdnn.plugins()), reason="no gpu engine")


@pytest.mark.parametrize("family", ["resnet", "bert", "llama"])
def test_a_model_runs_whole_on_the_device(family: str) -> None:
    model, inputs = (make() for make in FAMILIES[family])
    compiled = on_plugdnn(model, engine="gpu")
    assert_same(compiled(**inputs), model(**inputs))
    explanation = plugdnn.explain(compiled, **inputs)
    assert explanation.partitions == 1
    assert {step.implementation.partition(":")[0] for step in explanation.steps} == {"opencl"}


def test_weights_stay_on_the_device_until_they_change() -> None:
    layer, x = torch.nn.Linear(8, 6), torch.randn(8, 3).T
    compiled, before = on_plugdnn(layer, engine="gpu"), layer(x)
    assert_same(compiled(x), before)
    layer.weight.data.mul_(2)  # PyTorch does not count this as a change.
    assert_same(compiled(x), before)
    layer.weight.add_(1)
    assert_same(compiled(x), layer(x))


def test_a_decoders_cache_grows() -> None:
    model, inputs = (make() for make in FAMILIES["llama"])
    tokens = inputs["input_ids"]
    logits = []
    for function in (on_plugdnn(model, engine="gpu"), model):
        cache = function(input_ids=tokens[:, :8].clone()).past_key_values
        logits.append(function(input_ids=tokens[:, 8:9].clone(), past_key_values=cache).logits)
    assert_same(*logits)
