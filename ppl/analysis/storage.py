"""A sampled marginal as the text of a file, and back. docs/regression.md describes the format.

The file is JSON, and holds only data. A regression is stored as its formula and its rows, from
which its model is written again. Every release must open every earlier version.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import numpy as np

from ppl.analysis.columns import Columns
from ppl.analysis.regression.families import FAMILIES
from ppl.analysis.regression.fit import Fit
from ppl.analysis.regression.model import Regression, Specification
from ppl.analysis.regression.table import Declared
from ppl.analysis.stacks import Json, column_of, stack, stack_of_column, unstack
from ppl.distributions import continuous, lines, listed, ordinal, positive, truncated
from ppl.distributions.base import Distribution
from ppl.distributions.draws import Draws
from ppl.distributions.marginal import SampledMarginal
from ppl.errors import Error
from ppl.runtime.values import PRIMITIVES, Value

T = TypeVar("T")

FORMAT = "ppl fit"
VERSION = 1
# The options of `Infer` that are kept, for the refits of `loo`.
_OPTIONS = ("method", "kernel", "samples", "burn", "lag", "chains")
_START = f'{{"format": "{FORMAT}"'
# The checksum is of all the text after this, but for the line's end.
_BODY = ', "fit": '


def to_text(marginal: SampledMarginal) -> str:
    draws = marginal.draws
    per_draw = getattr(draws, "sample_stats", {}) | {"diverging": draws.divergent}
    content = {
        "chains": draws.chains,
        "count": draws.count,
        "draws": _stack_of_draws(draws),
        "sampleStats": {
            k: stack_of_column(np.asarray(x)) for k, x in per_draw.items() if x is not None
        },
        "diagnostics": stack([dict(draws.statistics)]),
        "logEvidence": stack([marginal.log_evidence]),
        "regression": _regression(marginal) if isinstance(marginal, Fit) else None,
    }
    body = json.dumps(content) + "}"
    return f'{_START}, "version": {VERSION}, "crc32": {zlib.crc32(body.encode())}{_BODY}{body}\n'


def _stack_of_draws(draws: Draws) -> Json:
    first = draws.at(0)
    # Draws kept as columns all have one shape, and making a value of each would be slow.
    is_columnar = type(draws) is not Draws and "values" not in vars(draws)
    if is_columnar and type(first) is dict and first and list(first) == list(draws.columns):
        return {"objects": [[name, stack_of_column(x)] for name, x in draws.columns.items()]}
    return stack(draws.values)


def _regression(fit: Fit) -> Json:
    regression = fit.regression
    formula, family, link, priors, center, declared = regression.specification
    used = {name: own for name, own in declared.items() if name in regression.columns}
    settings = {k: x for k, x in fit.settings.items() if k in _OPTIONS and _is_plain(x)}
    return {
        "formula": formula,
        "family": family,
        "link": link,
        "center": center,
        "priors": {name: _prior(prior) for name, prior in priors.items()},
        "levels": {
            k: {"levels": stack([x.levels]), "ordered": x.is_ordered} for k, x in used.items()
        },
        "options": stack([settings]),
        "rowCount": len(regression.table.rows),
        "rows": stack(regression.used_rows()),
    }


def _is_plain(option: object) -> bool:
    if isinstance(option, dict):
        return all(map(_is_plain, option.values()))
    return type(option) in PRIMITIVES


def _prior(prior: object) -> Json:
    if not isinstance(prior, Distribution):
        return stack([prior])
    parameters = prior.field("params").items()
    return {"distribution": prior.name, "parameters": {k: _prior(x) for k, x in parameters}}


def not_a_fit(path: str) -> Error:
    return Error(f"{path} is not a fit that writeFit saved")


def from_text(text: str, path: str, compile: Callable[[str], Value]) -> SampledMarginal:
    """Read a stored fit. `compile` evaluates source in the language, for a regression's model."""
    damaged = Error(
        f"{path} is damaged, so the fit in it cannot be read", hint="fit the model again"
    )
    try:
        whole = json.loads(text)
    except ValueError:
        raise damaged if text.startswith(_START) else not_a_fit(path) from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise not_a_fit(path)
    if type(version := whole.get("version")) is int and version > VERSION:
        raise Error(
            f"{path} is in version {version} of the format for fits, from a newer ppl, and this "
            f"one reads up to version {VERSION}",
            hint="upgrade ppl",
        )
    try:
        checksum = zlib.crc32(text.partition(_BODY)[2].rstrip().encode())
        if version != VERSION or whole["crc32"] != checksum:
            raise ValueError("changed since it was written")
        return _marginal(whole["fit"], compile)
    except Error as problem:
        damaged.message += f": {problem.message}"
        raise damaged from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise damaged from None


def _marginal(content: Json, compile: Callable[[str], Value]) -> SampledMarginal:
    count, chains = _typed(content["count"], int), _typed(content["chains"], int)
    if not 0 < chains <= count or count % chains:
        raise ValueError("chains of different lengths")
    fields = content["draws"].get("objects", ())
    columns = {_typed(k, str): x for k, part in fields if (x := column_of(part, count)) is not None}
    if columns and len(columns) == len(fields):
        draws: Draws = Columns(columns, chains)
    else:
        draws = Draws(unstack(content["draws"], count), None, chains)
    per_draw = {
        k: _typed(column_of(x, count), np.ndarray) for k, x in content["sampleStats"].items()
    }
    if "diverging" in per_draw:
        draws.divergent = per_draw.pop("diverging").astype(bool)
    vars(draws)["sample_stats"] = per_draw
    draws.statistics = _typed(unstack(content["diagnostics"], 1)[0], dict)
    (evidence,) = unstack(content["logEvidence"], 1)
    if content["regression"] is None:
        return SampledMarginal(draws, evidence if evidence is None else _typed(evidence, float))
    return _fit(content["regression"], draws, compile)


def _fit(content: Json, draws: Draws, compile: Callable[[str], Value]) -> Fit:
    if content["link"] not in FAMILIES[content["family"]].links:
        raise ValueError("an unknown link")
    specification = Specification(
        _typed(content["formula"], str),
        content["family"],
        content["link"],
        {name: _read_prior(prior) for name, prior in content["priors"].items()},
        _typed(content["center"], bool),
        {
            name: Declared(_typed(unstack(own["levels"], 1)[0], list), _typed(own["ordered"], bool))
            for name, own in content["levels"].items()
        },
    )
    rows = [_typed(row, dict) for row in unstack(content["rows"], _typed(content["rowCount"], int))]
    regression = Regression(specification, rows, compile)
    if not regression.parameters_drawn() <= draws.columns.keys():
        raise ValueError("draws of another model")
    options = unstack(content["options"], 1)[0].items()
    return Fit(draws, regression, {name: x for name, x in options if name in _OPTIONS})


def _read_prior(content: Json) -> Value:
    if "distribution" not in content:
        return unstack(content, 1)[0]
    parameters = {name: _read_prior(part) for name, part in content["parameters"].items()}
    return _distributions()[content["distribution"]].from_record(parameters)


@cache
def _distributions() -> dict[str, type[Distribution]]:
    """Those that a prior can be, by name."""
    return {
        name: member
        for module in (continuous, lines, listed, ordinal, positive, truncated)
        for name, member in vars(module).items()
        if isinstance(member, type)
        and issubclass(member, Distribution)
        and name[0] != "_"
        and member.__module__ == module.__name__
    }


def _typed(value: Json, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"not a {kind.__name__}")
    return value
