"""Remembers exact inference that is nested in other inference, so that programs need no `cache`."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import final

from ppl.distributions.base import Distribution
from ppl.inference.fingerprint import Fingerprints
from ppl.runtime.dependencies import WHOLE_STORE
from ppl.runtime.late import UNSET
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value

# The documented limit on remembered results, which holds them to some tens of megabytes.
MAX_ENTRIES = 50_000
# A model's results are always looked up until this many look-ups have missed.
PATIENCE = 1_000


@final
class Remembered:
    """Lives as long as the outermost inference, during which no top-level variable can change."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.prints = Fingerprints(run)
        # With each result: what it read from the store and memory, misses included, and found.
        self.entries: dict[Hashable, tuple[Distribution, list[Hashable], Hashable]] = {}
        # For each model, how many look-ups have missed. A hit makes the count negative.
        self.misses: dict[str, int] = {}

    def result(self, model: Function, options: Hashable, infer: Callable[[], Value]) -> Value:
        dependencies = self.run.dependencies
        misses = self.misses[model.__name__] = self.misses.get(model.__name__, 0) + 1
        # A model that never repeats, as under `cache`, is looked up less and less often.
        if self.run.execution.edited or (misses > PATIENCE and misses % (misses // PATIENCE)):
            return infer()
        if len(self.entries) + self.prints.size() > MAX_ENTRIES:
            self.prints, self.entries = Fingerprints(self.run), {}
        prints, entries = self.prints, self.entries
        key = prints.of(model), options, dependencies.compares_identity
        result, reads, found = entries.get(key) or (None, [], None)
        if result is None or (reads and self._look_up(reads) != found):
            effects, outer_reads, dependencies.reads = (
                dependencies.effects,
                dependencies.reads,
                set(),
            )
            try:
                result, reads = infer(), list(dependencies.reads)
            finally:
                dependencies.reads = outer_reads
            if dependencies.effects == effects:
                entries[key] = result, reads, self._look_up(reads)
        else:
            self.misses[model.__name__] = -MAX_ENTRIES
        if dependencies.reads is not None:
            dependencies.reads.update(reads)
        return result

    def _look_up(self, reads: list[Hashable]) -> Hashable:
        store, memory = self.run.execution.store, self.run.execution.memory
        values = [
            store
            if name == WHOLE_STORE
            else store.get(name)
            if type(name) is str
            else memory.get(name, UNSET)
            for name in reads
        ]
        return self.prints.of(tuple(values))
