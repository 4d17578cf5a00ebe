"""JavaScript's standard objects give what Node gives."""

from itertools import product

import pytest
from helpers import Recorder, evaluate, failure, output
from node import disagreements, lines

PLACES = ["undefined", "0", "1", "2.7", "-1", "-9", "9", "'1'", "Infinity"]


def test_positions_in_arrays_and_strings():
    calls = [
        *[
            f"[1, 2, 1, 3].{m}"
            for m in ("slice({}, {})", "fill(0, {}, {})", "toSpliced({}, {}, 7)")
        ],
        *[f"'abac'.{name}({{}}, {{}})" for name in ("slice", "substring", "substr")],
    ]
    cases = [call.format(a, b) for call, a, b in product(calls, PLACES, PLACES)]
    searches = ["indexOf", "lastIndexOf", "includes"]
    cases += [f"[1, 2, 1, 3].{name}(1, {a})" for name, a in product(searches, PLACES[1:])]
    searches += ["startsWith", "endsWith"]
    cases += [f"'abac'.{name}('a', {a})" for name, a in product(searches, PLACES)]
    cases += [f"'abac'.{name}({a})" for name, a in product(["at", "charAt", "charCodeAt"], PLACES)]
    assert disagreements(cases) == []


ARRAYS = """
[1].concat(2, [3, [4]], 'ab')
[[1, [2, [3]]].flat(), [1, [2, [3]]].flat(Infinity), [[1]].flat(0)]
[1, null, undefined, [2, 3]].join('-') + [1, 2].join() + [1, [2]].toString()
[[NaN].includes(NaN), [NaN].indexOf(NaN), [1].includes(true), [[1]].includes([1])]
[5, 6].map((x, i, xs) => x * i + xs.length)
[[0, 1, '', 'a'].filter(Boolean), ['1', '2'].map(Number), ['1', '2', '3'].map(parseInt)]
[1, 2].flatMap(x => [x, [x]])
[['a', 'b'].reduce((t, x, i) => t + x + i), ['a', 'b'].reduceRight((t, x, i) => t + x + i, '')]
[1].reduce((t, x) => [t, x], undefined)
[[1, 2].some(x => x), [].some(x => x), [1, 0].every(x => x), [].every(x => x), [1].forEach(x => x)]
[[1, 2, 3].find(x => x > 1), [1, 2, 3].findLast(x => x > 1), [1].find(x => x > 1)]
[[1, 2, 3].findIndex(x => x > 1), [1, 2, 3].findLastIndex(x => x > 1), [].findIndex(x => x)]
[[10, 9, undefined, 1].sort(), [10, undefined, 9, 1].sort((a, b) => a - b)]
['bb', 'a', 'aa', 'c', 'cc'].toSorted((a, b) => b.length - a.length)
(xs => [xs.push(4, 5), xs.pop(), xs.shift(), xs.unshift(0), xs.splice(1, 1, 8, 9), xs])([1, 2, 3])
(xs => [xs.toReversed(), xs.with(-1, 0), xs.at(-1), xs.reverse() === xs, xs])([1, 2])
[[...[7].keys()], [...[7].values()], [...[7].entries()]]
[Array.from('ab'), Array.from({length: 2}, (x, i) => i), Array.of(2), Array(2).fill(1), Array(1, 2)]
[].concat.apply([0], [[1], [2]])
Array.prototype.slice.call([1, 2, 3], 1)
[Array.apply(null, {length: 2}), Array.from(3), [].constructor === Array, ''.constructor === Array]
[Math.max.apply(null, [1, 3, 2]), Math.min.call(null, 2, 1), Math.pow.bind(null, 2)(3)]
[Math.max(), Math.min(), Math.max(1, NaN, 2), Math.min(3, '2', true), Math.hypot(3, 4)]
[Math.imul(65537, 65537), Math.clz32(5), Math.PI, Math.SQRT1_2, Math.LOG2E, Number.MIN_VALUE]
"""

