"""Runs a model once on symbolic choices."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from math import inf, nan

from ppl.distributions.base import Compound, Counting, Distribution, Scalar
from ppl.distributions.supports import REALS
from ppl.errors import Error
from ppl.maths.functions import negation, where
from ppl.maths.symbolic import SELECT, Op, Real, Undecided
from ppl.native.graph.branching import Guard, holds
from ppl.native.graph.choices import (
    Choice,
    drifting_choice,
    join,
    parameter_check,
    scalar_choice,
    truncated,
    validity,
)
from ppl.native.graph.deferred import Deferred, Needed, defer
from ppl.native.graph.layout import Layout
from ppl.native.graph.merging import MustFuse
from ppl.native.graph.nodes import FACTOR, Node, Union, possible_values
from ppl.native.graph.remembering import Remembering
from ppl.native.graph.sharing import Alternatives, taken
from ppl.native.graph.walking import in_order
from ppl.runtime.handlers import GiveUp, Impossible
from ppl.runtime.run import ACTIVE, Run
from ppl.runtime.values import Function, Value
from ppl.runtime.work import Hot
from ppl.source import Address

# With this few choices, a step in the density is left to Metropolis-Hastings and not to NUTS.
FEW_CHOICES = 10


class Tracer(Remembering):
    """`mode` says what the graph is for: independent "draws", "MH", "NUTS" or "enumerate"."""

    def __init__(self, run: Run, mode: str, refuse_guides: bool = False) -> None:
        super().__init__(run)
        self.mode = mode
        self.refuse_guides = refuse_guides
        self.choices: list[Choice] = []
        # What each call of `sample` gave, and each call of `observe` saw.
        self.sampled: list[tuple[Guard | None, Distribution, Value]] = []
        self.observed: list[tuple[Guard | None, Distribution, Value, Address]] = []
        self.weights: list[tuple[Guard | None, Real]] = []
        # Whether a `condition`, or the edge of a support, can rule an execution out.
        self.has_walls = False
        # Whether any weight comes from `factor`, and not from `observe` or `condition`.
        self.has_factors = False
        self.defers = False
        self._deferred: list[Deferred] = []
        self.branched_before_factor = False
        self._alternatives = Alternatives()
        self.validities: dict[Hashable, tuple[object, Real]] = {}

    def trace_once(self, at: Address, model: Function) -> Graph:
        with self.active():
            result = Layout(self.run.execution.outliving(model(at)))
            if not all(call.is_read for call in self._deferred):
                raise Needed
            if self._deferred and self.merger.parts_fused:
                raise MustFuse
            return Graph(self, result)

    def put_off(self, function: Function, args: list[Value]) -> Value | None:
        # A random argument with few cases is better split, which may leave nothing to put off.
        splits = any(type(x) is Union or (type(x) is Node and possible_values(x)) for x in args)
        if splits or not self.defers or self.run.handler is not self or self.run.execution.edited:
            return None
        # Under a guard, a function that changes its argument gives up.
        outer, self.guard = self.guard, Guard(self.guard)
        dependencies = self.run.dependencies
        compared, dependencies.compares_identity = dependencies.compares_identity, False
        try:
            call = defer(function, args)
            # Each draw's objects are built anew, so the call could not tell which is which.
            call = None if dependencies.compares_identity else call
        finally:
            self.guard, dependencies.compares_identity = outer, compared
        self._deferred += [call] if call is not None else []
        return call

    @contextmanager
    def active(self) -> Iterator[None]:
        run, token = self.run, ACTIVE.set(self.run)
        dependencies = run.dependencies
        remembered, dependencies.remembered = dependencies.remembered, None
        outer = run.tracer, run.symbolic, dependencies.reads, dependencies.effects
        compared, dependencies.compares_identity = dependencies.compares_identity, False
        try:
            with run.inference(self):
                run.tracer, run.symbolic, dependencies.reads = self, True, None
                yield
            if dependencies.compares_identity:
                self.require_identities()
        except (GiveUp, RecursionError):
            raise
        except Undecided:
            raise GiveUp("it uses a random value where a known one is needed") from None
        except Hot:
            raise GiveUp("tracing it would take too long") from None
        except (Error, Impossible):
            raise GiveUp("it ends in an error") from None
        except Exception as exception:
            raise GiveUp(f"an operation has no symbolic form ({exception})") from None
        finally:
            ACTIVE.reset(token)
            dependencies.compares_identity |= compared
            run.tracer, run.symbolic, dependencies.reads, dependencies.effects = outer
            dependencies.remembered = remembered

    def sample(self, at: Address, dist: Distribution, options: Value) -> Value:
        options = options or {}
        kernel, init = options.get("driftKernel"), options.get("init")
        if self.refuse_guides and options.get("guide"):
            raise GiveUp("a choice has a guide")
        if kernel and self.mode == "MH":
            self._require_valid(dist, always=True)
            choice, value = drifting_choice(at, dist, self.guard, lambda x: kernel(at, x), init)
            self._add(choice)
        elif isinstance(dist, Scalar):
            value = self._scalar(at, dist, init)
        else:
            assert isinstance(dist, Compound)
            if init is not None and self.mode != "draws":
                raise GiveUp("init is given for a whole vector")
            self._require_valid(dist)
            parts = count()
            value = dist.assemble(lambda part: self._scalar((at, next(parts)), part, None))
        self.sampled.append((self.guard, dist, value))
        return value

    def _scalar(self, at: Address, dist: Scalar, init: Value) -> Value:
        self._require_valid(dist)
        guard = self.guard
        twin = guard and self._alternatives.twin(at, dist, guard)
        if guard and twin:
            value = join(twin, dist, guard, taken(guard), self.mode)
            if (check := parameter_check(dist)) is not None:
                self.checks.append((guard, check))
        else:
            choice, value = scalar_choice(at, dist, guard, self.mode, init)
            self._add(choice)
            if guard and not (choice.centring or choice.init):
                self._alternatives.offer(choice, guard)
        if self.cut_depth and isinstance(dist, Counting) and dist.support.high == inf:
            value, cap = truncated(value, dist)
            self.cutoffs.append((guard, where(value < cap, 0.0, nan)))
            # A count just short of the cap is a fault too, since a condition may hide the cap.
            self.fail_if(value >= cap - 2.0)
        return value

    def _add(self, choice: Choice) -> None:
        self.note_choice()
        self.choices.append(choice)

    def _require_valid(self, dist: Distribution, always: bool = False) -> None:
        """A distribution that is one node of the graph checks its own parameters."""
        if dist.parameters and (always or not getattr(dist, "numeric", False)):
            self.fail_if(negation(validity(dist)))

    def factor(self, at: Address, score: Real) -> None:
        self.note_event()
        self.branched_before_factor = self._cases > 0
        self.has_walls |= (rules_out := is_wall(score))
        self.has_factors |= not rules_out and score != 0.0
        if score != 0.0:
            self.weights.append((self.guard, score))

    def observe(self, at: Address, dist: Distribution, value: Value) -> None:
        self._require_valid(dist)
        if isinstance(dist, Scalar) and dist.continuous and dist.support is not REALS:
            # The datum is a wall for any choice that moves an end of the support.
            self.has_walls |= Node in (type(dist.support.low), type(dist.support.high))
        self.observed.append((self.guard, dist, value, at))
        had_factors = self.has_factors
        self.factor(at, dist.log_likelihood(value))
        self.has_factors = had_factors


def is_wall(score: Real) -> bool:
    """A wall is a factor that only rules executions out, as a condition's does."""
    selects = isinstance(score, Node) and score.op is SELECT
    return score == -inf or (selects and score.args[1:] == (0.0, -inf))


