"""A compiled model means what the eager one means."""

import gc
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn import functional

import plugdnn
from helpers import assert_same, distance, on_plugdnn, operators_run, traces


def perceptron() -> nn.Sequential:
    return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 8)).eval()


def sharing(tensors: list[Tensor]) -> list[list[bool]]:
    return [[a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr() for a in tensors] for b in tensors]


def returns_views(x: Tensor, y: Tensor) -> Any:
    product = x @ y
    return product, product.t(), product[1:, ::2], x[0], x, product.clone(), x.clone()


def writes_an_input(x: Tensor, y: Tensor) -> Any:
    before = x @ y
    x.mul_(2)
    x[1] = before[0]
    return before, x @ y, x


def writes_through_a_view(x: Tensor, y: Tensor) -> Any:
    product = x @ y
    row, copy = product[0], product.clone()
    product += 1
    product.t()[2].zero_()
    return row * 2, copy, product @ y


def writes_a_temporary(x: Tensor, y: Tensor) -> Any:
    product = x @ y
    product += x
    return functional.relu(product, inplace=True).mul_(3)


def writes_a_literal(x: Tensor, y: Tensor) -> Any:
    return torch.tensor([1.0, 2, 3, 4]).add_(x[0]) @ y, torch.zeros(3), torch.arange(4)


def changes_a_layout(x: Tensor, y: Tensor) -> Any:
    return (x @ y).t_().unsqueeze_(0) + 1


def writes_rows(x: Tensor, y: Tensor) -> Any:
    x.index_copy_(0, torch.tensor([2, 0]), y[:2] @ y)
    return x @ y, x


def writes_rows_after_reading(x: Tensor, y: Tensor) -> Any:
    before = x * 2
    return before, x.index_copy_(0, torch.tensor([2, 0]), y[:2] @ y) @ y


def stays_between(x: Tensor, y: Tensor) -> Any:
    return torch.cumsum(x @ y, 0).sort().values @ y


def draws_numbers(x: Tensor, y: Tensor) -> Any:
    return functional.dropout(x @ y, 0.5) + torch.rand_like(x) @ y + torch.randn(4)


@pytest.mark.parametrize(
    "function",
    [
        returns_views,
        writes_an_input,
        writes_through_a_view,
        writes_a_temporary,
        writes_a_literal,
        changes_a_layout,
        writes_rows,
        writes_rows_after_reading,
        stays_between,
        draws_numbers,
    ],
)
def test_results_inputs_and_sharing(function: Callable[..., Any]) -> None:
    def twice(runner: Callable[..., Any]) -> list[Tensor]:
        torch.manual_seed(1)
        inputs = [torch.randn(4, 4), torch.randn(4, 4)]
        outputs = [runner(*inputs) for _ in range(2)]
        return inputs + [tensor for output in outputs for tensor in (output if isinstance(output, tuple) else [output])]

    compiled = on_plugdnn(function)
    found, expected = twice(compiled), twice(function)
    assert_same(found, expected)
    assert sharing(found) == sharing(expected)
    assert operators_run(compiled, *found[:2])


def test_inputs_that_come_to_share_memory() -> None:
    compiled = on_plugdnn(writes_rows)
    compiled(torch.randn(4, 4), torch.randn(4, 4))
    ours = torch.randn(6, 4)
    theirs = ours.clone()
    assert_same(compiled(ours[:4], ours[2:]), writes_rows(theirs[:4], theirs[2:]))


def test_inputs_of_any_layout() -> None:
    model = perceptron()
    compiled = on_plugdnn(model)
    for x in (
        torch.randn(16, 5).t(),
        torch.randn(9, 40)[1::2, 3:35:2],
        torch.randn(16).expand(3, 16),
        torch.randn(16),
    ):
        assert_same(compiled(x), model(x))


def test_every_update_of_a_weight_is_seen() -> None:
    model, x = perceptron(), torch.randn(3, 16)
    compiled, first = on_plugdnn(model), model.get_parameter("0.weight")
    compiled(x)
    first.data.mul_(2)
    assert_same(compiled(x), model(x))
    first.data = torch.randn(32, 16)
    assert_same(compiled(x), model(x))


@pytest.mark.parametrize("freeze", [False, True])
def test_a_model_may_change_its_type(freeze: bool) -> None:
    model, x = nn.Sequential(nn.Embedding(10, 16), perceptron()), torch.tensor([1, 9])
    compiled = on_plugdnn(model, freeze=freeze)
    for dtype in (torch.float32, torch.bfloat16):
        model.to(dtype)
        found, expected = compiled(x), model(x)
        assert found.dtype == dtype
        assert distance(found, expected) < (1e-5 if dtype == torch.float32 else 0.02)


