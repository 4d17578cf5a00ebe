"""The named tensors that optimisation adjusts. They last for the session."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from hashlib import blake2b

from ppl.runtime.handlers import GiveUp
from ppl.runtime.run import Run, current
from ppl.runtime.tensor import Tensor
from ppl.runtime.values import Host
from ppl.source import Address, Span

# The step of an address that stands for whichever item a mini-batch picks.
ANY_ITEM = object()
# The names of addresses are remembered only to save time, so this bounds their memory.
MOST_ADDRESSES_KEPT = 100_000
# Gives a parameter as an optimiser sees it: at its latest value, and differentiable.
Live = Callable[[str, Tensor], Tensor]


class Parameters:
    def __init__(self) -> None:
        self.sets: dict[str, dict[str, Tensor]] = {}
        self.id = "run-0"
        self.base: Address = None
        self.live: Live | None = None
        # A new default guide's width is the softplus of this.
        self.first_stretch = 0.0
        # The names of the parameters that hold such a guide's shift and width.
        self.continuous: set[str] = set()
        self._names: dict[tuple[str, Hashable], str] = {}
        # Keeping each address keeps its id from being reused.
        self._named: dict[int, tuple[str, Address]] = {}

    @property
    def values(self) -> dict[str, Tensor]:
        current().has_parameters = True
        return self.sets.setdefault(self.id, {})

    def fetch(self, name: str, initial: Callable[[], Tensor]) -> Tensor:
        values = self.values
        if name not in values:
            values[name] = initial()
        return self.live(name, values[name]) if self.live else values[name]

    @contextmanager
    def scope(self, base: Address, live: Live | None = None) -> Iterator[None]:
        """Default names start from `base`, so that every inference on a model finds the same."""
        outer = self.base, self.live, self._named
        self.base, self.live, self._named = base, live or self.live, {}
        try:
            yield
        finally:
            self.base, self.live, self._named = outer

    def name_at(self, at: Address) -> str:
        """A digest of the path of calls, which stays short however deep they go."""
        if len(self._named) > MOST_ADDRESSES_KEPT:
            self._named.clear()
        named, path = self._named if self.base else {}, []
        while at is not None and at is not self.base and id(at) not in named:
            path.append(at)
            at = at[0]
        name = named.get(id(at), ("@",))[0]
        for place in reversed(path):
            # Only a tracer adds a distribution to an address, as one case of a random one.
            if not isinstance(step := place[1], Host):
                name = self._names.get((name, step)) or self._extend(name, step)
            named[id(place)] = name, place
        return name

    def _extend(self, name: str, step: Hashable) -> str:
        if step is ANY_ITEM:
            raise GiveUp("the items of a mini-batch have parameters of their own")
        label = (step.start, step.text) if isinstance(step, Span) else step
        digest = blake2b(ascii((name, label)).encode(), digest_size=8).hexdigest()
        return self._names.setdefault((name, step), f"@{digest}")


def parameters_of(run: Run) -> Parameters:
    return run.part(Parameters)
