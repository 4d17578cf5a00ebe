import pytest

from ppl.compiler.misuse import misuses
from ppl.library import LIBRARY
from ppl.source import Source
from ppl.syntax import parse

LINE = "var slope = gaussian(0, 1), line = x => slope * x;"
FIT = "[1, 2].forEach(t => { var mu = line(t); observe(Gaussian({mu, sigma}), t); });"


@pytest.mark.parametrize(
    ("program", "names"),
    [
        ("var a = flip(), b = flip(); Infer(() => { condition(a || b); return a && b; })", "ab"),
        ("var a = flip(); Infer(() => a ? 1 : 0)", "a"),
        (LINE + f"MCMC(() => {{ var sigma = gamma(1, 1); {FIT} return slope; }})", ["slope"]),
        (LINE + f"MCMC(() => {{ var sigma = gamma(1, 1); {FIT} return sigma; }})", []),
        ("var a = flip(); Infer(() => a && flip())", []),
        ("var a = flip(); Infer(() => a && repeat(2, flip))", []),
        ("var a = flip(), coin = mem(flip); Infer(() => a && coin())", []),
        ("var a = flip(); Infer(() => a && definedElsewhere())", []),
    ],
)
def test_draws_that_belong_inside_the_model(program, names):
    found = misuses(parse(Source(program)), LIBRARY.is_builtin)
    assert [message.split()[0] for message, _ in found] == list(names)
