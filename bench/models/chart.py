"""Speed-ups as a bar chart in SVG, which reads on a light page and on a dark one."""

import math
from collections.abc import Mapping
from html import escape

COLORS = {"eager": "#9aa0a6", "Inductor": "#e8a33d", "OpenVINO": "#9b7fd4", "plugdnn": "#2f81f7"}
LABELS_WIDTH, BARS_WIDTH, BAR, GAP, TOP = 230, 500, 13, 12, 58


def _text(x: float, y: float, words: str, anchor: str = "start", size: int = 13) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def _bar(x: float, y: float, width: float, route: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" fill="{COLORS[route]}"/>'


def chart(caption: str, seconds: Mapping[str, Mapping[str, float]]) -> str:
    """`seconds` has the time of each route, for each workload."""
    unit = BARS_WIDTH / math.ceil(max(row["eager"] / min(row.values()) for row in seconds.values()))
    parts = [_text(0, 16, caption)]
    for index, route in enumerate(COLORS):
        x = LABELS_WIDTH + 110 * index
        parts += [_bar(x, 30, BAR, route), _text(x + BAR + 5, 40, route)]
    y = TOP
    for title, row in seconds.items():
        parts.append(_text(LABELS_WIDTH - 10, y + len(row) * BAR / 2 + 3, title, "end"))
        for route, taken in row.items():
            ratio = row["eager"] / taken
            label = f"{ratio:.2f}x, {taken * 1e3:.3g} ms" if taken < 1 else f"{ratio:.2f}x, {taken:.3g} s"
            parts += [
                _bar(LABELS_WIDTH, y, ratio * unit, route),
                _text(LABELS_WIDTH + ratio * unit + 5, y + 10, label, size=11),
            ]
            y += BAR
        y += GAP
    size = f'width="{LABELS_WIDTH + BARS_WIDTH + 100}" height="{y}"'
    body = "\n".join(parts)
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="#7d8590">\n{body}\n</svg>\n'
