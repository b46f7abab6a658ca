"""Models that need gradients."""

import copy
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch.nn import functional

from helpers import on_plugdnn
from plugdnn._torch.explanation import observe


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.projections, self.out = nn.LayerNorm(32), nn.Linear(32, 64), nn.Linear(32, 32)

    def forward(self, x: Tensor) -> Any:
        heads = self.projections(self.norm(x)).unflatten(-1, (8, 8)).transpose(1, 2)
        query, key, value = heads.split([4, 2, 2], 1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return x + functional.dropout(functional.gelu(self.out(attended.transpose(1, 2).flatten(2))), 0.2)


def convolutions() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=4),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(8, 6, 3, 2, 1, output_padding=1, groups=2),
    )


@pytest.mark.parametrize(
    ("make", "shape", "kinds"),
    [
        (
            Block,
            (3, 10, 32),
            {
                "mm",
                "addmm",
                "_scaled_dot_product_flash_attention_for_cpu",
                "_scaled_dot_product_flash_attention_for_cpu_backward",
            },
        ),
        (convolutions, (4, 3, 12, 12), {"convolution", "convolution_backward"}),
    ],
)
def test_training_follows_eager_mode(make: Callable[[], nn.Module], shape: tuple[int, ...], kinds: set[str]) -> None:
    def train(model: nn.Module, function: Callable[..., Any]) -> list[Any]:
        torch.manual_seed(1)
        optimizer, history = torch.optim.SGD(model.parameters(), 0.1), []
        for batch in (shape[0], shape[0], shape[0] + 2):
            x = torch.randn(batch, *shape[1:], requires_grad=True)
            optimizer.zero_grad()
            loss = function(x).square().mean()
            loss.backward()
            optimizer.step()
            history += [loss, x.grad]
        return [*history, model.state_dict()]

    ours = make()
    theirs, found = copy.deepcopy(ours), []
    with torch.enable_grad():
        seen = observe(lambda: found.extend(train(ours, on_plugdnn(ours))))
        torch.testing.assert_close(found, train(theirs, theirs), rtol=1e-4, atol=1e-6)
    wanted = {f"aten.{kind}" for kind in kinds}
    assert wanted <= {step.operator for step in seen.steps}
    assert not wanted & {each.operator for each in seen.leftovers}


def test_freezing_a_model_that_trains_warns() -> None:
    model = nn.Linear(4, 4)
    with torch.enable_grad(), pytest.warns(UserWarning, match="torch.no_grad"):
        on_plugdnn(model, freeze=True)(torch.ones(2, 4)).sum().backward()
    assert model.weight.grad is not None
    assert torch.equal(model.weight.grad, torch.full((4, 4), 2.0))


def test_two_ranks_reach_the_loss_of_eager_mode() -> None:
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run([*torchrun, Path(__file__).with_name("two_ranks.py")], text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the losses agree") == 2
