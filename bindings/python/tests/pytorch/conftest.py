from collections.abc import Iterator

import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_start() -> Iterator[None]:
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield
