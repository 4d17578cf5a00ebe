"""The console of a notebook's cell, for the kernel and for `%%ppl`."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from io import StringIO
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from ppl.frontend.progress import DELAY, ProgressBar
from ppl.frontend.showing import caption, echo, is_sketched
from ppl.frontend.terminal import Terminal
from ppl.runtime.printing import harmless, show
from ppl.runtime.values import Row, Tabular, Value, keys_of

if TYPE_CHECKING:
    from ppl.viz import Chart

_ROWS_SHOWN = 20
# Seconds between updates of a progress bar, each of which is a message.
_INTERVAL = 0.5


class Bundle(NamedTuple):
    """One output in several forms, by media type. A front end shows the best that it can."""

    data: dict[str, str]
    metadata: dict[str, object]


class Cell(Terminal):
    """Text goes to the standard streams, which a notebook captures. The rest is published."""

    _tick: Callable[[], None] | None = None

    def publish(self, bundle: Bundle, place: str | None = None, *, again: bool = False) -> None:
        """Show an output. One with a `place` can be replaced, by publishing there `again`."""
        raise NotImplementedError

    def draw(self, chart: Chart, as_text: Callable[[], str]) -> None:
        self.publish(_chart_bundle(chart, as_text()))

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        if outermost := self._tick:
            yield lambda done: outermost()
            return
        bar, place, started = ProgressBar(StringIO(), label, total), uuid4().hex, monotonic()
        due, is_shown = started + DELAY, False

        def tick() -> None:
            nonlocal due, is_shown
            if (now := monotonic()) >= due:
                again, due, is_shown = is_shown, now + _INTERVAL, True
                self.publish(
                    Bundle({"text/plain": bar.text(now - started)}, {}), place, again=again
                )

        def report(done: int) -> None:
            bar.done = done
            tick()

        self._tick = tick
        try:
            yield report
        finally:
            self._tick = None
            if is_shown:
                self.publish(Bundle({}, {}), place, again=True)


def value_bundle(value: Value) -> Bundle:
    """A cell's last value: a distribution as a chart, and a summary or data as a table."""
    text = echo(value)
    if is_sketched(value):
        from ppl.viz.auto import overview

        return _chart_bundle(overview(value), text)
    if isinstance(value, list) and value and all(isinstance(row, Row) for row in value):
        names = keys_of(value[0])
        rows = [[show(row.get(name)) for name in names] for row in value[:_ROWS_SHOWN]]
        notes = [f"{len(rows)} of {len(value):,} rows"] * (len(value) > len(rows))
        return Bundle({"text/plain": text, "text/html": _table(names, rows, "", notes)}, {})
    # A value with a table of its own design keeps two spaces between its columns.
    header, *rows = (re.split("  +", line) for line in text.split("\n"))
    is_table = isinstance(value, Tabular) or hasattr(value, "draws")
    if is_table and rows and all(len(row) == len(header) for row in rows):
        return Bundle({"text/plain": text, "text/html": _table(header, rows)}, {})
    return Bundle({"text/plain": text}, {})


def _chart_bundle(chart: Chart, text: str) -> Bundle:
    from ppl.viz import render_image
    from ppl.viz.chart import Table

    tables = [
        _table(*panel.body, f"{chart.title} {panel.title}".strip(), panel.notes)
        for panel in chart.panels
        if isinstance(panel.body, Table)
    ]
    if len(tables) == len(chart.panels):
        return Bundle({"text/plain": text, "text/html": "".join(tables)}, {})
    image = render_image(chart, "png")
    # The image has two pixels for each of the screen's, and a PNG starts with its width.
    size = {"width": int.from_bytes(image[16:20]) // 2, "alt": caption(chart)}
    return Bundle({"text/plain": text, "image/png": b64encode(image).decode()}, {"image/png": size})


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str]], title: str = "", notes: Sequence[str] = ()
) -> str:
    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(harmless(text))}</{tag}>" for text in texts)

    heading = tagged("caption", [title]) if title else ""
    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
    # Without these classes, a notebook would take the text between two dollar signs for TeX.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table>{heading}'
        f"<thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', notes)}</div>"
    )
