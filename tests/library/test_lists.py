"""WebPPL's list functions, and how the library behaves inside inference."""

import math
import random

import pytest
from helpers import ENGINES, evaluate, failure, output
from node import lines

# Each expression is followed by its value.
CASES = lines("""
[first([1, 2]), second('ab'), third([1]), last([1, 2]), secondLast([1, 2]), last([])]
    [1, 'b', undefined, 2, 1, undefined]
[rest('abc'), most([1, 2]), everyOther([1, 2, 3]), cons([1], [2]), snoc([1], [2]), append('a', 'b')]
    ['bc', [1], [1, 3], [[1], 2], [1, [2]], 'ab']
[zip([1, 2], [3]), remove(1, [1, '1', 2]), extend({a: 1}, {a: 2, b: 3})]
    [[[1, 3], [2, undefined]], [2], {a: 2, b: 3}]
[sum([true, 2]), product([2, 3]), listMean([1, 2]), listVar([1, 3]), listStdev([3, 3], 1)]
    [3, 6, 1.5, 1, 2]
[normalize([1, 3]), Math.sum([1, 2]), Math.sigmoid(0), numeric.logsumexp([-1 / 0, 2])]
    [[0.25, 0.75], 3, 0.5, 2]
[reduce((x, total) => total + x, '', ['a', 'b']), all(isOdd, [1, 3]), any(isEven, [1, 3])]
    ['ba', true, false]
[filter(isOdd, [1, 2]), span(isOdd, [1, 2]), find(isEven, [1, 2, 4]), find(trueF, [])]
    [[1], [[1], [2]], 2, undefined]
[maxWith(x => x % 3, [1, 2, 5]), minWith(idF, ['b', 'a']), maxWith(x => -1 / 0, ['a'])]
    [[2, 2], ['a', 'a'], ['a', -Infinity]]
[groupBy((a, b) => a % 2 === b % 2, [1, 2, 3]), mapObject((k, x) => k + x, {a: 1})]
    [[[1, 3], [2]], {a: 'a1'}]
[sort([10, 9, 1]), sort(['a', 'b'], gt), compose(Math.sqrt, constF(4))()]
    [[1, 9, 10], ['b', 'a'], 2]
[apply(Math.max, [1, 2]), apply(idF, 'ab'), _merge([1, 5], [2], lt, idF)]
    [2, 'ab', [1, 2, 5]]
[[[1, 2], [3, 5]].map(listVar), _.map([[2, 1]], sort), [Delta({v: 4})].map(expectation)]
    [[0.25, 1], [[1, 2]], [4]]
[[Delta({v: 4})].map(sample), [2, ad.scalar.pow(3, 1)].map(Math.pow), mapObject(append, {a: 'b'})]
    [[4], [1, 3], {a: 'ab'}]
sortOn(['a', 'b', 'c', 'd', 'e'], x => 0)
    ['d', 'b', 'c', 'e', 'a']
""")


@pytest.mark.parametrize(("expression", "value"), [*zip(CASES[::2], CASES[1::2], strict=True)])
def test_values(expression, value):
    assert output(f"display({expression})") == output(f"display({value})")


def test_every_way_to_sort_agrees_even_on_ties():
    rng = random.Random(1)
    for size in range(20):
        rows = [[float(rng.randrange(4)), float(i)] for i in range(size)]
        up, slowly_up, down, slowly_down = evaluate(
            "map(f => sortOn(rows, first, f), [lt, (a, b) => a < b, gt, (a, b) => a > b])",
            rows=rows,
        )
        assert (up, down) == (slowly_up, slowly_down)
        assert sorted(up) == sorted(rows)
        assert [key for key, _ in up] == sorted(key for key, _ in rows)


