"""`--report`: a program's source, output and charts as one self-contained page."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from ppl import __version__
from ppl.frontend.lexer import PplLexer
from ppl.frontend.showing import caption
from ppl.runtime.console import Console
from ppl.runtime.printing import harmless
from ppl.source import Source

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font-family: system-ui, sans-serif;
       color: #1f2328; background: white; }}
h1 {{ margin-bottom: 0; overflow-wrap: anywhere; }}
h2 {{ margin-top: 2rem; border-bottom: 1px solid #d1d9e0; }}
p, .linenos {{ color: #59636e; }}
pre {{ padding: 0.75rem 1rem; overflow-x: auto; background: #f6f8fa; line-height: 1.4; }}
pre.notice {{ background: #fff8e5; border-left: 4px solid #d4a72c; }}
img {{ display: block; max-width: min(100%, 44rem); margin: 1rem 0; }}
.linenos {{ margin-right: 1rem; user-select: none; }}
{colours}
</style>
<h1>{title}</h1>
<p>Run by ppl {version} with seed {seed}</p>
<h2>Output</h2>
{output}
<h2>Source</h2>
{source}
</html>
"""


class Report(Console):
    """Keeps everything that passes on its way to another console."""

    def __init__(self, console: Console, path: str) -> None:
        self.console = console
        self.path = Path(path)
        # Each is a kind, 'output', 'notice' or 'chart', and its HTML.
        self.parts: list[tuple[str, str]] = []
        # Find out now, and not after a long run, if the page cannot be written.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.open("a").close()

    def write(self, line: str) -> None:
        self.parts.append(("output", escape(harmless(line))))
        self.console.write(line)

    def warn(self, message: str) -> None:
        self.parts.append(("notice", escape(harmless(message))))
        self.console.warn(message)

    def explain(self, message: str) -> None:
        self.console.explain(message)

    def draw(self, chart: Any, as_text: Callable[[], str]) -> None:
        from ppl.viz import render_image

        image = b64encode(render_image(chart, "png")).decode()
        words = escape(caption(chart))
        self.parts.append(("chart", f'<img src="data:image/png;base64,{image}" alt="{words}">'))
        self.console.draw(chart, as_text)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        with self.console.progress(label, total) as report:
            yield report

    def save(self, source: Source, seed: int) -> None:
        blocks = []
        for kind, parts in groupby(self.parts, itemgetter(0)):
            html = "\n".join(part for _, part in parts)
            blocks.append(html if kind == "chart" else f'<pre class="{kind}">\n{html}</pre>')
        formatter = HtmlFormatter(linenos="inline", style="xcode")
        page = _PAGE.format(
            title=escape(Path(source.name).name),
            version=__version__,
            seed=seed,
            colours="\n".join(formatter.get_token_style_defs(".highlight")),
            output="\n".join(blocks) or "<p>The program printed nothing.</p>",
            source=highlight(source.text, PplLexer(stripnl=False), formatter),
        )
        self.path.write_text(page, encoding="utf-8", errors="backslashreplace")
