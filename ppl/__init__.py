"""ppl: a probabilistic programming language.

>>> import ppl
>>> ppl.run("Infer(() => flip(p) + flip(p))", data={"p": 0.5}).prob(1)
0.5
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from ppl.errors import Error

__version__ = "0.1.0"
__all__ = [
    "Distribution",
    "Error",
    "Fit",
    "Function",
    "Session",
    "compare",
    "read_fit",
    "regress",
    "run",
    "run_file",
]

if TYPE_CHECKING:
    from ppl.api import (
        Distribution,
        Fit,
        Function,
        Session,
        compare,
        read_fit,
        regress,
        run,
        run_file,
    )
else:

    def __getattr__(name: str) -> object:
        """The API loads on first use, because the command also imports this package."""
        if name in __all__:
            return getattr(import_module("ppl.api"), name)
        raise AttributeError(f"module 'ppl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext ppl` calls."""
    import_module("ppl.api.notebook").register(shell)