def guarded(kind: Op, terms: Iterable[tuple[Guard | None, Real]]) -> list[Node]:
    """Never a product: a term in a branch not taken may be NaN or infinite."""
    return [Node(kind, (where(holds(guard), term, 0.0),)) for guard, term in terms]


class Graph:
    """A traced model."""

    def __init__(self, tracer: Tracer, result: Layout) -> None:
        self.tracer = tracer
        self.result = result
        self.choices = tracer.choices
        self.factors = guarded(FACTOR, tracer.weights)
        # The finite choices that have been summed out of `factors`.
        self.summed: set[Choice] = set()

    def is_smooth(self) -> bool:
        """Whether gradients would help: all choices are continuous, with no hard conditions."""
        tracer, kept = self.tracer, self.weighed_choices()
        branches, guards = tracer.branched_before_factor, [guard for guard, _ in tracer.weights]
        if self.summed:
            # Branches on those choices are gone, so only a test that is left can make a step.
            branches, guards = any(node.boolean for node in in_order(self.factors)), []
        guards += [choice.guard for choice in kept]
        # In many dimensions, NUTS is still the better way across an occasional step.
        stepped = tracer.has_walls or (branches and len(kept) <= FEW_CHOICES) or any(guards)
        return not stepped and bool(kept) and all(choice.dist.continuous for choice in kept)

    def weighed_choices(self) -> list[Choice]:
        """Those from which a factor can be reached. The rest are simply drawn for each sample."""
        fixed = [c for c in self.choices if not c.redrawable or c.init is not None]
        roots = [*self.factors, *(node for choice in fixed for node in choice.held)]
        return self._first_needed([roots])[0]

    def choices_by_factor(self) -> list[list[Choice]]:
        return self._first_needed([[factor] for factor in self.factors])

    def _first_needed(self, groups: list[list[Node]]) -> list[list[Choice]]:
        """For each group of nodes, the choices that it depends on and no earlier group does."""
        owner = {node: choice for choice in self.choices for node in choice.held}
        seen: dict[Node, int] = {}
        for number, roots in enumerate(groups):
            waiting = list(roots)
            seen |= dict.fromkeys(roots, number)
            while waiting:
                node = waiting.pop()
                args = node.args
                if node in owner:
                    args = (*args, owner[node].density, *owner[node].held)
                for arg in args:
                    if type(arg) is Node and arg not in seen:
                        seen[arg] = number
                        waiting.append(arg)
        needed: list[list[Choice]] = [[] for _ in groups]
        for choice in self.choices:
            if choice.held[0] in seen:
                needed[seen[choice.held[0]]].append(choice)
        return needed
