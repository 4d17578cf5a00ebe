"""What gives meaning to `sample` and `factor`. Each inference method has a handler of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, final

from ppl.errors import Error
from ppl.maths.symbolic import Real, Truth
from ppl.runtime.values import Function, Value
from ppl.source import Address

if TYPE_CHECKING:
    from ppl.runtime.run import Run


class GiveUp(Exception):
    """The model does something that has no symbolic form, so it must run off the graph."""


@final
class Impossible(Exception):
    """Ends an execution whose probability has become zero, and says where, and with what datum."""

    def __init__(self, at: Address, observed: tuple[Any, Value] | None = None) -> None:
        self.at = at
        self.observed = observed


class Handler:
    """This one is the top level's: it draws each choice from its prior, and refuses factors."""

    # Whether it matches choices by address. A `mem` call is then addressed by its arguments.
    addressed = False
    # Whether choices are drawn from their guides, and whether a search with a limit is running.
    guided = looks_ahead = False

    def __init__(self, run: Run) -> None:
        self.run = run
        # The log weight of the execution so far.
        self.score: Real = 0.0

    def sample(self, at: Address, dist: Any, options: dict[str, Value] | None) -> Value:
        self.run.dependencies.effects += 1
        return dist.sample(self.run.rng)

    def sample_to_match(self, at: Address, dist: Any, wanted: float | str) -> Value:
        """As `sample`, where the execution will be impossible unless the draw equals `wanted`."""
        return self.sample(at, dist, None)

    def factor(self, at: Address, score: Real) -> None:
        raise Error(
            "factor, condition and observe are allowed only inside inference",
            hint="put the model in a function, and write Infer(model), not Infer(model())",
        )

    def observe(self, at: Address, dist: Any, value: Value) -> None:
        self.factor(at, dist.log_likelihood(value))

    def note_inference(self) -> None:
        """Called when the execution runs an inference of its own."""

    def map_data(self, at: Address, data: list[Value], batch: int | None, f: Function) -> Value:
        """Run mapData in the algorithm's own way, or return NotImplemented."""
        return NotImplemented

    def over_rows(
        self, at: Address, f: Function, count: int, columns: Sequence[Sequence[Value]]
    ) -> list[Value] | None:
        """The results of a long loop, if the algorithm has a quicker way than a call a row."""
        return None


class SymbolicHandler(Protocol):
    """Gives meaning to branches, `mem` and errors on symbolic values. The graph's Tracer is one."""

    has_walls: bool

    def branch(self, test: Truth, yes: Callable[[], Value], no: Callable[[], Value]) -> Value: ...
    def each_case(self, unknown: Any, then: Callable[[Value], Value]) -> Value: ...
    def filtered(self, items: Any, tests: Any) -> Value: ...
    def memoized(self, key: Hashable, compute: Callable[[], Value]) -> Value: ...
    def cached(
        self, table: Any, key: Hashable, compute: Callable[[], Value], random: bool
    ) -> Value: ...
    def deterministic(self, key: Any, compute: Callable[[], Value]) -> Value: ...
    def put_off(self, function: Function, args: list[Value]) -> Value | None: ...
    def fail_if(self, test: Truth) -> None: ...
    def require_unguarded(self, action: str) -> None: ...
