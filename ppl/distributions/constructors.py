"""Writes each distribution's constructor from its declared parameters, as a dataclass would."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import inf  # noqa: F401 (for the constructors' text)
from typing import Any

from ppl.distributions.constraints import Range
from ppl.runtime.generated import defined_by


def add_constructor(cls: Any, checks_consistency: bool) -> None:
    """It is written on first use, since writing them all would slow every start."""
    written = cache(lambda: _constructor(cls, checks_consistency))

    def first_use(self: Any, *args: Any) -> None:
        cls.__init__ = written()
        cls.__init__(self, *args)

    vars(first_use)["definition"] = written
    cls.__init__ = first_use


def _constructor(cls: Any, checks_consistency: bool) -> Callable[..., None]:
    lines = [f"def __init__(self, {', '.join(f'{name}=None' for name in cls.parameters)}):"]
    for name, rule in cls.parameters.items():
        slow = f"self._accept({name!r}, {name})"
        if isinstance(rule, Range):
            quick = f"type({name}) is float and {rule.low!r} <= {name} <= {rule.high!r}"
            slow = f"{name} if {quick}{f' and {name}.is_integer()' * rule.whole} else {slow}"
        lines.append(f" self.{name} = {slow}")
    if checks_consistency:
        lines.append(" if self.consistent() is False: raise self._inconsistent()")
    return defined_by("\n".join(lines), globals())
