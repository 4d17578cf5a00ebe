"""Chains of traces, on the interpreter or the machine. An iteration moves one site."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.inference.callbacks import Hooks
from ppl.inference.collect import Collector, gather
from ppl.inference.mcmc.chain import ChainSettings
from ppl.inference.metropolis import Metropolis, first_possible
from ppl.inference.planner.costs import AFFORDABLE_STEPS
from ppl.inference.planner.engines import Engine
from ppl.inference.trace import Trace, Traces
from ppl.runtime.handlers import Impossible
from ppl.runtime.run import Run
from ppl.runtime.values import Function, Value
from ppl.source import Address

if TYPE_CHECKING:
    import numpy as np

# A chain reports its progress after about this many steps.
STEPS_PER_REPORT = 1_000
# A shorter warm-up cannot tell which choices no factor ever follows.
TELLING_WARM_UP = 100


def warm_up_length(settings: ChainSettings) -> int:
    """Half of a short chain, up to 1,000 iterations, or a tenth of a long one."""
    length = (settings.samples or 1000) * (settings.lag + 1)
    usual = max(min(length // 2, 1000), 100, min(length // 10, 50_000))
    return usual if settings.burn is None else settings.burn


class Walker:
    """One chain's state. Its methods enter and leave the inference, so chains can take turns."""

    trace: Trace

    def __init__(
        self, run: Run, traces: Traces, settings: ChainSettings, hooks: Hooks, at: Address
    ):
        self.run, self.traces, self.settings, self.hooks, self.at = run, traces, settings, hooks, at
        self.kernel = Metropolis(traces)
        self.collector = Collector()
        # In warm-up: for each place seen, whether a chain has any reason to move its choice.
        self._matters: dict[int, bool] = {}
        # Where it had none for any, whole executions from the prior mix best.
        self._needs_no_moves = False

    def begin(self) -> None:
        with self.run.inference(self.traces):
            self.trace = first_possible(self.traces)
            # `cache` skips a function's choices after its first call, so a rerun drops those.
            self._rerun()
            self._notify("initialize", None)
        self.kernel.proposals.tuning = True

    def step(self) -> None:
        kernel, old = self.kernel, self.trace
        self.trace = kernel.step_afresh(old) if self._needs_no_moves else kernel.step(old)

    def warm(self, count: int) -> None:
        with self.run.inference(self.traces):
            for _ in range(count):
                # Callbacks were told how many iterations to expect, which left out our own warm-up.
                self._iterate(self.settings.burn is not None)
                if self.kernel.proposed % (1 + self.trace.movable // 8) == 0:
                    self._note_what_matters()

    def end_warm_up(self, length: int) -> None:
        if length >= TELLING_WARM_UP:
            self._needs_no_moves = not any(self._matters.values())
            # Every trace has the same first choice. Keeping it movable leaves no trace stuck.
            for choice in [each for each in self.trace.choices() if each.sites][:1]:
                self._matters[choice.place] = True
            self.traces.idle = {place for place, matters in self._matters.items() if not matters}
            with self.run.inference(self.traces):
                self._rerun()
        self._matters = {}
        self.kernel.proposals.tuning = False
        self.kernel.proposed = self.kernel.accepted = 0

    def sample(self, count: int) -> None:
        with self.run.inference(self.traces):
            for _ in range(count):
                for _ in range(self.settings.lag + 1):
                    self._iterate(True)
                self.collector.add_trace(self.trace)
                if self.hooks:
                    score = self.collector.scores[-1]
                    self._notify("sample", {"value": self.trace.value, "score": score})

    def size(self) -> int:
        """Roughly the choices and factors in an execution."""
        return 5 + self.trace.movable + self.trace.factors

    def counts(self) -> dict[str, float]:
        return {"proposed": self.kernel.proposed, "accepted": self.kernel.accepted}

    def first_continuous(self) -> Address:
        """Where the model's first choice is, if that is a continuous number."""
        for choice in self.trace.choices()[:1]:
            if choice.dist.continuous and type(choice.value) is float:
                return choice.at
        return None

    def _iterate(self, announced: bool) -> None:
        self.run.work.spend(1)
        self.step()
        if announced and self.hooks:
            self._notify("iteration", {"value": self.trace.value, "score": self.trace.likelihood})

    def _note_what_matters(self) -> None:
        choice, weighed = self.trace.last, False
        while choice is not None:
            weighed = weighed or choice is self.trace.weighed
            if weighed or (choice.sites and choice.sites[0].kernel):
                self._matters[choice.place] = True
            else:
                self._matters.setdefault(choice.place, False)
            choice = choice.earlier

    def _rerun(self) -> None:
        try:
            self.trace = self.traces.rerun(self.trace)
        except Impossible:
            self.trace = first_possible(self.traces)

    def _notify(self, event: str, argument: Value) -> None:
        """A callback is no part of the execution, so what it changes stays changed."""
        run = self.run
        depth, run.depth = run.depth, 0
        try:
            for hook in self.hooks.get(event, ()):
                run.outside_inference(hook, self.at, argument)
        finally:
            run.depth = depth


def metropolis_walker(
    run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
) -> Walker:
    return Walker(run, Traces(run, at, model), settings, hooks, at)


class TraceChain:
    """Drives a walker, which may be on the machine, a batch of iterations at a time."""

    def __init__(self, walker: Walker, speed: int, settings: ChainSettings, warm_up: int) -> None:
        self.walker, self.speed, self.settings = walker, speed, settings
        self.warm_up_length = warm_up

    def warm_up(self) -> Iterator[int]:
        self.walker.begin()
        for count in self._batches(self.warm_up_length, 1):
            self.walker.warm(count)
            yield count
        self.walker.end_warm_up(self.warm_up_length)

    def sample(self, count: int) -> Iterator[int]:
        each = self.settings.lag + 1
        for batch in self._batches(count, each):
            self.walker.sample(batch)
            yield batch * each

    def counts(self) -> dict[str, float]:
        return self.walker.counts()

    def cost(self) -> float:
        """Of an iteration, in the planner's steps."""
        return self.walker.size() / self.speed

    def _batches(self, count: int, each: int) -> Iterator[int]:
        size = 1 + int(STEPS_PER_REPORT * self.speed**0.5 / (each * self.cost()))
        for done in range(0, count, size):
            yield min(size, count - done)


class TraceSampler:
    def __init__(
        self, run: Run, at: Address, model: Function, chains: Sequence[TraceChain], threaded: bool
    ) -> None:
        self.run, self.at, self.model, self.start = run, at, model, run.execution.start()
        self.chains, self.threaded = chains, threaded

    def affordable(self) -> float:
        return AFFORDABLE_STEPS / sum(chain.cost() for chain in self.chains)

    def draws(self) -> Draws:
        collectors = [chain.walker.collector for chain in self.chains]
        return gather(self.run, self.at, self.model, collectors, self.start)

    def watched(self) -> list[tuple[Address, np.ndarray]]:
        import numpy as np

        if (at := self.chains[0].walker.first_continuous()) is None:
            return []
        columns = [chain.walker.collector.first_choices() for chain in self.chains]
        shortest = min(map(len, columns))
        return [(at, np.array([column[:shortest] for column in columns]))]


def metropolis_sampler(
    engine: Engine, run: Run, at: Address, model: Function, settings: ChainSettings, hooks: Hooks
) -> TraceSampler:
    engines = engine.for_chains(1 if hooks else settings.chains)
    chains = []
    for number in range(settings.chains):
        home = engines[number % len(engines)]
        walker = home.call(metropolis_walker, run, at, model, settings, hooks)
        chains.append(TraceChain(walker, engine.speed, settings, warm_up_length(settings)))
    return TraceSampler(run, at, model, chains, threaded=len(engines) > 1)
