"""What a computation depends on, which tells whether its result can be used again."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, final

if TYPE_CHECKING:
    from ppl.inference.reuse import Remembered

# Stands in `Dependencies.reads` for a read of every field of globalStore.
WHOLE_STORE = "\ud800all"

# A few megabytes, counted in array items. Each result costs as much as 200 of those besides.
MOST_DERIVED, ITEMS_PER_RESULT = 100_000, 200


@final
class Dependencies:
    effects: int

    def __init__(self) -> None:
        # A count of what must not be skipped or repeated, such as output and random draws.
        self.effects = 0
        # If it is being noted: the fields of globalStore and the `mem` entries that were read.
        self.reads: set[Hashable] | None = None
        # Whether `===` has compared two objects, so that equal ones cannot stand in for each other.
        self.compares_identity = False
        # The results of nested exact inferences, for as long as the outermost inference lasts.
        self.remembered: Remembered | None = None
        # What has been worked out from some arrays, by their ids, until any array changes.
        self.derived: dict[object, Any] = {}
        # Those who keep a copy of some arrays and objects, and so must hear of changes to them.
        self.watchers: list[Callable[[Any], None]] = []

    def note_read(self, name: Hashable) -> None:
        if self.reads is not None:
            self.reads.add(name)

    def note_change(self, container: object) -> None:
        self.derived.clear()
        self.tell_watchers(container)

    def tell_watchers(self, changing: object) -> None:
        for watcher in self.watchers:
            watcher(changing)

    def derive(self, key: object, result: Any, size: int) -> None:
        """`result` must hold the arrays whose ids are in `key`, which have `size` items."""
        if len(self.derived) * (ITEMS_PER_RESULT + size) > MOST_DERIVED:
            self.derived.clear()
        self.derived[key] = result
