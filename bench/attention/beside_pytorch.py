"""Times attention on cpu_jit and in PyTorch's scaled_dot_product_attention, and prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass
class Case:
    heads: int
    key_heads: int
    queries: int
    keys: int
    depth: int
    dt: str = "f32"
    causal: bool = False
    backward: bool = False

    def text(self) -> str:
        options = f"--dt={self.dt}" + " --flags=C" * self.causal + " --dir=bwd_dw" * self.backward
        return f"{options} h{self.heads}kv{self.key_heads}q{self.queries}s{self.keys}d{self.depth}"

    def flops(self) -> float:
        forward = 4 * self.heads * self.queries * self.keys * self.depth * (0.5 if self.causal else 1)
        return forward * (2.5 if self.backward else 1)


CASES = [
    Case(12, 12, 32, 32, 32),
    Case(12, 12, 197, 197, 64),
    Case(12, 12, 512, 512, 64),
    Case(12, 12, 512, 512, 64, "bf16"),
    Case(4, 4, 1024, 1024, 64, "bf16"),
    Case(4, 4, 1024, 1024, 64, "bf16", causal=True),
    Case(16, 4, 512, 512, 128, "bf16", causal=True),
    Case(12, 12, 1, 300, 64),
    Case(32, 8, 1, 4096, 128, "bf16"),
    Case(4, 4, 512, 512, 64, backward=True),
    Case(4, 4, 512, 512, 64, "bf16", backward=True),
]


def median_seconds(call: Callable[[], object]) -> float:
    samples: list[float] = []
    while len(samples) < 7 or sum(samples) < 0.2:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def time_pytorch(case: Case) -> float:
    def tensor(heads: int, rows: int) -> torch.Tensor:
        dtype = torch.bfloat16 if case.dt == "bf16" else torch.float32
        return torch.randn(1, heads, rows, case.depth, dtype=dtype, requires_grad=case.backward)

    queries = tensor(case.heads, case.queries)
    keys, values = tensor(case.key_heads, case.keys), tensor(case.key_heads, case.keys)

    def forward() -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=case.causal, enable_gqa=case.heads != case.key_heads
        )

    if not case.backward:
        return median_seconds(forward)
    result = forward()
    gradient = torch.randn_like(result)
    return median_seconds(lambda: torch.autograd.grad(result, (queries, keys, values), gradient, retain_graph=True))


def time_plugdnn(command: str, case: Case) -> float:
    arguments = [command, "compare", "--json", "--first", "--backends", "cpu_jit", f"sdpa {case.text()}"]
    report = json.loads(subprocess.run(arguments, check=True, capture_output=True).stdout)
    return float(report["problems"][0]["results"][0]["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="?", default="build/bin/plugdnn", help="the plugdnn command")
    command = parser.parse_args().command
    print(f"| `sdpa` | cpu_jit, µs | GFLOPS | PyTorch {torch.__version__}, µs | ratio |\n|---|--:|--:|--:|--:|")
    for case in CASES:
        ours, theirs = time_plugdnn(command, case), time_pytorch(case)
        gflops = case.flops() / ours / 1e9
        print(f"| `{case.text()}` | {ours * 1e6:,.0f} | {gflops:.0f} | {theirs * 1e6:,.0f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
