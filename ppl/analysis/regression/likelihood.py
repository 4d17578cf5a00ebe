"""Writes the source that turns a row's linear predictors into its distribution, and observes it."""

from __future__ import annotations

import re
from string import Template

from ppl.analysis.regression.families import BINARY, LINKS
from ppl.analysis.regression.response import INTERVAL, LEFT, RIGHT, Response
from ppl.analysis.regression.variables import literal


def distribution_source(
    response: Response, link_name: str, etas: dict[str, str], given: dict[str, str]
) -> tuple[list[str], str]:
    """Some definitions, and then an expression for the distribution.

    `etas` names the linear predictor of each parameter that has one. The other parameters are
    variables of their own names. `given` has source for a row's trials, error and bounds.
    """
    family, link = response.family, LINKS[link_name]
    parts = {name: name for name in (parameter.name for parameter in family.parameters)}
    for parameter in family.parameters:
        if parameter.name in etas:
            inverse = Template(LINKS[parameter.link].inverse)
            parts[parameter.name] = inverse.substitute(eta=etas[parameter.name])
    if "se" in given:
        both = f"Math.sqrt(Math.pow({parts['sigma']}, 2) + Math.pow({given['se']}, 2))"
        parts["sigma"] = both if response.estimates_sigma else given["se"]
    eta, code = etas.get("mu", ""), family.code
    parts["mu"] = Template(link.inverse).substitute(eta=eta)
    if not link.logit:
        code = code.replace("logit: $logit", "p: $mu")

    lines = []
    for name, part in parts.items():
        if len(re.findall(rf"\${name}\b", code)) > 1 and not part.isidentifier():
            lines.append(f"var {name} = {part};")
            parts[name] = name
    code = Template(code).substitute(
        parts,
        eta=eta,
        logit=Template(link.logit).substitute(eta=eta),
        ordinal=link.ordinal,
        trials=given.get("trials"),
        levels=f"[{', '.join(map(literal, response.levels))}]",
        odds=", ".join(f"Math.exp({name})" for name in etas.values()),
    )
    bounds = [f"{k}: {given[end]}" for k, end in (("lower", "lb"), ("upper", "ub")) if end in given]
    return lines, f"Truncated({{dist: {code}, {', '.join(bounds)}}})" if bounds else code


def observation_source(response: Response, dist: str) -> list[str]:
    """Statements that weigh the execution by a row's response."""
    if response.weights is None and not response.censoring_codes:
        return [f"observe({dist}, {response.code});"]
    lines = [f"var dist = {dist};"]
    if not response.censoring_codes:
        return [*lines, _weighed(response, ("dist", response.code))]

    lines.append(f"var y = {response.code};")
    # A count that is censored on the right is above y, so it is at least y + 1.
    beyond = "y + 1" if response.family.outcome.is_count else "y"
    above = f"Censored({{dist, upper: {beyond}}})", beyond
    cases = {LEFT: [("Censored({dist, lower: y})", "y")], RIGHT: [above]}
    if INTERVAL in response.censoring_codes.values():
        # P(y < Y <= end) = P(Y > y) P(Y <= end | Y > y)
        end = response.table.code(response.interval_end)
        rest = f"Truncated({{dist, lower: {beyond}}})"
        cases[INTERVAL] = [above, (f"Censored({{dist: {rest}, lower: {end}}})", end)]
    lines.append(f"var censoring = {response.table.code(response.additions['cens'].subject)};")
    for place, (value, meaning) in enumerate(response.censoring_codes.items()):
        lines.append(f"{'} else ' * bool(place)}if (censoring === {literal(value)}) {{")
        lines.append(f"  {_weighed(response, *cases[meaning])}")
    return [*lines, "} else {", f"  {_weighed(response, ('dist', 'y'))}", "}"]


def _weighed(response: Response, *events: tuple[str, str]) -> str:
    """Each event is a distribution and a value."""
    if response.weights is None and len(events) == 1:
        return "observe({}, {});".format(*events[0])
    if response.levels == [0, 1] and response.family.outcome is BINARY:
        # Unlike observe, a Bernoulli's score takes only booleans.
        events = ((events[0][0], f"({events[0][1]}) == 1"),)
    total = " + ".join(f"{dist}.score({value})" for dist, value in events)
    if response.weights is None:
        return f"factor({total});"
    weight = f"({response.table.code(response.additions['weights'].subject)})"
    if response.weight_unit != 1:
        weight += f" / {literal(response.weight_unit)}"
    return f"factor({weight} * ({total}));"
