"""ppl: a probabilistic programming language."""

from ppl.errors import Error

__version__ = "0.1.0"
__all__ = ["Error"]