def test_frozen_models_of_one_class_keep_their_own_weights() -> None:
    x = torch.randn(3, 16)
    models = [perceptron(), perceptron()]
    for model in models * 2:
        assert_same(on_plugdnn(model, freeze=True)(x), model(x))
    models[0].load_state_dict(perceptron().state_dict())
    assert_same(on_plugdnn(models[0], freeze=True)(x), models[0](x))


def test_frozen_weights_may_move() -> None:
    def embedder() -> nn.Module:
        return nn.Sequential(nn.Embedding(50, 16), perceptron())

    model, x = embedder(), torch.tensor([1, 49])
    compiled = on_plugdnn(model, freeze=True)
    compiled(x)
    model.share_memory()
    successor = embedder()  # Its weights are likely to lie where the first one's did.
    assert_same(on_plugdnn(successor, freeze=True)(x), successor(x))
    assert_same(compiled(x), model(x))
    model.bfloat16().float()
    assert_same(compiled(x), model(x))


def test_a_frozen_model_can_be_freed() -> None:
    model = perceptron()
    on_plugdnn(model, freeze=True)(torch.randn(3, 16))
    memory = weakref.ref(model.get_parameter("0.weight").untyped_storage())
    del model
    gc.collect()
    assert memory() is None


def test_a_frozen_model_may_still_count_in_a_buffer() -> None:
    model = nn.Sequential(nn.Linear(16, 4), nn.BatchNorm1d(4))
    compiled, x = on_plugdnn(model, freeze=True), torch.randn(8, 16)
    compiled(x)
    compiled(x)
    assert model.get_buffer("1.num_batches_tracked") == 2
    torch.testing.assert_close(model.get_buffer("1.running_mean"), 0.19 * model[0](x).mean(0))


def test_an_empty_batch() -> None:
    model = perceptron()
    compiled = on_plugdnn(model, dynamic=True)
    for batch in (3, 0, 1):
        x = torch.randn(batch, 16)
        assert_same(compiled(x), model(x))


@pytest.mark.parametrize("freeze", [False, True])
def test_autocast(freeze: bool) -> None:
    model, x = nn.Sequential(perceptron(), nn.LayerNorm(8), nn.Softplus(3, 1)), torch.randn(5, 16)
    compiled = on_plugdnn(model, freeze=freeze)
    with torch.autocast("cpu", torch.bfloat16):
        found, expected = compiled(x), model(x)
        assert any("bf16" in step.problem for step in plugdnn.explain(compiled, x).steps)
    assert found.dtype == expected.dtype
    assert distance(found, expected) < 0.02
    assert_same(compiled(x), model(x))


def test_autocast_and_no_grad_inside_the_model() -> None:
    def function(x: Tensor) -> Any:
        with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
            narrow = torch.ones_like(x) @ x.round()
        return narrow, x.detach() @ x.detach()

    x = torch.randn(4, 4, requires_grad=True)
    with torch.enable_grad():
        found = on_plugdnn(function)(x)
        assert torch.is_grad_enabled()
    assert_same(found, function(x))
    assert not any(tensor.requires_grad for tensor in found)


def test_a_graph_that_goes_through_aot_leaves_autocast_as_it_was() -> None:
    def function(x: Tensor) -> Any:
        with torch.autocast("cpu", torch.bfloat16):
            return (x @ x).t_()

    x = torch.randn(4, 4).round()
    assert_same(on_plugdnn(function)(x), function(x))
    assert not torch.is_autocast_enabled("cpu")
    torch.autocast_increment_nesting()
    assert torch.autocast_decrement_nesting() == 0


def test_inference_mode() -> None:
    with torch.inference_mode():
        model, x = perceptron(), torch.randn(3, 16)
        assert_same(on_plugdnn(model, freeze=True)(x), model(x))


def test_tangents_of_forward_mode_are_not_lost() -> None:
    model, x = perceptron(), torch.randn(3, 16)
    compiled = on_plugdnn(model)
    compiled(x)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, torch.ones_like(x))
        assert_same(forward_ad.unpack_dual(compiled(dual)), forward_ad.unpack_dual(model(dual)))


def test_indices_and_masks_that_only_look_plain() -> None:
    def function(x: Tensor, shown: Tensor) -> Any:
        count = torch.arange(4)
        rows, columns = count[:, None], count[None, :]
        masks = [(rows >= lowest) & shown[None, :] for lowest in (0, 1)]
        attended = [functional.scaled_dot_product_attention(x, x, x, mask) for mask in masks]
        return x[rows, columns], x[columns, rows], x[count, count], x[rows, columns[:, :3]], attended

    inputs = torch.randn(4, 4), torch.tensor([True, False, True, True])
    assert_same(on_plugdnn(function)(*inputs), function(*inputs))


