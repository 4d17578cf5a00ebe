"""Decides whether an answer is right, from its readings on several seeds and the key's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from math import hypot, sqrt
from typing import NamedTuple

from ppl.testing.grading.readings import Figure, Reading
from ppl.testing.noise import NEGLIGIBLE, Estimate, is_rounding, is_significant

# As a share of a figure's scale, the most that a submission's own noise can excuse.
_WIDEST = 0.07
# An answer is too noisy if one run strays this many times as far. For a probability, that is the
# noise of 50 independent draws.
_NOISIEST = 2.0
# The scale of a number above 1 is only a guess, so the student has the benefit of the doubt.
_NOISIEST_NUMBER = 3.0
# The key's noise, which a teacher chose, stretches those bounds to this many times itself.
_KEY_NOISES = 4
# An answer that is plainly right or wrong is marked after this many runs.
_FEWEST_RUNS = 5
_PLAINLY = 10


class _Gap(NamedTuple):
    """One figure of an answer, beside the key's."""

    name: str
    kind: str
    key: Estimate
    given: Estimate
    allowed: float
    widest: float

    @property
    def size(self) -> float:
        return abs(self.given.mean - self.key.mean)

    @property
    def is_near(self) -> bool:
        return self.size <= self.allowed or is_rounding(self.key.mean, self.given.mean)

    @property
    def is_too_noisy(self) -> bool:
        size = abs(self.key.mean)
        times = _NOISIEST_NUMBER if self.kind == "number" and size > 1 else _NOISIEST
        return self.given.noise > max(times * self.widest, 1e-10 * size)

    @property
    def is_plainly_right(self) -> bool:
        return self.is_near and self.given.noise <= self.widest / 2

    @property
    def is_plainly_wrong(self) -> bool:
        return not self.is_near and self.size > _PLAINLY * self.given.noise + self.allowed

    def __str__(self) -> str:
        for digits in range(3, 17):
            given, key = (f"{x.mean:.{digits}g}" for x in (self.given, self.key))
            if given != key and "e+" not in given + key:
                break
        return f"{self.name} is {given}, but should be {key}"


def mark(
    key: Sequence[Reading], given: Sequence[Reading], tolerance: float | None, *, is_final: bool
) -> str | None:
    """Why the answer is wrong, '' if it is right, or None if it takes more runs to tell."""
    if not is_final and len(given) < _FEWEST_RUNS:
        return None
    gaps, is_exact = [], _is_constant(key) and _is_constant(given)
    for name, (kind, _) in key[0].items():
        wanted, found = ([reading[name] for reading in side] for side in (key, given))
        if any(figure.kind == "text" for figure in [*wanted, *found]):
            if problem := _other_text(name, wanted, found):
                return problem
        else:
            estimates = (Estimate.of([float(x) for _, x in side]) for side in (wanted, found))
            gaps.append(_gap(name, kind, *estimates, tolerance=tolerance, is_exact=is_exact))
    if not is_final:
        if all(gap.is_plainly_right for gap in gaps):
            return ""
        if not any(gap.is_plainly_wrong for gap in gaps):
            return None
    wrong = [gap for gap in gaps if not gap.is_near]
    # Noise may be all that is amiss, unless the answer is off beyond doubt.
    sure = [g for g in wrong if not g.given.noise or is_significant(g.key, g.given, len(gaps))]
    if sure:
        return str(max(sure, key=lambda gap: gap.size))
    if noisy := [gap for gap in gaps if gap.is_too_noisy] or wrong:
        gap = max(noisy, key=lambda gap: gap.given.noise)
        return (
            f"too few draws: {gap.name} is {gap.given.mean:.3g}, give or take "
            f"{gap.given.noise:.2g} from run to run, and should be {gap.key.mean:.3g}"
        )
    return ""


def weakness(key: Sequence[Reading], tolerance: float | None) -> str | None:
    """How the key's own answer is too unsteady to mark by, if it is."""
    for name, (kind, _) in key[0].items():
        figures = [reading[name] for reading in key]
        if any(figure.kind == "text" for figure in figures):
            if len(set(figures)) > 1:
                return f"{name} changes from seed to seed"
            continue
        mean, noise, _ = Estimate.of([float(x) for _, x in figures])
        bound = _WIDEST * _scale(kind, mean) if tolerance is None else tolerance
        # A number that is about 0 has no size to measure its noise by.
        if noise > max(bound, 1e-10 * abs(mean)) and (tolerance is not None or abs(mean) > noise):
            return f"{name} is {mean:.3g}, give or take {noise:.2g} from run to run"
    return None


def _is_constant(readings: Sequence[Reading]) -> bool:
    return all(reading == readings[0] for reading in readings)


def _other_text(name: str, wanted: list[Figure], found: list[Figure]) -> str:
    [(right, _)] = Counter(wanted).most_common(1)
    others = [figure.value for figure in found if figure != right]
    if not others:
        return ""
    sometimes = " on some seeds" if len(others) < len(found) else ""
    return f"{name} is {str(others[0])[:80]}{sometimes}, but should be {str(right.value)[:80]}"


def _gap(
    name: str, kind: str, key: Estimate, given: Estimate, *, tolerance: float | None, is_exact: bool
) -> _Gap:
    if tolerance is not None:
        return _Gap(name, kind, key, given, tolerance, tolerance)
    widest = max(_WIDEST * _scale(kind, key.mean), _KEY_NOISES * key.noise)
    by_chance = min(NEGLIGIBLE * hypot(key.noise, given.noise), widest)
    return _Gap(name, kind, key, given, max(by_chance, _leeway(kind, key, given, is_exact)), widest)


def _scale(kind: str, value: float) -> float:
    """The spread of one draw: known for a probability, and guessed for a bare number."""
    size = abs(value)
    if kind != "number":
        return max(sqrt(abs(size * (1 - size))), 0.05)
    if size < 1e-9 or size >= 1:
        return max(size, 1.0)
    return min(3 * size, sqrt(size * (1 - size))) if size < 0.5 else 0.5


def _leeway(kind: str, key: Estimate, given: Estimate, is_exact: bool) -> float:
    """How far rounding, a grid or an unseen rare event may put a right answer off."""
    if kind == "cdf":
        return 0.005
    if kind == "probability":
        return min(0.001, 0.05 * min(key.mean, 1 - key.mean) + 1e-6) if is_exact else 0.001
    if key.mean.is_integer() and given.mean.is_integer():
        return 0.0
    size = abs(key.mean)
    relative = 1e-3 * (min(size, 1 - size) if size < 1 else min(size, 10.0))
    return max(relative, _rounding(given), 0.0 if key.mean.is_integer() else _rounding(key))


def _rounding(number: Estimate) -> float:
    """Half a unit of the last place, if the number may have been rounded to 3 digits or more."""
    _, digits, exponent = Decimal(repr(number.mean)).normalize().as_tuple()
    is_rounded = not number.noise and len(digits) >= 3 and int(exponent) <= 0
    return 0.5000001 * 10.0 ** int(exponent) if is_rounded else 0.0
