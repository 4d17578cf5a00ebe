"""Writes out, on first use, the methods that the general tier calls millions of times."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from ppl.distributions.constraints import Range
from ppl.maths.straight import straightened


def on_first_use(cls: Any, name: str, write: Callable[[], Callable[..., Any]]) -> None:
    general = getattr(getattr(cls, name), "general", getattr(cls, name))

    def first_use(self: Any, *args: Any) -> Any:
        method: Any = write()
        method.general = general
        setattr(cls, name, method)
        return method(self, *args)

    first_use.general = general  # type: ignore[attr-defined]
    setattr(cls, name, first_use)


def constructor(cls: Any, checks_consistency: bool) -> Callable[..., None]:
    lines = [f"def init(self, {', '.join(f'{name}=None' for name in cls.parameters)}):"]
    for name, rule in cls.parameters.items():
        slow = f"self._accept({name!r}, {name})"
        if isinstance(rule, Range):
            quick = f"type({name}) is float and {rule.low!r} <= {name} <= {rule.high!r}"
            slow = f"{name} if {quick}{f' and {name}.is_integer()' * rule.whole} else {slow}"
        lines.append(f" self.{name} = {slow}")
    if checks_consistency:
        lines.append(" if self.consistent() is False: raise self._inconsistent()")
    namespace: dict[str, Any] = {"inf": inf}
    exec("\n".join(lines), namespace)
    return namespace["init"]


def quicken(cls: Any, name: str, formula: str) -> None:
    """Where its parameters and argument are floats, the method `name` is the method `formula`."""
    general = getattr(getattr(cls, name), "general", getattr(cls, name))
    definition = getattr(getattr(cls, formula), "general", getattr(cls, formula))
    numbers = [f"self.{parameter}" for parameter in cls.parameters]

    def write() -> Callable[..., Any]:
        if formula.startswith("draw"):
            return straightened(
                lambda rng, *given: definition(cls.unchecked(*given), rng),
                "self, rng",
                numbers,
                general,
                "rng.concrete",
            )
        return straightened(
            lambda _, *given: definition(cls.unchecked(*given), given[-1]),
            "self, x",
            [*numbers, "x"],
            general,
            "x == x",
        )

    on_first_use(cls, name, write)