def test_nan_and_infinity_spread_alike() -> None:
    def function(x: Tensor) -> Any:
        hidden = torch.tensor([[True], [False], [True], [True]]).expand(4, 4)
        attended = functional.scaled_dot_product_attention(x[1:], x[1:], x[1:], hidden)
        return (
            x.relu(),
            x.clamp(-1, 1),
            functional.max_pool2d(x, 2),
            x.softmax(-1),
            x.amax(1),
            x @ x,
            attended,
        )

    x = torch.randn(2, 1, 4, 4)
    x[0, 0, 0, 1], x[0, 0, 2, 2], x[0, 0, 3, 3] = torch.nan, torch.inf, -torch.inf
    assert_same(on_plugdnn(function)(x), function(x))


def test_integers_and_doubles_keep_every_bit() -> None:
    def function(x: Tensor, large: Tensor) -> Any:
        return large * 3 + 1, large.double() @ large.double(), x * (large % 7)

    inputs = torch.randn(4), 2**53 + torch.arange(4)
    found, expected = on_plugdnn(function)(*inputs), function(*inputs)
    assert all(map(torch.equal, found, expected))


@pytest.mark.parametrize("index", [10, -1, 2**32 + 1])
def test_an_index_out_of_range_raises_as_in_eager_mode(index: int) -> None:
    model = nn.Sequential(nn.Embedding(10, 16), perceptron())
    compiled = on_plugdnn(model)
    with pytest.raises(IndexError):
        compiled(torch.tensor([1, index]))
    assert_same(compiled(torch.tensor([1, 9])), model(torch.tensor([1, 9])))


def test_a_row_out_of_range_raises_as_in_eager_mode() -> None:
    compiled = on_plugdnn(lambda cache, row, x: cache.index_copy_(0, row, x @ x.t()) * 2)
    with pytest.raises(IndexError):
        compiled(torch.zeros(4, 1), torch.tensor([4]), torch.ones(1, 3))


def test_numbers_that_change_between_calls() -> None:
    def function(x: Tensor, factor: float, start: int) -> Any:
        return functional.layer_norm(x @ x.t() * factor / x.shape[0], x.shape[:1], eps=factor)[start:], x.shape[
            0
        ] + start

    compiled = on_plugdnn(function, dynamic=True)
    for rows, factor, start in [(5, 0.5, 2), (7, 0.5, 3), (7, 0.25, -3), (9, 0.25, -4)]:
        x = torch.randn(rows, 6)
        found, expected = compiled(x, factor, start), function(x, factor, start)
        assert_same(found, expected)
        assert found[1] == expected[1]


def test_a_graph_that_depends_on_data_stays_in_pytorch() -> None:
    def function(x: Tensor) -> Tensor:
        return (x @ x)[x[0] > 0]

    x = torch.randn(6, 6)
    compiled = on_plugdnn(function)
    assert_same(compiled(x), function(x))
    assert "depends on the data" in plugdnn.explain(compiled, x).leftovers[0].reason


def test_calls_from_several_threads() -> None:
    model = perceptron()
    compiled = on_plugdnn(model, dynamic=True, freeze=True)
    inputs = [torch.randn(2 + index % 90, 16) for index in range(300)]
    compiled(inputs[0])
    before = traces()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(torch.no_grad()(compiled), inputs))
    assert_same(found, list(map(model, inputs)))
    assert traces() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"freezing": True}, "no option 'freezing'. Its options are freeze, weights, backends, engine"),
        ({"weights": "int3"}, "'int8' or 'int4', not 'int3'"),
        ({"backends": "cpu_jet"}, "cpu_jet"),
    ],
)
def test_a_bad_option_is_an_error(options: dict[str, Any], message: str) -> None:
    with pytest.raises(Exception, match=message):
        on_plugdnn(perceptron(), **options)(torch.randn(3, 16))


def test_back_ends_are_selected_by_option_and_by_block() -> None:
    def plugins_used(model: Callable[..., Any]) -> set[str]:
        return {step.implementation.split(":")[0] for step in plugdnn.explain(model, torch.randn(3, 16)).steps}

    model = perceptron()
    assert plugins_used(on_plugdnn(model, backends="cpu_ref")) == {"cpu_ref"}
    compiled = on_plugdnn(model, freeze=True)
    assert plugins_used(compiled) == {"cpu_jit"}
    with plugdnn.backends("cpu_ref"):
        assert plugins_used(compiled) == {"cpu_ref"}
    assert plugins_used(compiled) == {"cpu_jit"}
