"""Charts as PNG and SVG files. Nothing here touches pyplot, the backend or rcParams."""

from __future__ import annotations

import re
from hashlib import sha256
from io import BytesIO
from math import ceil, sqrt
from textwrap import wrap
from threading import Lock

from matplotlib.figure import Figure
from matplotlib.text import Text

from ppl.viz.chart import Chart
from ppl.viz.painter import GREY, Painter, legible, size_of

# matplotlib shares its fonts and caches between figures.
_DRAWING = Lock()
_RANDOM_ID = re.compile(rb'(id="|href="#|url\(#)((?:[mph]|image|C\w+_)[0-9a-f]{10})\b')


def render(chart: Chart, format: str) -> bytes:
    if format not in ("png", "svg"):
        raise ValueError(f"an image's format must be 'png' or 'svg', not {format!r}")
    file = BytesIO()
    with _DRAWING:
        undated = {"Date": None} if format == "svg" else None
        figure_of(chart).savefig(file, format=format, dpi=130, metadata=undated)
    return _with_stable_ids(file.getvalue()) if format == "svg" else file.getvalue()


def figure_of(chart: Chart) -> Figure:
    count = len(chart.panels)
    if count == 1 and not chart.panels[0].title:
        chart = chart._replace(panels=[chart.panels[0]._replace(title=chart.title)], title="")
    columns = chart.columns or (count if count <= 3 else min(ceil(sqrt(count)), 4))
    rows = ceil(count / columns)
    sizes = [size_of(panel.body, columns) for panel in chart.panels]
    width, height = max(w for w, _ in sizes), max(h for _, h in sizes)
    figure = Figure((width * columns, height * rows + 0.3), layout="constrained", facecolor="white")

    def lines(texts: list[str], room: float) -> str:
        return "\n".join(line for text in texts for line in wrap(legible(text, 200), int(room)))

    painter = Painter()
    for place, panel in enumerate(chart.panels):
        if panel.body is None and not panel.notes:
            continue
        axes = figure.add_subplot(rows, columns, place + 1)
        painter.paint(axes, panel.body, width)
        notes = lines(list(panel.notes), width * 13)
        pad = 6 + 11 * len(notes.splitlines())
        if panel.title or notes:
            axes.set_title(lines([panel.title], width * 9) or " ", loc="left", size=11, pad=pad)
            above = {"xycoords": "axes fraction", "textcoords": "offset points"}
            axes.annotate(notes, (0, 1), (0, 4), va="bottom", size=8.5, color=GREY, **above)  # type: ignore[arg-type]
    painter.add_legend(figure)
    if chart.title:
        figure.suptitle(lines([chart.title], width * columns * 9), size=12, weight="bold")
    if chart.notes:
        figure.supxlabel(lines(list(chart.notes), width * columns * 13), size=8.5, color=GREY)
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)
    return figure


def _with_stable_ids(svg: bytes) -> bytes:
    """Replace the random names of an SVG's parts with ones that no other picture shares."""
    picture = sha256(_RANDOM_ID.sub(rb"\1", svg)).hexdigest()[:10].encode()
    numbers: dict[bytes, int] = {}
    return _RANDOM_ID.sub(
        lambda found: b"%si%s-%d" % (found[1], picture, numbers.setdefault(found[2], len(numbers))),
        svg,
    )
