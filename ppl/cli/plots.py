"""`--plots`: charts as image files."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from ppl.errors import Error
from ppl.frontend.terminal import Terminal


class PlottingTerminal(Terminal):
    """Writes NAME-TAG-01.png and so on. The tag tells apart programs that share a name."""

    def __init__(self, options: Namespace, name: str, identity: str) -> None:
        super().__init__(verbose=options.verbose)
        self.folder = Path(options.plots)
        self.format = options.plot_format
        tag = sha256(os.fsencode(identity)).hexdigest()[:8]
        self.prefix = f"{Path(name).stem.strip('<>')}-{tag}"
        self.count = 0
        self.folder.mkdir(parents=True, exist_ok=True)

    def draw(self, chart: Any, as_text: Callable[[], str]) -> None:
        from ppl.viz import render_image

        self.count += 1
        path = self.folder / f"{self.prefix}-{self.count:02}.{self.format}"
        image = render_image(chart, self.format)
        try:
            path.write_bytes(image)
        except OSError as problem:
            raise Error(f"cannot write {path}: {problem.strerror}") from None
        self.warn(f"wrote {path}")
