"""Chains on the general tier, where an iteration changes one choice."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ppl.distributions.draws import Draws
from ppl.inference.callbacks import Hooks
from ppl.inference.collect import Collector, gather
from ppl.inference.executions import Executions
from ppl.inference.mcmc.chain import Settings
from ppl.inference.metropolis import Metropolis
from ppl.inference.resuming import execute
from ppl.inference.trace import AT, COORDINATE, DIST, KERNEL, PLACE, Trace, Tracing
from ppl.runtime.run import Impossible, Run, State
from ppl.runtime.values import Function, Value
from ppl.source import Address

if TYPE_CHECKING:
    import numpy as np

BATCH = 50
LONG_TRACE = 40
# Choices and factors, for a run whose length is left to us.
AFFORDABLE_STEPS = 1_000_000


class TraceChain:
    def __init__(self, sampler: GeneralSampler) -> None:
        self.sampler = sampler
        self.handler = Tracing(sampler.run)
        self.kernel = Metropolis(self.handler, self.execute)
        self.collector = Collector()
        self.trace = Trace()
        # The coordinate of the model's first choice, for each draw.
        self.first_choice: list[float] = []
        settings = sampler.settings
        length = (settings.samples or 1000) * (settings.lag + 1)
        usual = max(min(length // 2, 1000), 100, min(length // 10, 50_000))
        self.warm_up_length = usual if settings.burn is None else settings.burn

    def execute(self) -> Value:
        sampler, known = self.sampler, self.kernel.executions
        if known and known.usable and known.has_room and len(self.trace.sites) < LONG_TRACE:
            # It keeps many traces, whose bookmarks would take more memory than they save time.
            sampler.run.enter(sampler.start)
            return sampler.run.outliving(sampler.model(sampler.at))
        return sampler.run.outliving(
            execute(self.handler, sampler.at, sampler.model, sampler.start)
        )

    def step(self) -> None:
        self.trace = self.kernel.step(self.trace)

    def begin(self) -> None:
        self.sampler.run.handler = self.handler
        # If that fills a cache whose function makes choices, only a rerun shows the lasting ones.
        self.handler.begin(self.kernel.first_possible(), -1, None)
        try:
            self.trace = self.handler.finish(self.execute())
        except Impossible:
            self.trace = self.kernel.first_possible()
        self._notify("initialize")
        self.kernel.executions = Executions(self.handler)

    def warm_up(self) -> Iterator[int]:
        """Tune the drifts, and find the choices that never come before a factor."""
        self.begin()
        seen, weighed, latest = set[int](), set[int](), None
        self.kernel.tuning = True
        for done in range(1, self.warm_up_length + 1):
            self.iterate(1)
            if self.trace is not latest:
                latest, sites = self.trace, self.trace.sites
                seen.update(latest.by_place)
                weighed.update([site[PLACE] for site in sites[: latest.weighed]])
                weighed.update([site[PLACE] for site in sites if site[KERNEL]])
            if done % BATCH == 0:
                yield BATCH
        if self.warm_up_length >= 100:
            first = {site[PLACE] for site in self.trace.sites[:1] if weighed}
            self.handler.idle = seen - weighed - first
        self.kernel.end_tuning()

    def sample(self, count: int) -> Iterator[int]:
        self.sampler.run.handler = self.handler
        each, hooks, collector = self.sampler.settings.lag + 1, self.sampler.hooks, self.collector
        for done in range(1, count + 1):
            if hooks or each > 1:
                self.iterate(each)
            else:
                self.step()
            trace = self.trace
            if trace.prior is None:
                trace.prior = collector.prior_of(trace.chosen)
            collector.add(trace.value, trace.chosen, trace.prior + trace.score)
            if trace.sites and type(first := trace.sites[0][COORDINATE]) is float:
                self.first_choice.append(first)
            if hooks:
                self._notify("sample", {"value": trace.value, "score": collector.scores[-1]})
            if done % BATCH == 0:
                yield BATCH * each

    def counts(self) -> dict[str, float]:
        return {"proposed": self.kernel.proposed, "accepted": self.kernel.accepted}

    def iterate(self, times: int) -> None:
        for _ in range(times):
            self.step()
            # Callbacks were told how many iterations to expect, which left out our own warm-up.
            announced = not self.kernel.tuning or self.sampler.settings.burn is not None
            if self.sampler.hooks and announced:
                self._notify("iteration", {"value": self.trace.value, "score": self.trace.score})

    def _notify(self, event: str, argument: Value = None) -> None:
        """A callback is no part of the execution, so what it changes stays changed."""
        run = self.sampler.run
        depth, run.depth = run.depth, 0
        try:
            for hook in self.sampler.hooks.get(event, ()):
                run.outside_inference(hook, self.sampler.at, argument)
        finally:
            run.depth = depth


class GeneralSampler:
    """To be made and run inside `Run.inference`, which gives `start`."""

    threaded = False

    def __init__(
        self,
        run: Run,
        at: Address,
        model: Function,
        start: State,
        settings: Settings,
        hooks: Hooks,
        kind: type[TraceChain],
    ) -> None:
        self.run, self.at, self.model, self.start = run, at, model, start
        self.settings, self.hooks = settings, hooks
        self.chains = [kind(self) for _ in range(settings.chains)]

    def affordable(self) -> float:
        chain = self.chains[0]
        gradients = chain.counts().get("gradients", 0) / len(chain.collector.values)
        size = 5 + len(chain.trace.sites) + chain.handler.factors
        return AFFORDABLE_STEPS / (size * (1 + 10 * gradients) * len(self.chains))

    def draws(self) -> Draws:
        collectors = [chain.collector for chain in self.chains]
        draws = gather(self.run, self.at, self.model, self.start, collectors)
        if self.settings.kernel != "MH":
            import numpy as np

            draws.divergent = np.array(
                [d for c in self.chains for d in getattr(c, "divergent", ())]
            )
        return draws

    def watched(self) -> list[tuple[Address, np.ndarray]]:
        import numpy as np

        sites = self.chains[0].trace.sites
        if not sites or not sites[0][DIST].continuous or not self.chains[0].first_choice:
            return []
        return [(sites[0][AT], np.array([chain.first_choice for chain in self.chains]))]
