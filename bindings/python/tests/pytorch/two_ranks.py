"""Trains one model twice under torchrun, eagerly and on plugdnn."""

from collections.abc import Callable
from typing import Any

import torch
from torch import distributed, nn

from plugdnn._torch.explanation import observe


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters, self.hidden, self.last = nn.Conv1d(4, 16, 3), nn.Linear(96, 4096), nn.Linear(4096, 1)

    def forward(self, x: torch.Tensor) -> Any:
        return self.last(nn.functional.gelu(self.hidden(self.filters(x).relu().flatten(1))))


def losses(wrap: Callable[[nn.Module], Callable[..., Any]]) -> torch.Tensor:
    torch.manual_seed(0)
    model = Model()
    # Dynamo cuts the graph where the weights fill a bucket.
    function = wrap(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1))
    optimizer, history = torch.optim.SGD(model.parameters(), 0.005), []
    torch.manual_seed(1 + distributed.get_rank())
    x = torch.randn(32, 4, 8)
    for _ in range(20):
        optimizer.zero_grad()
        loss = (function(x) - x[:, 0, :1]).square().mean()
        loss.backward()
        optimizer.step()
        history.append(loss.detach())
    with torch.no_grad():
        history.append((function(x) - x[:, 0, :1]).square().mean())
    return torch.stack(history)


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    runs: list[torch.Tensor] = []
    assert observe(lambda: runs.append(losses(lambda model: torch.compile(model, backend="plugdnn")))).steps
    found = runs[0]
    torch.testing.assert_close(found, losses(lambda model: model), rtol=1e-4, atol=0)
    assert found[-1] < 0.95 * found[0]
    print("the losses agree")
    distributed.destroy_process_group()