@pytest.mark.parametrize(
    ("expression", "mean"),
    [
        ("filter(x => flip(0.25), [1, 2, 3, 4]).length", 1),
        ("[1, 2].flatMap(x => flip() ? [x, x] : []).length", 2),
        ("[1, 2].reduce((total, x) => total + x * flip(), 0)", 1.5),
        ("all(x => flip(), [1, 2])", 0.25),
        ("[1, 2].some(x => flip())", 0.75),
        ("[1, 2].findIndex(x => flip())", 0),
        ("[1, 2].sort((a, b) => flip(0.25) ? -1 : 1)[0]", 1.25),
        ("sort([1, 2, 3, 4], (a, b) => flip())[3]", 2.5),
        ("maxWith(x => x * flip(), [1, 2])[0]", 1.5),
        ("mapObject((key, p) => flip(p), {a: 0.1, b: 0.3}).b", 0.3),
        ("'aa'.replace(/a/g, x => flip() ? x : '').length", 1),
    ],
)
def test_callbacks_can_make_choices(expression, mean):
    assert evaluate(f"expectation(Enumerate(() => {expression}))") == pytest.approx(mean)


@pytest.mark.parametrize(
    "change",
    ["xs.push(3)", "xs.pop()", "xs.reverse()", "xs.sort()", "xs.fill(0)", "_.pull(xs, 1)",
     "_.extend(o, {b: 1})", "_.merge(o, {a: [9]})", "_.set(o, 'a[0]', 9)", "_.unset(o, 'a')"],
)  # fmt: skip
def test_a_change_stays_within_its_execution(change):
    unchanged, after = evaluate(f"""
        var xs = [2, 1], o = {{a: xs}}, before = JSON.stringify(o);
        var d = Enumerate(() => {{ flip(0.25) && {change}; flip(); JSON.stringify(o) === before }});
        [expectation(d), JSON.stringify(o) === before]""")
    assert (unchanged, after) == (pytest.approx(0.75), True)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("expression", "mean"),
    [
        ("Math.max(u, v, 0)", 2 / 3),
        ("sort([u, v])[0]", 1 / 3),
        ("sort([u, 2, v], (a, b) => a > b)[1]", 2 / 3),
        ("_.min([u, v])", 1 / 3),
        ("Math.round(u) * normalize([v, 1 - v])[0]", 1 / 4),
        ("listVar([u, v])", 1 / 24),
        ("maxWith(x => x.score, [{score: u, n: 0}, {score: v / 2, n: 1}])[0].n", 1 / 4),
        ("_.sum(_.flatten([u < 0.5 ? [1, 1] : 0]))", 1),
        ("[0].concat(u < 0.5 ? [1, 1] : []).length / 3", 2 / 3),
        ("Array.isArray(u < 0.25 ? [] : 'a')", 1 / 4),
        ("_.includes(['a', 'b'], u < 0.25 ? 'a' : 'c')", 1 / 4),
        ("[u < 0.5, v < 0.5].indexOf(true)", 0),
        ("_.isEqual([u < 0.5, v < 0.5], [true, false])", 1 / 4),
        ("_.values(extend({a: u}, v < 0.5 ? {a: 0} : {}))[0]", 1 / 4),
        ("filter(x => x < 0.25, [u, v]).length", 1 / 2),
        ("_.filter([{a: u < 0.25}], {a: true}).length", 1 / 4),
    ],
)
def test_functions_of_random_values(expression, mean, engine):
    samples = 4000
    model = f"() => {{ var u = Math.random(), v = Math.random(); return +({expression}) }}"
    found, square = evaluate(
        f"var d = Infer({{method: 'rejection', samples: {samples}}}, {model});"
        "[expectation(d), expectation(d, x => x * x)]",
        engine=engine,
    )
    assert abs(found - mean) < 4.5 * math.sqrt((square - found**2) / samples)


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("filter([1], isOdd)", "filter expects an array, but got a function"),
        ("reduce(1, 0, [1])", "reduce expects a function, but got the number 1"),
        ("sum(undefined)", "sum expects an array, but got undefined"),
        ("sort({a: 1})", "sort expects an array"),
    ],
)
def test_errors_name_the_function_and_the_value(program, words):
    error = failure(f"\n{program}")
    assert words in error.message
    assert str(error).startswith("test.ppl:2:1:")


def test_every_array_method_gives_a_built_in_the_item_alone():
    text = """var xs = [[1, 1], [2, 2]];
      [xs.map(listVar), Array.from(xs, listVar), xs.some(listVar), xs.findIndex(listVar)]"""
    assert evaluate(text) == [[0, 0], [0, 0], False, -1]
