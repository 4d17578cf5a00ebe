"""Seeded random models, for holding samplers to enumeration."""

import random

PREAMBLE = """
  var trait = mem(k => flip(.3) ? randomInteger(3) : 1 + binomial(.5, 2));
  var pair = mem(k => { var a = flip(.6); if (a) { factor(-.4) } return {a, n: a ? trait(k) : 0} });
  var streak = n => n === 0 || flip(.45) ? 0 : 1 + streak(n - 1);
  globalStore.tally = 0;
  globalStore.rows = flip() ? [{n: 1, k: 'a'}] : [{n: randomInteger(2), k: 'b'}];
"""

# These recurse without a bound and nest a sampler. Since only the start of what they make is used,
# each has a twin with the same distribution that can be enumerated.
UNBOUNDED, ITS_TWIN = (
    "var DEPTH = Infinity, INNER = {method: 'rejection', samples: 3};",
    "var DEPTH = 2, INNER = {method: 'enumerate'};",
)
UNIVERSAL_PREAMBLE = """
  var word = n => n === 0 || flip(.4) ? '' : uniformDraw(['a', 'b']) + word(n - 1);
  var path = n => n === 0 || flip(.5) ? [] : [{turn: flip(.3) ? 'left' : 'right'}, ...path(n - 1)];
"""
UNIVERSAL_COUNTS = (
    "Math.min(streak(DEPTH), 2)",
    "word(DEPTH).slice(0, 2).split(@K).length",
    "((@K + word(DEPTH)).slice(0, 3).lastIndexOf('a') + 1)",
    "trait(word(DEPTH).charAt(1))",
    "_.uniq(_.map(_.take(path(DEPTH), 2), 'turn')).length",
    "(m => sample(Infer(INNER, () => { var w = word(DEPTH).slice(0, 2);"
    " condition(w.length <= m || flip(.3)); return w.length })))(@N)",
)


class Writer:
    def __init__(self, seed, universal=False):
        self.random, self.universal = random.Random(seed), universal
        self.names = []

    def pick(self, *templates, depth):
        """Fill in a template: N is a small count, B a test, P a probability and K a key."""
        fillers = {
            "N": lambda: self.count(depth - 1),
            "B": lambda: self.test(depth - 1),
            "P": lambda: str(self.random.choice([0.2, 0.35, 0.5, 0.7])),
            "K": lambda: self.random.choice(["'a'", "'b'", "uniformDraw(['a', 'b'])"]),
        }
        first, *rest = self.random.choice(templates).split("@")
        return first + "".join(fillers[part[0]]() + part[1:] for part in rest)

    def count(self, depth):
        if depth <= 0:
            return self.random.choice([*self.names, *self.names, "1", "2", "randomInteger(2)"])
        if self.universal and self.random.random() < 0.4:
            return self.pick(*UNIVERSAL_COUNTS, depth=depth)
        return self.pick(
            "(@B ? @N : @N)",
            "((@N + @N) % 4)",
            "randomInteger(1 + @N)",
            "binomial(@P, @N)",
            "discrete([1, 1 + @N, @P])",
            "categorical([@P, @P, 1], [@N, 2, 0])",
            "trait(@K)",
            "trait(@N % 2)",
            "pair(@K).n",
            "streak(3)",
            "sum(repeat(@N, () => flip(@P)))",
            "(globalStore.tally % 4)",
            "uniformDraw([x => x % 2, x => 3 - x % 4])(@N)",
            "({a: @N, b: 3})[@K]",
            "(@B ? [1] : [@N, 2]).length",
            "(sum(map(row => row.k === 'a' ? row.n : 1, globalStore.rows)) % 4)",
            "filter(row => row.n < @N, globalStore.rows).length",
            "sample(Infer({method: 'enumerate'}, (m => () => {"
            " var x = randomInteger(3); factor(-Math.abs(x - m)); return flip(@P) ? x : 0 })(@N)))",
            # Alternatives that make choices at the same addresses.
            "(sum(map(x => binomial(@P, x > 1 ? randomInteger(3) : x), @B ? [1] : [2, 1])) % 4)",
            "(sum(map(x => x > 1 ? trait(x) : discrete([x, 1]), @B ? [@N] : [2, @N])) % 4)",
            # Each of these is an error outside its branch.
            "(m => m > 0 ? randomInteger(m) : 2)(@N)",
            "(m => m < 3 ? binomial(m / 2, 1) : 0)(@N)",
            "(m => m > 0 ? discrete([m - 1, m % 2]) : 1)(@N)",
            "(m => m > 0 ? T.get(multivariateBernoulli(Vector([1 / m, .5])), 0) : 3)(@N)",
            "(m => m > 0 ? sample(Infer(() => { var x = randomInteger(3);"
            " condition(x < m); return x })) : 0)(@N)",
            "(m => sample(Infer(() => { var x = randomInteger(3);"
            " if (m > 1) { condition(flip(.5) || x > 0) } return x })))(@N)",
            depth=depth,
        )

    def test(self, depth):
        if depth <= 0:
            return self.pick("flip(@P)", "@N > 0", "@N === 1", depth=0)
        return self.pick(
            "flip((1 + @N) / 6)",
            "(@N < @N)",
            "(@B && @B)",
            "(@B || @B)",
            "pair(@K).a",
            "(@K === 'a')",
            depth=depth,
        )

    def statement(self):
        if not self.names or self.random.random() < 0.4:
            value = self.count(2)
            self.names.append(f"v{len(self.names)}")
            return f"var {self.names[-1]} = {value};"
        return self.pick(
            "factor(-.5 * @N);",
            "condition(@B || flip(.2));",
            "condition(@N + @N !== 2 || flip(.1));",
            "observe(Binomial({n: 1 + @N, p: @P}), 1);",
            "observe(@B ? Poisson({mu: 1}) : RandomInteger({n: 3}), @N % 3);",
            "if (@B) { factor(-1); globalStore.tally += @N } else { globalStore.tally += 1 }",
            "globalStore.rows = @B ? [{n: @N, k: @K}] : [globalStore.rows[0], {n: 2, k: 'a'}];",
            "if (@B && flip(.3)) { return 'early' }",
            depth=2,
        )


def random_model(seed, universal=False):
    """A `universal` one needs UNBOUNDED or ITS_TWIN ahead of it."""
    writer = Writer(seed, universal)
    preamble = PREAMBLE + UNIVERSAL_PREAMBLE * universal
    body = "\n  ".join(writer.statement() for _ in range(5))
    result = writer.pick("@N", "[@N > 1, @B]", "@B ? {n: @N % 2} : 'none'", depth=1)
    return f"var model = function() {{{preamble}  {body}\n  return {result};\n}};\n"
