"""The Python API. Its names are exported by `ppl` itself."""

from ppl.api.connection import Function
from ppl.api.distribution import Distribution
from ppl.api.fit import Fit
from ppl.api.session import Session, run, run_file
from ppl.api.workflow import compare, read_fit, regress

__all__ = [
    "Distribution",
    "Fit",
    "Function",
    "Session",
    "compare",
    "read_fit",
    "regress",
    "run",
    "run_file",
]
