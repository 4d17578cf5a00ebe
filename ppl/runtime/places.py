"""Numbers addresses, so that equal ones can be recognised without comparing their whole paths."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any


class Places:
    def __init__(self) -> None:
        self._numbers: dict[tuple[int, Hashable], int] = {}
        self.forget_addresses()

    def forget_addresses(self) -> None:
        """Let go of an execution's addresses. Their numbers stay."""
        # Keeping each address keeps its id from being reused.
        self._known: dict[int, tuple[int, Any]] = {id(None): (0, None)}

    def of(self, at: Any) -> int:
        caller, numbers = at[0], self._numbers
        known = self._known.get(id(caller))
        if known is None:
            known = self._known[id(caller)] = self.of(caller), caller
        key = known[0], at[1]
        return numbers.get(key) or numbers.setdefault(key, len(numbers) + 1)

    def again(self, place: int) -> int:
        """The place of a further choice made at the same address."""
        return self._numbers.setdefault((place, None), len(self._numbers) + 1)
