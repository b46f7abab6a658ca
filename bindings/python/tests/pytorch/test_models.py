"""A small model of each family, with random weights."""

import copy
from collections.abc import Callable
from typing import Any

import pytest
import torch
import transformers as hub

import plugdnn
from helpers import assert_same, distance, on_plugdnn, traces

TRANSFORMER: dict[str, Any] = {
    "hidden_size": 64,
    "num_attention_heads": 4,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
}


def text(batch: int = 2, length: int = 12) -> dict[str, Any]:
    mask = torch.arange(length) < (length - 3 * torch.arange(batch))[:, None]
    return {"input_ids": torch.randint(1, 99, (batch, length)), "attention_mask": mask.long()}


def image() -> dict[str, Any]:
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


def speech() -> dict[str, Any]:
    return {"input_features": torch.randn(1, 16, 40)}


def made(config: Any, kind: Any = hub.AutoModel) -> Any:
    model = kind.from_config(config).eval()
    for name, tensor in model.state_dict().items():  # Fresh biases are zero, and norms are neutral.
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.1, 0.1)))
    return model


def bert() -> Any:
    return made(hub.BertConfig(vocab_size=100, **TRANSFORMER))


def llama() -> Any:
    config = hub.LlamaConfig(
        vocab_size=100,
        num_key_value_heads=2,
        pad_token_id=0,
        eos_token_id=None,
        initializer_range=0.1,
        **TRANSFORMER,
    )
    return made(config, hub.AutoModelForCausalLM)


def gpt2() -> Any:
    config = hub.GPT2Config(
        vocab_size=100, n_embd=64, n_head=4, n_layer=1, bos_token_id=1, eos_token_id=None, pad_token_id=0
    )
    return made(config, hub.AutoModelForCausalLM)


def whisper() -> Any:
    config = hub.WhisperConfig(
        num_mel_bins=16,
        max_source_positions=20,
        d_model=48,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=64,
    )
    return made(config).get_encoder()


FAMILIES: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
    "bert": (bert, text),
    "llama": (llama, text),
    "gpt2": (gpt2, text),
    "whisper": (whisper, speech),
    "vit": (lambda: made(hub.ViTConfig(image_size=32, patch_size=8, **TRANSFORMER)), image),
    "resnet": (
        lambda: made(hub.ResNetConfig(embedding_size=16, hidden_sizes=[32, 64], depths=[2, 1])),
        image,
    ),
    "convnext": (lambda: made(hub.ConvNextConfig(num_stages=2, hidden_sizes=[16, 32], depths=[1, 1])), image),
}


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_is_one_partition_and_right(family: str, freeze: bool) -> None:
    model, inputs = (make() for make in FAMILIES[family])
    compiled = on_plugdnn(model, freeze=freeze)
    assert_same(compiled(**inputs), model(**inputs))
    assert plugdnn.explain(compiled, **inputs).partitions == 1


@pytest.mark.parametrize("family", ["bert", "llama", "resnet"])
def test_bf16_is_as_close_to_f32_as_in_eager_mode(family: str) -> None:
    model, inputs = (make() for make in FAMILIES[family])
    exact = model(**inputs)[0]
    model.to(torch.bfloat16)
    inputs = {name: x.bfloat16() if x.is_floating_point() else x for name, x in inputs.items()}
    found = on_plugdnn(model, freeze=True)(**inputs)[0]
    assert found.dtype == torch.bfloat16
    assert distance(found, exact) < 2 * distance(model(**inputs)[0], exact)


@pytest.mark.parametrize(("weights", "least", "most"), [("int8", 1e-4, 0.03), ("int4", 0.03, 0.4)])
def test_quantized_weights_cost_what_their_bits_imply(weights: str, least: float, most: float) -> None:
    model, inputs = llama(), text()
    assert least < distance(on_plugdnn(model, weights=weights)(**inputs).logits, model(**inputs).logits) < most


@pytest.mark.parametrize("norm_first", [False, True])
def test_pytorchs_own_fused_layers(norm_first: bool) -> None:
    layer = torch.nn.TransformerEncoderLayer(32, 4, 48, 0, "gelu", batch_first=True, norm_first=norm_first).eval()

    def model(x: torch.Tensor, padding: torch.Tensor) -> Any:
        return layer(x), layer(x, src_key_padding_mask=padding), layer.self_attn(x, x, x, padding)

    inputs = torch.randn(2, 12, 32), text()["attention_mask"] == 0
    compiled = on_plugdnn(model)
    assert_same(compiled(*inputs), model(*inputs))
    assert sum(step.operator == "aten.linear" for step in plugdnn.explain(compiled, *inputs).steps) == 10


def test_attention_reads_a_padding_mask_as_the_model_was_given_it() -> None:
    explanation = plugdnn.explain(bert(), **text())
    assert {"aten.index", "aten.bitwise_and"}.isdisjoint(each.operator for each in explanation.leftovers)


def test_new_sizes_need_no_new_trace() -> None:
    model = bert()
    compiled = on_plugdnn(model, dynamic=True, freeze=True)
    before = traces()
    for shape in [(2, 12), (3, 17), (5, 40), (2, 12)]:
        inputs = text(*shape)
        assert_same(compiled(**inputs), model(**inputs))
    assert traces() == before + 1


@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generate(cache: str) -> None:
    model = llama()
    inputs = {name: x.flip(1) for name, x in text(2, 120).items()}  # Padded on the left.
    settings = {
        "max_new_tokens": 12,
        "cache_implementation": cache,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    expected = model.generate(**inputs, **settings)
    model.compile(backend="plugdnn", options={"freeze": True})
    before = traces()
    found = model.generate(**inputs, **settings)
    assert_same((found.sequences, found.logits), (expected.sequences, expected.logits))
    assert before < traces() <= before + 3
    found.past_key_values.crop(-1)
    step = plugdnn.explain(model, input_ids=found.sequences[:, -1:].clone(), past_key_values=found.past_key_values)
    assert step.partitions == 1


def test_a_growing_cache_is_not_copied_and_old_caches_keep_their_contents() -> None:
    model, tokens = llama(), text(1, 20)["input_ids"]
    compiled = on_plugdnn(model)

    def decode(function: Callable[..., Any], cache: Any, position: int) -> Any:
        return function(input_ids=tokens[:, position : position + 1].clone(), past_key_values=cache).logits

    ours, theirs = (function(input_ids=tokens[:, :8].clone()).past_key_values for function in (compiled, model))
    address = ours.layers[0].keys.const_data_ptr()
    for position in (8, 9, 10):
        assert_same(decode(compiled, ours, position), decode(model, theirs, position))
    assert ours.layers[0].keys.const_data_ptr() == address

    # Two continuations of one cache, and then a write to a cache that was left behind.
    forks = [copy.copy(cache) for cache in (ours, theirs)]
    for fork in forks:
        fork.layers = [copy.copy(layer) for layer in fork.layers]
    left_behind = ours.layers[0].keys
    assert_same(decode(compiled, ours, 11), decode(model, theirs, 11))
    assert_same(decode(compiled, forks[0], 12), decode(model, forks[1], 12))
    left_behind.zero_()
    for cache in (ours, theirs):
        cache.layers[1].values.mul_(2)
    assert_same(decode(compiled, ours, 13), decode(model, theirs, 13))
    for cache in (ours, theirs):
        cache.crop(-3)
    assert_same(decode(compiled, ours, 14), decode(model, theirs, 14))
    torch.testing.assert_close(ours.layers[0].keys, theirs.layers[0].keys)
