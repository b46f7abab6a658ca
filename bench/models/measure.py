"""Times whole models in eager PyTorch, Inductor, OpenVINO and plugdnn, and draws the chart."""

import argparse
import multiprocessing
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from chart import COLORS, chart
from workloads import WORKLOADS, Workload

PRECISIONS = {"f32": torch.float32, "bf16": torch.bfloat16}
# The distance from eager PyTorch's result, over that result's length.
TOLERANCES = {"f32": 1e-4, "bf16": 0.1}
SECONDS_TIMED = 1


def in_openvino(workload: Workload, precision: str) -> Callable[[], torch.Tensor]:
    import openvino

    inputs = workload.inputs(torch.float32)
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.onnx")
        torch.onnx.export(workload.model(torch.float32), (), file, kwargs=inputs, verbose=False)
        request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    return lambda: torch.from_numpy(request.infer(arrays, share_inputs=True, share_outputs=True)[0])


def prepare(workload: Workload, precision: str, route: str) -> Callable[[], torch.Tensor]:
    if route == "OpenVINO":
        return in_openvino(workload, precision)
    model = workload.model(PRECISIONS[precision])
    if route == "Inductor":
        model.compile(options={"freezing": True})
    elif route == "plugdnn":
        model.compile(backend="plugdnn", options={"freeze": True})
    return workload.call(model, workload.inputs(PRECISIONS[precision]))


def median_seconds(call: Callable[[], Any]) -> float:
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < SECONDS_TIMED:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def measure(workload: Workload, precision: str, route: str) -> tuple[float, Any]:
    warnings.simplefilter("ignore")
    with torch.no_grad():
        call = prepare(workload, precision, route)
        call()
        result = call().double().numpy()
        return median_seconds(call), result


def measure_apart(workload: Workload, precision: str, route: str) -> tuple[float, torch.Tensor]:
    """In a process of its own, so that no route's threads or memory disturb another's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, result = process.submit(measure, workload, precision, route).result()
    return seconds, torch.from_numpy(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression over titles, such as 'BERT.*f32'")
    parser.add_argument("--chart", type=Path, default=Path("build/models.svg"))
    options = parser.parse_args()

    table: dict[str, dict[str, float]] = {}
    for workload in WORKLOADS:
        for precision in PRECISIONS:
            if not re.search(options.only, title := f"{workload.title}, {precision}"):
                continue
            # OpenVINO generates text through a library of its own, and not with transformers.
            routes = [route for route in COLORS if route != "OpenVINO" or not workload.generates]
            runs = {route: measure_apart(workload, precision, route) for route in routes}
            table[title] = {route: seconds for route, (seconds, _) in runs.items()}
            for route, (seconds, result) in runs.items():
                error = float((result - runs["eager"][1]).norm() / runs["eager"][1].norm())
                speed_up = runs["eager"][0] / seconds
                print(f"{title:30} {route:9} {seconds * 1e3:9.2f} ms {speed_up:5.2f}x  error {error:.0e}", flush=True)
                if route == "plugdnn" and not error < TOLERANCES[precision]:
                    raise SystemExit("plugdnn's result is wrong")
    if not table:
        parser.error(f"no title matches {options.only}")
    processor = torch.cpu.get_capabilities()["cpu_name"]
    options.chart.write_text(chart(f"Speed over eager PyTorch. {processor}, {torch.get_num_threads()} threads.", table))
    print(f"The chart is in {options.chart}")


if __name__ == "__main__":
    main()
