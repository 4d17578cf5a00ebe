"""Reading the options of an inference method."""

from __future__ import annotations

from collections.abc import Collection
from math import inf

from ppl.errors import Error, suggestion
from ppl.runtime.run import current
from ppl.runtime.values import MAX_LENGTH, Value, describe, mismatch, truth
from ppl.source import Address

# The documented defaults: of `samples` and `particles`, and of PMCMC's `sweeps`.
USUAL_COUNT, USUAL_SWEEPS = 100, 10
# No warm-up keeps its draws, so `burn` may exceed the longest array.
MOST_BURN = 1e12


class Options:
    def __init__(self, who: str, given: Value, known: Collection[str], at: Address = None) -> None:
        if given is not None and not isinstance(given, dict):
            raise mismatch(who, "an object of options", given)
        self.who = who
        self.given: dict[str, Value] = {}
        for name, value in given.items() if given else ():
            if value is not None:
                self.given[name] = value
                if name not in known:
                    self._refuse(name, known, at)

    def _refuse(self, name: str, known: Collection[str], at: Address) -> None:
        """Programs often keep another method's options when they switch, so those only warn."""
        if name not in EVERY_OPTION:
            hint = suggestion(name, known) or f"its options are {', '.join(known) or 'none'}"
            raise Error(f"{self.who} has no option {name}", hint=hint)
        current().warn(f"{self.who} does not use the option {name}", at)

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def get(self, name: str) -> Value:
        return self.given.get(name)

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(truth(self.given.get(name, default)))

    def count(self, name: str, default: int, least: int = 1, most: float = MAX_LENGTH) -> int:
        value = self.given.get(name, float(default))
        if type(value) is not float or not least <= value < inf:
            raise self.bad(name, f"a number, at least {least}")
        if value > most:
            raise self.bad(name, f"at most {most:,.0f}")
        return int(value)

    def number(self, name: str, default: float, low: float = -inf, high: float = inf) -> float:
        value = self.given.get(name, default)
        if type(value) is not float or not low < value < high:
            bounds = f" above {low:g}" * (low > -inf) + f" and below {high:g}" * (high < inf)
            raise self.bad(name, f"a number{bounds}")
        return value

    def choice(self, name: str, default: str, choices: Collection[str]) -> str:
        value = self.given.get(name, default)
        if not isinstance(value, str) or value not in choices:
            raise self.bad(name, f"one of {', '.join(choices)}", choices)
        return value

    def variant(self, name: str, default: str, choices: Collection[str]) -> tuple[str, Value]:
        """An option given as 'Name' or as {Name: {its own options}}."""
        value = self.given.get(name, default)
        pairs = list(value.items()) if isinstance(value, dict) else [(value, None)]
        if len(pairs) != 1 or not isinstance(pairs[0][0], str) or pairs[0][0] not in choices:
            raise self.bad(name, f"one of {', '.join(choices)}", choices)
        return pairs[0]

    def bad(self, name: str, wanted: str, choices: Collection[str] = ()) -> Error:
        value = self.given.get(name)
        hint = suggestion(value, choices) if isinstance(value, str) else None
        message = f"{self.who} needs {name} to be {wanted}, but got {describe(value)}"
        return Error(message, hint=hint)


EVERY_OPTION = frozenset(
    """samples burn lag chains kernel init onlyMAP justSample callbacks verbose verboseLag
    maxExecutions strategy maxScore incremental guide params particles rejuvSteps rejuvKernel
    importance sweeps bufferSize steps stepSize optMethod estimator weightDecay onStep clip
    checkGradients showGradNorm logProgress throwOnError maxRuntimeInMS maxEnumTreeSize
    minSampleRate dontAdapt debuglevel doFullRerun cacheMinHitRate cacheFuseLength
    cacheIterFuseLength saveTraces finalRejuv""".split()  # noqa: SIM905
)
