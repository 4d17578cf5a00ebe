"""When the interpreter hands work over to native code, and how shared code tells them apart."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from ppl.runtime.run import Run

F = TypeVar("F", bound=Callable[..., Any])

# The machine compiles its parts of ppl from this same source, and reads this as True.
ON_MACHINE = False

# Takes how much of a job is done.
Report = Callable[[int], None]


def stays_in_python(function: F) -> F:
    """The machine calls out for this function, although it compiles the rest of the module."""
    vars(function)["stays_in_python"] = True
    return function


def asked_once(function: F) -> F:
    """For a pure function that stays in Python. The machine remembers its recent answers."""
    vars(function)["asked_once"] = True
    return stays_in_python(function)


def native_obstacle(run: Run) -> str | None:
    """Why the interpreter must do everything, if it must."""
    if not run.native:
        return "native code is turned off"
    if run.symbolic:
        return "it is being differentiated"
    return _system_obstacle()


@cache
def _system_obstacle() -> str | None:
    import mmap
    from importlib.util import find_spec

    if find_spec("llvmlite") is None:
        return "llvmlite is not installed"
    if not hasattr(mmap, "PROT_EXEC"):
        return None
    try:
        mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC).close()
    except OSError:
        return "this system forbids generating machine code"
    return None
