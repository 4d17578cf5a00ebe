"""The option `callbacks`: objects whose functions are called as inference goes on."""

from __future__ import annotations

from ppl.distributions.marginal import SampledMarginal
from ppl.runtime.values import Function, Value, require_array, require_object
from ppl.source import Address

EVENTS = ("setup", "initialize", "iteration", "sample", "finish")
Hooks = dict[str, list[Function]]


def read_hooks(callbacks: Value) -> Hooks:
    hooks: Hooks = {}
    for callback in require_array(callbacks or [], "callbacks"):
        for event in EVENTS:
            if callable(hook := require_object(callback, "callbacks").get(event)):
                hooks.setdefault(event, []).append(hook)
    return hooks


def report_draws(at: Address, hooks: Hooks, result: Value) -> None:
    """Methods other than MCMC have no iterations, and report their draws at the end."""
    if isinstance(result, SampledMarginal):
        for hook in hooks.get("sample", ()):
            for draw in require_array(result.field("samples") or [], "samples"):
                hook(at, draw)
    for hook in hooks.get("finish", ()):
        hook(at)
