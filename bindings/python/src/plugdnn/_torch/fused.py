"""Steps that ATen has no operator for. These bodies define them, and run where a step is left to PyTorch."""

import torch
from torch import Tensor


def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    length: Tensor | None = None,
) -> Tensor:
    """Several heads of queries may share one of keys. Only the first `length` keys count."""
    if length is not None:
        key, value = key[..., : int(length), :], value[..., : int(length), :]
        mask = mask if mask is None else mask[..., : int(length)]
    grouped = min(query.dim(), key.dim(), value.dim()) > 2 and query.shape[-3] > key.shape[-3] == value.shape[-3]
    return torch.nn.functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=grouped
    )


def write_rows(buffer: Tensor, dim: int, starts: Tensor, rows: Tensor) -> Tensor:
    """Cuts `rows` into a piece for each start, and writes them in place. Nothing else reads the old buffer."""
    offsets = torch.arange(rows.shape[dim] // len(starts))
    return buffer.index_copy_(dim, (starts[:, None] + offsets).flatten(), rows)


def gelu_tanh(x: Tensor) -> Tensor:
    return torch.nn.functional.gelu(x, approximate="tanh")
