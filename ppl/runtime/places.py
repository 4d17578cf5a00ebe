"""Numbers addresses, so that equal ones can be recognised without comparing their whole paths."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any


class Places:
    def __init__(self) -> None:
        # For each number, the numbers of the addresses that are one step longer.
        self._after: list[dict[Hashable, int]] = [{}]
        self.forget_addresses()

    def forget_addresses(self) -> None:
        """Let go of an execution's addresses. Their numbers stay."""
        # Keeping each address keeps its id from being reused.
        self._known: dict[int, tuple[dict[Hashable, int], Any]] = {id(None): (self._after[0], None)}

    def of(self, at: Any) -> int:
        caller, step = at
        known = self._known.get(id(caller))
        if known is None:
            known = self._known[id(caller)] = self._after[self.of(caller)], caller
        return known[0].get(step) or self._add(known[0], step)

    def _add(self, steps: dict[Hashable, int], step: Hashable) -> int:
        steps[step] = len(self._after)
        self._after.append({})
        return steps[step]
