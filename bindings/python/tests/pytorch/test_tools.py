"""plugdnn.explain, plugdnn.compare and plugdnn.compile."""

from pathlib import Path
from typing import Any

import pytest
import torch
from torch import Tensor, nn

import plugdnn
from helpers import assert_same, on_plugdnn
from test_models import bert, llama, text


class Sorter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({"<first>": nn.Linear(16, 32), "last": nn.Linear(32, 8)})

    def forward(self, x: Tensor) -> Any:
        return self.layers["last"](self.layers["<first>"](x).relu().sort().values)


class Counter(nn.Module):
    total: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(6, 6)
        self.register_buffer("total", torch.zeros(6))

    def forward(self, x: Tensor, *, scale: int) -> Any:
        self.total += self.linear(x.view(-1, 6)).sum(0)
        x *= scale
        return {"total": self.total + 0}


def test_explain_lists_steps_and_what_stayed() -> None:
    explanation = plugdnn.explain(Sorter(), torch.randn(3, 16), options={"freeze": True})
    assert explanation.partitions == 2
    products = [step for step in explanation.steps if "matmul" in step.problem]
    assert [step.layer for step in products] == ["layers.<first>", "layers.last"]
    assert "relu" in products[0].problem
    assert [(each.operator, each.reason) for each in explanation.leftovers] == [
        ("aten.sort", "plugdnn has no such operator")
    ]
    assert products[0].implementation in str(explanation)
    assert plugdnn.explain(products[0].problem)[0].implementation


def test_compare_checks_times_and_writes_a_page(tmp_path: Path) -> None:
    page = tmp_path / "page.html"
    comparison = plugdnn.compare(Sorter(), torch.randn(3, 16), ["cpu_jit", "cpu_ref"], html=page, seconds=0)
    assert [(result.name, result.verdict) for result in comparison.results[1:]] == [
        ("cpu_jit", "right"),
        ("cpu_ref", "right"),
    ]
    for result in comparison.results[1:]:
        assert all(name.startswith(result.name) for name in result.implementations["layers.last"])
    assert all(result.layers["layers.last"] > 0 for result in comparison.results)
    assert "eager PyTorch" in str(comparison)
    assert "layers.&lt;first&gt;" in page.read_text()


def test_compare_flags_a_result_that_differs() -> None:
    def function(x: Tensor) -> Tensor:
        return x @ x + 0.01 * torch.compiler.is_compiling()

    comparison = plugdnn.compare(function, torch.randn(4, 4), seconds=0)
    assert not comparison.is_right
    assert "WRONG" in str(comparison)


@pytest.mark.parametrize("fault", [0, 100])
def test_compare_blames_no_back_end_for_eager_modes_rounding(fault: float) -> None:
    class Cancelling(nn.Linear):
        def forward(self, x: Tensor) -> Tensor:
            return super().forward(x) + 100 - 100 + fault * torch.compiler.is_compiling()

    comparison = plugdnn.compare(Cancelling(16, 16).bfloat16(), torch.randn(8, 16).bfloat16(), seconds=0)
    assert comparison.results[1].error > 0.1
    assert comparison.is_right == (fault == 0)


def test_compare_never_compares_a_back_end_with_itself() -> None:
    with pytest.raises(ValueError, match="same back ends"):
        plugdnn.compare(on_plugdnn(Sorter(), backends="cpu_ref"), torch.randn(3, 16), ["cpu_jit"], seconds=0)
    with pytest.raises(plugdnn.Error, match="cpu_jet"):
        plugdnn.compare(Sorter(), torch.randn(3, 16), ["cpu_jet"], seconds=0)


def test_an_exported_encoder_with_dynamic_sizes() -> None:
    model = bert()
    sizes = {0: torch.export.Dim("batch", max=8), 1: torch.export.Dim("length", max=64)}
    exported = torch.export.export(model, (), text(), dynamic_shapes=dict.fromkeys(text(), sizes))
    program = plugdnn.compile(exported, {"freeze": True})
    for inputs in (text(), text(3, 20), text(1, 7)):
        assert_same(program(**inputs), model(**inputs))
    assert plugdnn.explain(program, **text()).partitions == 1
    with pytest.raises(Exception, match="64"):
        program(**text(2, 65))


def test_an_exported_program_never_misreads_weights_of_another_type() -> None:
    model, x = nn.Linear(6, 6), torch.ones(2, 6)
    program = plugdnn.compile(torch.export.export(model, (x,)))
    program(x)
    program.module.to(torch.bfloat16)
    with pytest.raises(RuntimeError, match="same dtype"):
        program(x)


def test_an_exported_decoder() -> None:
    model, inputs = llama(), text() | {"use_cache": False}
    assert_same(plugdnn.compile(torch.export.export(model, (), inputs))(**inputs), model(**inputs))


def test_an_exported_program_writes_in_place_and_checks_its_inputs() -> None:
    model = Counter()
    program = plugdnn.compile(torch.export.export(model, (torch.ones(4, 3),), {"scale": 2}))
    x = torch.randn(3, 4).t()
    before = x.clone()
    once = model.linear(x.reshape(-1, 6)).sum(0)
    assert_same(program(x, scale=2), once)
    assert torch.equal(x, 2 * before)
    assert_same(program(before, scale=2), 2 * once)
    with pytest.raises(TypeError, match="float64"):
        program(x.double(), scale=2)
    with pytest.raises(Exception, match="equal to 2"):
        program(x, scale=3)
