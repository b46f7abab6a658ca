"""blas_workload.py FOLDER: an unchanged program, alone or under torchrun. Each rank saves its results there."""

import os
import sys
from pathlib import Path

import numpy as np
import torch


def training(rank: int) -> dict[str, torch.Tensor]:
    layer = torch.nn.TransformerEncoderLayer(128, 2, 256, dropout=0.0, activation="gelu", batch_first=True)
    model = torch.nn.parallel.DistributedDataParallel(layer) if torch.distributed.is_initialized() else layer
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    torch.manual_seed(rank)
    for length in (70, 71):
        optimizer.zero_grad()
        (model(torch.randn(4, length, 128)) * torch.randn(128)).mean().backward()
        optimizer.step()
    inputs = torch.randn(4, 50, 128)
    assert torch.equal(layer(inputs), layer(inputs))
    return {"gradients": torch.cat([each.grad.flatten() for each in layer.parameters() if each.grad is not None])}


def products() -> dict[str, torch.Tensor]:
    a, b = torch.randn(300, 200), torch.randn(200, 100)
    x, y = a.numpy(), b.numpy()
    arrays = [x @ y, y.T @ x.T, x[5:, :90] @ y[:90, 7:], x @ y[:, 0], x[0] @ y, np.asfortranarray(x) @ y]
    return {
        "batch": torch.baddbmm(torch.ones(3, 100, 100), a.view(3, 100, 200), b.expand(3, -1, -1), beta=2, alpha=0.5),
        "vector": a.T @ a[:, 3],
        **{f"numpy {index}": torch.from_numpy(array) for index, array in enumerate(arrays)},
    }


if __name__ == "__main__":
    rank = int(os.environ.get("RANK", "0"))
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
    torch.manual_seed(0)
    torch.save(products() | training(rank), Path(sys.argv[1]) / f"{rank}.pt")