STRINGS = r"""
['a,b,'.split(','), 'abc'.split(''), 'a b c'.split(' ', 2), 'ab'.split(), ''.split(',')]
['a1b22c'.split(/\d+/), 'a1b'.split(/(\d)/), 'abc'.split(/(?:)/), ' a  b'.split(/\s*/)]
[' a\n'.trim(), ' a '.trimStart(), ' a '.trimEnd(), 'aB'.toUpperCase(), 'aB'.toLowerCase()]
['a'.padStart(4, 'xy'), 'a'.padEnd(3), 'abc'.padEnd(1), 'a'.padEnd(3, ''), 'ab'.repeat(2)]
['a'.concat(1, [2, 3], null), String.fromCharCode(104, 105), String(), String([1])]
['b', 'A', 'é', 'a', 'f', 'B'].sort((a, b) => a.localeCompare(b))
['a.a'.replace('.', '$&$$'), 'a.a'.replaceAll('a', '[$`]'), 'aXa'.replace(/A/gi, '-')]
['ab cd'.replace(/(\w)(\w)/g, '$2$1$3'), 'ab'.replace(/(?<x>a)/, '$<x>$10')]
'a1b22'.replace(/(\d)\d*/g, (all, digit, at) => all.length + digit + at)
['a1b22'.match(/\d+/g), 'a'.match(/\d/g), 'a'.match(/\d/), 'a1'.match(/(a)(b)?/).slice()]
[/a$/.test('a\n'), /a$/m.test('a\n'), /^\w+$/.test('é'), /[^]/.test('\n'), /[[|]\/\e/.test('[/e')]
[/(?<x>a)\k<x>/.test('aa'), /a{,2}/.test('aa'), RegExp('a.', 's').test('a\n'), 'ab'.search(/b/)]
[/a/g, /a/gi.flags, /b/.exec('ab')[0], [...'a1b2'.matchAll(/\w(\d)/g)].map(m => m[1])]
[parseInt('12px'), parseInt('-0x1f'), parseInt('z', 36), parseInt('2', 2), parseFloat('.5e1x')]
[(255).toString(16), (35).toString(36), (1234567.891).toLocaleString(), true.toString()]
[1234.5, -1e-4, 1.005, 1e21].map(x => x.toLocaleString('en-US', {maximumFractionDigits: 2}))
[(5).toLocaleString('en', {minimumFractionDigits: 2}), .285.toLocaleString([], {style: 'percent'})]
(12345.678).toLocaleString(undefined, {useGrouping: false, minimumFractionDigits: 5})
['a10', 'a2', 'A1', 'b'].sort((a, b) => a.localeCompare(b, undefined, {numeric: true}))
['base', 'accent', 'case'].map(s => [...'Aá'].map(x => x.localeCompare('a', [], {sensitivity: s})))
"""

OBJECTS = r"""
[Object.keys({b: 1, 2: 1, 1: 1}), Object.values({b: 1, 2: 2}), Object.entries('a')]
[Object.fromEntries([['a', 1], [2, 3]]), Object.assign({a: 1}, null, {b: 2}, {a: 3})]
[({a: undefined}).hasOwnProperty('a'), [1].hasOwnProperty(1), Object.hasOwn({}, 'a')]
Object.prototype.hasOwnProperty.call({a: 1}, 'a')
[Object.is(NaN, NaN), Object.is(0, -0), ({}).toString(), Object.freeze({a: 1}).valueOf()]
JSON.parse('{"a": [1, null, -0, 1e2, "\\u00e9]"], "b": {"c": true}}')
[JSON.stringify({a: x => x, b: [x => x, NaN]}), JSON.stringify({a: 1, b: 2}, ['b'], '\t')]
(xs => [xs.push(xs, {xs}), xs][1])([1])
"""


@pytest.mark.parametrize("cases", [ARRAYS, STRINGS, OBJECTS], ids=["arrays", "strings", "objects"])
def test_methods(cases):
    assert disagreements(lines(cases)) == []


def test_console_fills_places_and_keeps_warnings_apart():
    console = Recorder()
    program = "console.log('%s: %d%%', 'a', '2', [1], 'b'); console.log(); console.error('x', 1)"
    evaluate(program, console=console)
    assert (console.lines, console.warnings) == (["a: 2% [ 1 ] b", ""], ["x 1"])


def test_a_seed_repeats_what_follows():
    first, second, third = evaluate(
        "var draw = seed => { util.seedRNG(seed); return gaussian(0, 1) }; map(draw, [3, 3, 4])"
    )
    assert first == second != third


def test_evaluated_code_takes_part_in_inference():
    model = "() => { var x = webpplEval('var a = flip(0.25); a + 1'); factor(0); return x }"
    assert evaluate(f"expectation(Enumerate({model}))") == pytest.approx(1.25)
    assert "$fold is not defined" in failure("webpplEval('$fold')").message


def test_serialising_keeps_infinities():
    assert (
        output("display(util.deserialize(util.serialize({a: [-1 / 0]})))") == "{ a: [ -Infinity ] }"
    )


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("error('bad \\x1b[2J')", "bad \\x1B[2J"),
        ("assert.ok(1 > 2, 'order')", "assertion failed: order"),
        ("assert.deepEqual([1], [2])", "[ 1 ] is not the same data as [ 2 ]"),
        ("assert.notEqual(1, '1')", "1 is == to '1'"),
        ("JSON.parse('{a: 1}')", "not JSON"),
        ("JSON.parse('NaN')", "not JSON"),
        ("JSON.parse('['.repeat(1e6))", "nests too deep"),
        ("var xs = []; xs.push(xs); JSON.stringify(xs)", "nests too deep"),
        ("JSON.stringify({}, x => x)", "second argument"),
        ("'a'.repeat(1e10)", "too large"),
        ("'a'.padEnd(1e10)", "too large"),
        ("Array(1e10)", "too large"),
        ("Array.from({length: 1e10})", "too large"),
        ("(1).toFixed(101)", "from 0 to 100"),
        ("(1).toLocaleString('de-DE')", "'en-US'"),
        ("(1).toLocaleString('en', {currency: 'EUR'})", "no option currency"),
        ("'a'.localeCompare('b', 'sv')", "'en-US'"),
        ("[].reduce((a, b) => a)", "initial value"),
        ("[1].map(2)", "map expects a function"),
        ("Object.keys(undefined)", "expects an object"),
        ("RegExp('(')", "regular expression '('"),
        ("[].concat.call(3, [])", "no method 'concat'"),
    ],
)
def test_errors(program, words):
    assert words in failure(program).message
