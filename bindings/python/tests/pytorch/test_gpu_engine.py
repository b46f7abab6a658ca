"""Whole models on the gpu engine."""

from typing import Any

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


def test_a_decoders_cache_grows_and_branches() -> None:
    model, inputs = (make() for make in FAMILIES["llama"])
    tokens = inputs["input_ids"]
    on_gpu, on_cpu = on_plugdnn(model, engine="gpu"), on_plugdnn(model, freeze=True)

    def decode(steps: list[Any]) -> list[torch.Tensor]:
        cache = steps[0](input_ids=tokens[:, :4].clone()).past_key_values
        logits = []
        for place, step in enumerate(steps[1:], 4):
            if place == 7:
                cache.crop(-2)
            if place == 9:
                cache.layers[0].values.mul_(2)
            logits.append(step(input_ids=tokens[:, place : place + 1].clone(), past_key_values=cache).logits)
        return [*logits, cache.layers[-1].keys.contiguous()]

    assert_same(decode([on_gpu, on_gpu, on_cpu, *[on_gpu] * 5]), decode([model] * 8))


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_narrow_weights_give_what_they_give_on_the_cpu(weights: str) -> None:
    layer = torch.nn.Linear(128, 64)
    on_gpu, on_cpu = (on_plugdnn(layer, engine=engine, weights=weights) for engine in ("gpu", "cpu"))
    for rows in (1, 9):
        x = torch.randn(rows, 128)
        torch.testing.assert_close(on_gpu(x), on_cpu(x), rtol=0, atol=0.02)
