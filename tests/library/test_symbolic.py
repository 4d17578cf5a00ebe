"""Each way in which a built-in treats symbolic arguments keeps a model on the graph."""

import pytest
from monte_carlo import assert_means, infer

MODEL = """var n = randomInteger(3), u = uniform(0, 1), xs = flip() ? [1, 2] : [5];"""

MEANS = {
    "by cases": {"_.range(n).length": 1, "parseInt(xs[0] + '0')": 30},
    "generic": {"listMean([u, n])": 0.75, "first(xs)": 3},
    "checked": {
        "sum(mapN(i => u, n))": 0.5,
        "sum(map(x => x * u, xs))": 2,
        "uniformDraw({vs: xs})": 3.25,
        "apply((a, b) => b ?? a, xs)": 3.5,
    },
    "rules": {
        "[n, 0].indexOf(0)": 2 / 3,
        "_.lastIndexOf([1, n], 1)": 1 / 3,
        "_.includes([n, 7], 2) ? 1 : 0": 1 / 3,
        "sort([u, 0.5])[0]": 3 / 8,
        "_.sortBy([0, 1], i => i ? 0.25 : u)[0]": 0.75,
    },
}


@pytest.mark.parametrize("way", MEANS)
def test_the_graph_gives_the_right_means(way):
    means = MEANS[way]
    body = f"{MODEL} return [{', '.join(means)}]"
    marginal = infer("method: 'forward', samples: 200000", body, "auto")
    assert_means(marginal, {str(i): mean for i, mean in enumerate(means.values())})
