"""lodash's functions. Each expression is followed by its value in lodash 4."""

import math

import pytest
from helpers import evaluate, failure, output
from node import lines

CASES = lines("""
[_.head([1, 2]), _.last('ab'), _.nth([1, 2], -2), _.tail([1, 2]), _.initial([1, 2])]
    [1, 'b', 1, [2], [1]]
[_.take([1, 2, 3], 2), _.takeRight([1, 2], 0), _.drop([1, 2]), _.dropRight([1, 2], 0)]
    [[1, 2], [], [2], [1, 2]]
[_.chunk([1, 2, 3], 2), _.compact([0, 1, '']), _.concat(1, [2, [3]]), _.slice([1, 2], 1)]
    [[[1, 2], [3]], [1], [1, 2, [3]], [2]]
[_.flatten([[1, [2]]]), _.flattenDeep([[1, [[2]]]]), _.flattenDepth([[[[1]]]], 2)]
    [[1, [2]], [1, 2], [[1]]]
[_.zip([1, 2], [3]), _.unzip([[1, 2], [3, 4]]), _.zipWith([1], [2], _.add)]
    [[[1, 3], [2, undefined]], [[1, 3], [2, 4]], [3]]
[_.zipObject(['a', 'b'], [1]), _.fromPairs([['a', 1]]), _.toPairs({a: 1})]
    [{a: 1, b: undefined}, {a: 1}, [['a', 1]]]
[_.indexOf([1, 2], 2), _.lastIndexOf([1, 1], 1), _.sortedIndex([1, 3, 3], 3)]
    [1, 1, 1]
[_.join([1, 2], '-'), _.reverse([1, 2]), _.fill([1, 2], 0, 1), _.castArray(1)]
    ['1-2', [2, 1], [1, 0], [1]]
(xs => [_.pullAt(xs, 0), _.remove(xs, x => x > 3), _.pull(xs, 2)])([1, 2, 3, 4])
    [[1], [4], [3]]
[_.uniq([1, true, '1', 1, NaN, NaN, [], []]), _.uniqBy([1.1, 1.2, 2], Math.floor)]
    [[1, true, '1', NaN, [], []], [1.1, 2]]
[_.uniqWith([[1], [2], [1]], _.isEqual), _.uniqWith([1, 2, 3], (a, b) => a - b < 2)]
    [[[1], [2]], [1, 3]]
[_.union([1, 2], [2, 3]), _.intersection([1, 1, 2], [1]), _.xor([1, 2], [2, 3])]
    [[1, 2, 3], [1], [1, 3]]
[_.difference([1, 1, 2], [2]), _.without([1, 2], 1), _.unionBy([1.1], [1.2], Math.floor)]
    [[1, 1], [2], [1.1]]
[_.differenceBy([1.1, 2], [1], Math.floor), _.intersectionBy([1.1, 2], [1], Math.floor)]
    [[2], [1.1]]
[_.differenceWith([[1], [2]], [[1]], _.isEqual), _.unionWith([[1]], [[1]], _.isEqual)]
    [[[2]], [[1]]]
_.intersectionWith([[1], [2]], [[2]], _.isEqual)
    [[2]]
[_.map([{a: {b: 1}}, {}], 'a.b'), _.map([[1, 2]], 1), _.map({a: 1}, (x, k) => k + x)]
    [[1, undefined], [2], ['a1']]
[_.map(['1', '2', '3'], _.parseInt), _.map([[2, 1]], _.sortBy), _.map(undefined, 'a')]
    [[1, 2, 3], [[1, 2]], []]
[_.filter([{a: 1}, {a: 2}], {a: 2}), _.filter([{a: 1}], ['a', 2]), _.reject([0, 1])]
    [[{a: 2}], [], [0]]
_.filter([{a: {b: 1, c: [1, 2]}}, {a: {b: 1}}, null], {a: {c: [2]}})
    [{a: {b: 1, c: [1, 2]}}]
[_.flatMap([1], x => [x, [x]]), _.flatMapDeep([1], x => [[x]]), _.partition([0, 1])]
    [[1, [1]], [1], [[1], [0]]]
[_.groupBy(['a', 'bb', 'c'], 'length'), _.countBy([1, 1, 2]), _.keyBy([{a: 1}], 'a')]
    [{'1': ['a', 'c'], '2': ['bb']}, {'1': 2, '2': 1}, {'1': {a: 1}}]
[_.sortBy([10, undefined, 9, null, NaN, 1]), _.sortBy(['b', 'aa', 'a'], 'length')]
    [[1, 9, 10, null, undefined, NaN], ['b', 'a', 'aa']]
_.sortBy([[2, 1], [1, 2], [1, 1]], [0, 1])
    [[1, 1], [1, 2], [2, 1]]
_.orderBy([[1, 1], [2, 2], [2, 1]], [0, 1], ['desc', 'asc'])
    [[2, 1], [2, 2], [1, 1]]
[_.reduce({a: 1, b: 2}, (t, x, k) => t + k + x, ''), _.reduceRight(['a', 'b'], _.add)]
    ['a1b2', 'ba']
[_.some([{a: 0}], 'a'), _.every([]), _.forEach([1], _.noop), _.size({a: 1})]
    [false, true, [1], 1]
[_.find([{a: 1}], {a: 1}), _.findLast([1, 2]), _.findKey({a: 0, b: 1}), _.find([1, 2], 0, 1)]
    [{a: 1}, 2, 'b', undefined]
[_.findIndex([1, 0, 1], _.identity, 1), _.findLastIndex([1, 0, 1], _.identity, -2)]
    [2, 0]
[_.takeWhile([1, 0, 1]), _.dropWhile([1, 0]), _.takeRightWhile([0, 1]), _.dropRightWhile([0, 1])]
    [[1], [0], [1], [0]]
[_.includes({a: 1}, 1), _.includes('abc', 'bc'), _.includes([[1]], [1]), _.toArray({a: 1})]
    [true, true, false, [1]]
[_.keys({b: 1, 1: 2}), _.values({b: 1, 1: 2}), _.invert({a: 1}), _.keys(undefined)]
    [['1', 'b'], [2, 1], {'1': 'a'}, []]
[_.get({a: [{b: 1}]}, 'a[0].b'), _.get({}, 'a.b', 2), _.get({'a.b': 3}, 'a.b'), _.at([4], 0)]
    [1, 2, 3, [4]]
[_.has({a: {b: undefined}}, 'a.b'), _.set({}, 'a[0].b', 1), _.update({a: 1}, 'a', x => -x)]
    [true, {a: [{b: 1}]}, {a: -1}]
[_.pick({a: {b: 1, c: 2}, d: 3}, 'a.b', ['e']), _.omit({a: {b: 1}, d: 3}, 'a.b', 'd')]
    [{a: {b: 1}}, {a: {}}]
[_.pickBy({a: 0, b: 1}), _.omitBy({a: 0, b: 1}), _.mapValues({a: [1]}, 'length')]
    [{b: 1}, {a: 0}, {a: 1}]
[_.mapKeys({a: 1}, (x, k) => k + x), _.extend({a: 1}, {b: 2}), _.defaults({a: 1}, {a: 2, b: 3})]
    [{a1: 1}, {a: 1, b: 2}, {a: 1, b: 3}]
_.merge({a: [{b: 1}], c: 1}, {a: [{d: 2}, 3], c: undefined})
    {a: [{b: 1, d: 2}, 3], c: 1}
(x => [_.clone(x).a === x.a, _.cloneDeep(x).a === x.a, _.cloneDeep(x)])({a: [1]})
    [true, false, {a: [1]}]
[_.isEqual({a: [1], b: 2}, {b: 2, a: [1]}), _.isEqual([1], [true]), _.isMatch({a: 1}, {})]
    [true, false, true]
[_.isEmpty({}), _.isEmpty('a'), _.isNumber(NaN), _.isNaN('a'), _.isObject([]), _.isObject(null)]
    [true, false, true, false, true, false]
[_.toInteger('2.5'), _.toString(null), _.defaultTo(NaN, 1), _.eq(NaN, NaN), _.toNumber('1')]
    [2, '', 1, true, 1]
[_.sum([1, undefined, 2]), _.sum([]), _.mean([1, 2]), _.mean([]), _.sumBy([{a: 1}], 'a')]
    [3, 0, 1.5, NaN, 1]
[_.max([1, NaN, 2]), _.min(['b', 'a']), _.max([]), _.maxBy(['a', 'bb', 'cc'], 'length')]
    [2, 'a', undefined, 'bb']
[_.round(1.005, 2), _.round(1250, -2), _.floor(0.046, 2), _.ceil(1.1), _.round(1e-7, 7)]
    [1.01, 1300, 0.04, 2, 1e-7]
[_.clamp(5, 1, 3), _.clamp(5, 2), _.inRange(2, 2), _.inRange(2, 3, 1)]
    [3, 2, false, true]
[_.range(3), _.range(-2), _.range(0, 0.4, 0.1), _.range(1, 3, 0), _.rangeRight(2), _.range()]
    [[0, 1, 2], [0, -1], [0, 0.1, 0.2, 0.30000000000000004], [1, 1], [1, 0], []]
[_.times(2), _.times(2, _.constant(1)), _.flow(_.add, _.toString)(1, 2), _.partial(_.gt, 2)(1)]
    [[0, 1], [1, 1], '3', true]
[_.words('aB XMLHttp 12'), _.camelCase('a b'), _.snakeCase('aB'), _.startCase('a-b')]
    [['a', 'B', 'XML', 'Http', '12'], 'aB', 'a_b', 'A B']
[_.capitalize('aB'), _.pad('a', 4, '-'), _.padEnd(1, 2), _.repeat('a', 2), _.trim('-a-', '-')]
    ['Ab', '-a--', '1 ', 'aa', 'a']
[_.split('a-b', '-'), _.replace('ab', 'a', 'c'), _.startsWith('ab', 'b', 1)]
    [['a', 'b'], 'cb', true]
[_.unzipWith([[1, 2], [3, 4]], _.add), _.invokeMap(['a b'], 'split', ' '), _.invertBy({a: 1, b: 1})]
    [[4, 6], [['a', 'b']], {'1': ['a', 'b']}]
[_.mergeWith({a: 1}, {a: 2, b: 3}, _.add), _.assignWith({a: 1}, {a: 2}, _.multiply)]
    [{a: 3, b: 3}, {a: 2}]
_.mergeWith({a: {b: [1]}}, {a: {b: [2], c: 1}}, (x, y) => _.isArray(x) ? x.concat(y) : undefined)
    {a: {b: [1, 2], c: 1}}
[_.spread(_.add)([1, 2]), _.propertyOf({a: 1})('a'), _.ary(_.concat, 1)(1, 2), _.add(1), _.add()]
    [3, 1, [1], 1, 0]
[['1', '2'].map(_.parseInt), _.reduce([{a: 1}, {b: 2}], _.merge), _.map([[0, 1]], _.some)]
    [[1, 2], {a: 1, b: 2}, [true]]
_.chain([{a: 2}, {a: 1}]).map('a').sortBy().thru(xs => xs.concat(3)).value()
    [1, 2, 3]
""")


