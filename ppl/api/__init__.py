"""The Python API. Its names are exported by `ppl` itself."""

from ppl.api.bridge import Function
from ppl.api.distribution import Distribution
from ppl.api.session import Session, run, run_file

__all__ = ["Distribution", "Function", "Session", "run", "run_file"]
