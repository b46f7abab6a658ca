"""PyTorch and NumPy compute the same under `plugdnn run` as without it."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]


@pytest.mark.parametrize(("launcher", "ranks", "options"), [([], 1, ["--backends", "cpu_jit"]), (TORCHRUN, 2, [])])
def test_results_agree_with_a_plain_run(tmp_path: Path, launcher: list[str], ranks: int, options: list[str]) -> None:
    program = [sys.executable, *launcher, str(Path(__file__).with_name("blas_workload.py")), str(tmp_path)]

    def results_under(*prefix: str) -> tuple[list[dict[str, torch.Tensor]], str]:
        done = subprocess.run([*prefix, *program], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [torch.load(tmp_path / f"{rank}.pt") for rank in range(ranks)], done.stderr

    plain, _ = results_under()
    served, report = results_under("plugdnn", "run", *options, "--")
    # Left to decide, plugdnn may lose every trial on another processor.
    assert "cpu_jit:" in report or (not options and "not clearly faster" in report)
    for expected, actual in zip(plain, served, strict=True):
        for name, value in expected.items():
            assert (actual[name] - value).norm() < 1e-5 * value.norm(), name