@pytest.mark.parametrize(("expression", "value"), [*zip(CASES[::2], CASES[1::2], strict=True)])
def test_values(expression, value):
    assert output(f"display({expression})") == output(f"display({value})")


@pytest.mark.parametrize(
    ("choice", "outcomes"),
    [
        ("_.sample({a: 1, b: 2})", 2),
        ("_.shuffle([1, 2, 3, 4])", 24),
        ("_.sampleSize('abcd', 2)", 12),
        ("_.random(2)", 3),
        ("_.random(5, 2)", 4),
        ("_.groupBy([1, 2], x => flip())", 4),
        ("_.sortBy([1, 2], x => x * uniformDraw([1, -3]))", 2),
    ],
)
def test_inference_sees_choices(choice, outcomes):
    scores = evaluate(f"var d = Enumerate(() => {choice}); map(x => d.score(x), d.support())")
    assert scores == pytest.approx([-math.log(outcomes)] * outcomes)


def test_a_removed_name_points_to_its_successor():
    assert failure("_.pluck([], 'a')").hint == "use _.map"


@pytest.mark.parametrize("program", ["_.range(1e12)", "_.range(0, 1 / 0)", "_.set([], 1e9, 1)"])
def test_huge_arrays_are_refused(program):
    assert "too large" in failure(program).message
