"""Variable elimination against plain enumeration, on random programs.

RANDOM_PROGRAMS=100:600 runs a long set, with the seeds in that range.
"""

import os
import random
import re

import pytest
from helpers import evaluate
from random_programs import Writer

from ppl.errors import Error
from ppl.inference.exact.elimination import by_elimination
from ppl.native.graph.nodes import CHOICE
from ppl.native.graph.walking import in_order
from ppl.native.tracing import trace
from ppl.runtime.handlers import GiveUp
from ppl.runtime.printing import to_json_text
from ppl.runtime.run import current

SEEDS = range(*map(int, os.environ.get("RANDOM_PROGRAMS", "0:60").split(":")))

PREAMBLE = """
  var trait = mem(k => flip(.3) ? randomInteger(3) : 1);
  var pair = mem(k => { var a = flip(.6); if (a) { factor(-.4) } return {a, n: a ? trait(k) : 0} });
  var streak = n => n === 0 || flip(.45) ? 0 : 1 + streak(n - 1);
  var rows = [[[1, 0, 2], [0, 1, 0]], [[1e-200, 1, 1], [3, 2, 0]]], words = ['a', 'b', 'c'];
  var chance = {a: [.5, 1], b: [0, .2], c: [1e-300, .9]};
  globalStore.tally = 0;
  globalStore.rows = [{n: 1, k: 'a'}];
"""
# Zero probabilities, weights far below the least float, tables, and errors that may be reached.
STATEMENTS = (
    "condition(@B || @B);",
    "globalStore.tally += (xs => xs.length + xs[0])(filter(x => x > 0, [@N, 1, @N]));",
    "condition(@N < 3 && (@B || @N > 0));",
    "factor(@B ? -2000 : -900 * @N);",
    "factor(-700 * (@N - @N) / 2);",
    "observe(Discrete({ps: rows[@N % 2][@N % 2]}), @N % 3);",
    "observe(Categorical({ps: rows[+(@B)][1], vs: words}), @K);",
    "condition(!flip(chance[categorical({ps: rows[@N % 2][+(@B)], vs: words})][@N % 2]));",
    "globalStore.tally += discrete(rows[+(@B)][@N % 2]);",
    "condition(v0 > 0); globalStore.tally += randomInteger(v0);",
    "if (v0 > 1) { flip(v0 - @N / 2) }",
)


def random_model(seed):
    writer, chooser = Writer(seed, universal=False), random.Random(seed)
    lines = [writer.statement()]
    for _ in range(3):
        ours = chooser.random() < 0.6
        lines.append(writer.pick(*STATEMENTS, depth=1) if ours else writer.statement())
    results = "@N", "[@N > 1, @B]", "@B ? {n: @N % 2} : 'none'", "words[@N % 3] + globalStore.tally"
    body = "\n  ".join(lines)
    return (
        f"var model = () => {{{PREAMBLE}  {body}\n  return {writer.pick(*results, depth=1)} }};\n"
    )


def eliminated(model):
    def eliminate(at, function):
        try:
            return by_elimination(current(), at, function)
        except GiveUp as reason:
            raise Error(str(reason)) from None

    return evaluate(model + "eliminate(model)", eliminate=eliminate)


def searched(model):
    return evaluate(model + "Enumerate(model, {strategy: 'depthFirst'})", engine="general")


def scores(marginal):
    return {to_json_text(value): score for value, score in marginal.outcomes()}


@pytest.mark.parametrize("crowded", [1, 65_536], ids=["deriving at once", "as usual"])
def test_elimination_matches_search(crowded, monkeypatch):
    monkeypatch.setattr("ppl.native.elimination.tabulating.CROWDED", crowded)
    answered = 0
    for seed in SEEDS[crowded == 1 :: 2]:
        model = random_model(seed)
        try:
            truth = searched(model)
        except Error:
            with pytest.raises(Error, match=r"(in|meets) an error|probability zero"):
                eliminated(model)
            continue
        found = eliminated(model)
        answered += 1
        assert scores(found) == pytest.approx(scores(truth), abs=1e-9), model
        assert found.log_evidence == pytest.approx(truth.log_evidence, abs=1e-9), model
        # The graph has another order for a vector's parts, and for `mem` in a branch.
        if not re.search(r"trait\(|pair\(|multivariate", model.replace(PREAMBLE, "")):
            assert list(scores(found)) == list(scores(truth)), model
    assert answered > len(SEEDS) / 4


def summed_density(model):
    """The log density that NUTS would see, or None if some finite choice stays."""

    def evaluate_factors(at, function):
        graph, known = trace(current(), at, function, "NUTS"), {}
        if not all(choice.dist.continuous for choice in graph.weighed_choices()):
            return None
        for node in in_order(graph.factors):
            args = [known.get(x, x) for x in node.args]
            known[node] = 0.3 if node.op is CHOICE else node.op.evaluate(*args)
        return sum([known[factor] for factor in graph.factors], 0.0)

    return evaluate(model + "density(model)", density=evaluate_factors)


def test_summing_out_gives_the_evidence():
    compared = 0
    for seed in SEEDS[::2]:
        model = random_model(seed)
        try:
            truth = searched(model).log_evidence
        except Error:
            continue
        # Its probabilities and weights become formulas, with the values that they had.
        symbolic = re.sub(r"(flip\(|binomial\(|factor\(|p: )(?=[-.\d])", r"\1nothing + ", model)
        symbolic = symbolic.replace("() => {", "() => { var nothing = 0 * gaussian(0, 1);", 1)
        if (found := summed_density(symbolic)) is not None:
            compared += 1
            assert found == pytest.approx(truth, abs=1e-9), symbolic
    assert compared > len(SEEDS) / 4
