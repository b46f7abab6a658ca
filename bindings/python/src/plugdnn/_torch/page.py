"""A comparison as a web page, in the style of `plugdnn compare --html`."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

import torch

from .. import _native
from .comparison import Comparison, Result

_ASSETS = Path(__file__).parents[1] / "share" / "plugdnn" / "page"


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]], numeric: range) -> str:
    head = "".join(
        f'<th class="{"number" * (at in numeric)}"><button>{escape(heading)}</button></th>'
        for at, heading in enumerate(headings)
    )
    body = "".join(f"<tr>{''.join(row)}</tr>\n" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>\n"


def _summary(comparison: Comparison) -> str:
    headings, *rows = comparison.summary()
    cells = (
        [
            f"<td>{escape(name)}</td>",
            *(f'<td data-value="{number.removesuffix("x")}">{number}</td>' for number in numbers),
            f'<td class="{"wrong" * (verdict != "right")}">{escape(verdict)}</td>',
        ]
        for name, *numbers, verdict in rows
    )
    return _table(headings, cells, range(1, 5))


def _layer_cell(result: Result, layer: str) -> str:
    if layer not in result.layers:
        return '<td data-value="0"></td>'
    names = "".join(f"<small>{escape(name)}</small>" for name in sorted(result.implementations.get(layer, ())))
    return f'<td data-value="{result.layers[layer]:g}">{result.layers[layer] * 1e3:.3f}{names}</td>'


def _layers(comparison: Comparison) -> str:
    rows = (
        [
            f"<td>{escape(layer or '(the model)')}</td>",
            *(_layer_cell(result, layer) for result in comparison.results),
        ]
        for layer in comparison.layers()
    )
    headings = ["layer", *(f"{result.name}, ms" for result in comparison.results)]
    return _table(headings, rows, range(1, len(headings)))


def page(comparison: Comparison) -> str:
    processor = torch.cpu.get_capabilities()["cpu_name"]
    setting = (
        f"{processor}, {torch.get_num_threads()} threads. plugdnn {_native.version()}, PyTorch {torch.__version__}."
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>plugdnn.compare</title>
<style>
{(_ASSETS / "report.css").read_text()}</style></head><body>
<h1>plugdnn.compare</h1>
<p>{escape(setting)}</p>
{_summary(comparison)}<h2>By layer</h2>
<p>Times are medians of three calls. A step that fuses layers counts for one of them, and the others are blank.</p>
{_layers(comparison)}<script>
{(_ASSETS / "sort_table.js").read_text()}</script></body></html>
"""
