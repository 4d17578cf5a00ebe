"""Every distribution draws and scores on the machine as it does on the interpreter."""

from collections import Counter

import pytest
from distribution_cases import CASES, as_numpy
from helpers import evaluate

from ppl.machine.process import Machine

DRAWS = 30


@pytest.mark.parametrize("case", [case for case in CASES if not case.bulky], ids=str)
def test_draws_and_scores(case, monkeypatch):
    monkeypatch.setattr(Machine, "escapes", escapes := Counter())
    model = f"() => {{ var d = {case.source}, x = sample(d); return [x, d.score(x)] }}"
    program = f"Infer({{method: 'forward', samples: {DRAWS}}}, {model})"
    found, wanted = (evaluate(program, engine=e).draws.values for e in ("machine", "general"))
    for (x, score), (true_x, true_score) in zip(found, wanted, strict=True):
        assert as_numpy(x) == pytest.approx(as_numpy(true_x), rel=1e-9)
        assert score == pytest.approx(true_score, rel=1e-9, abs=1e-9)
    assert not (slow := [call for call, count in escapes.items() if count >= DRAWS]), str(slow)
