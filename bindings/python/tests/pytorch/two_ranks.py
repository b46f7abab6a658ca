"""Trains one model twice under torchrun, eagerly and on plugdnn."""

from collections.abc import Callable
from typing import Any

import torch
from torch import distributed, nn

from plugdnn._torch.explanation import observe


def losses(wrap: Callable[[nn.Module], Callable[..., Any]]) -> torch.Tensor:
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(4, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(96, 64), nn.GELU(), nn.Linear(64, 1))
    # Small buckets make Dynamo cut the graph, as it does that of a large model.
    function = wrap(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.01))
    optimizer, history = torch.optim.SGD(model.parameters(), 0.05), []
    torch.manual_seed(1 + distributed.get_rank())
    x = torch.randn(32, 4, 8)
    for _ in range(20):
        optimizer.zero_grad()
        loss = (function(x) - x[:, 0, :1]).square().mean()
        loss.backward()
        optimizer.step()
        history.append(loss.detach())
    return torch.stack(history)


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    runs: list[torch.Tensor] = []
    assert observe(lambda: runs.append(losses(lambda model: torch.compile(model, backend="plugdnn")))).steps
    found = runs[0]
    torch.testing.assert_close(found, losses(lambda model: model), rtol=1e-4, atol=0)
    assert found[-1] < 0.9 * found[0]
    print("the losses agree")
    distributed.destroy_process_group()
