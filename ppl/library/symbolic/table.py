"""How each built-in treats a symbolic argument.

1. A built-in that is not listed here runs *by cases*: once for each value that its arguments could
   have. It sees only plain values. That is always right, but only a few cases can be tried.
2. One in GENERIC runs once, on the symbolic values themselves. It must only move values about, or
   inspect them through `ppl.maths`, `ppl.library.arguments` and the runtime's conversions and
   `require_` functions. If one of those needs an exact value, the call goes by cases after all.
3. One in RULES is replaced by a function of this folder, which is held to the same terms.

A built-in with several names is listed under one of them.
"""

_GENERIC_BY_PREFIX = {
    "": """
        append assert Array Boolean cdf concat cons correlation dims entropy everyOther extend first
        fourth gt idF isEven isFinite isNaN isOdd kl last listMean listStdev listVar lt Matrix most
        normalize Number product rest second secondLast snoc squishToProbSimplex sum Tensor third
        Vector zip
    """,
    "$": """
        array arrayFrom callback function heldOut lookAhead mean refill sortAsText table tieOrder
        unlink variance weightedSum weights
    """,
    "$_.": "draw keys own",
    "_.": """
        add assign at castArray ceil chain chunk clamp clone cloneDeep compact concat defaults
        divide drop dropRight fill flatten flattenDeep flattenDepth floor fromPairs get gt gte has
        head identity inRange initial invert isArray isArrayLike isBoolean isEmpty isEqual isFinite
        isFunction isInteger isMatch isNaN isNil isNull isNumber isObject isPlainObject
        isSafeInteger isString isUndefined iteratee join keys last lt lte matches matchesProperty
        max mean merge min multiply nth omit pick property pullAt reverse round set size slice
        subtract sum tail take takeRight toArray toNumber toPairs unset unzip values zip zipObject
    """,
    "ad.": "scalar.neg value",
    "Array.": "isArray of",
    "Array#": """
        at concat entries fill flat join keys pop push reverse shift slice splice toReversed
        toSpliced unshift values with
    """,
    "assert.": """
        deepEqual deepStrictEqual equal notDeepEqual notDeepStrictEqual notEqual notStrictEqual
        strictEqual
    """,
    "Distribution#": "score",
    "dists.": "isDist",
    "Function#": "bind",
    "Math.": "add div eq geq gt hypot leq logGamma lt mul neq peq pneq sub sum",
    "Number.": "isFinite isInteger isNaN isSafeInteger",
    "numeric.": "lnfact logsumexp",
    "Object.": "assign defineProperty entries freeze fromEntries hasOwn keys values",
    "query.": "add",
    "T.": """
        abs acos acosh add allreduce anyreduce asin asinh atan atan2 atanh ceil cholesky concat cos
        cosh determinant diagonal div dot eq exp floor fromScalars ge get gt inverse invert isFinite
        isNaN le log logGamma lt max maxreduce min minreduce mod mul neg neq pow pseudoinvert range
        relu reshape round sigmoid sin sinh softmax softplus solve split sqrt sub sumreduce tan tanh
        toScalars transpose
    """,
    "Tensor#": "clone get toArray tril",
    "util.": "isMatrix isObject isTensor isVector mergeDefaults",
}
GENERIC = frozenset(
    prefix + name for prefix, names in _GENERIC_BY_PREFIX.items() for name in names.split()
)

# Each rule is named by its module and function, so that it loads only when it is first needed.
RULES = {
    "Array#includes": "searching.includes",
    "Array#indexOf": "searching.index_of",
    "Array#lastIndexOf": "searching.last_index_of",
    "$sortQuickly": "sorting.sort_quickly",
    "_.includes": "lodash.includes",
    "_.indexOf": "lodash.index_of",
    "_.lastIndexOf": "lodash.last_index_of",
    "$_.order": "lodash.order",
    "Distribution#support": "marginals.support",
    "$project": "marginals.project",
    "ode": "equations.ode",
}
