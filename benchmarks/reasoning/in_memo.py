"""The programs of this folder in memo. Usage: in_memo.py NAME SIZE [DEPTH]."""

import sys

import jax
import jax.numpy as np
from memo import memo

jax.config.update("jax_enable_x64", True)

NAME, SIZE = sys.argv[1], int(sys.argv[2])
DEPTH = int(sys.argv[3]) if sys.argv[3:] else 0
COUNTS, WORDS = np.arange(SIZE + 1), np.arange(3)
W = SIZE if NAME == "maze" else 2
CELLS, MOVES, GOALS = np.arange(W * W), np.arange(4), np.array([0, W * W - 1])
BARS = np.arange(SIZE)


@jax.jit
def holds(u, n):
    return np.array([n == 0, n > 0, n == SIZE])[u]


@memo
def literal[u: WORDS, n: COUNTS]():
    hearer: knows(u)
    hearer: chooses(n in COUNTS, wpp=holds(u, n))
    return Pr[hearer.n == n]


@memo
def understood[u: WORDS]():
    hearer: knows(u)
    hearer: thinks[
        talker: given(n in COUNTS, wpp=1),
        talker: chooses(u in WORDS, wpp=literal[u, n]()),
    ]
    hearer: observes [talker.u] is u
    return hearer[E[talker.n]]


@jax.jit
def lands(s, a, s_):
    step = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
    ends = np.clip(s % W + step[:, 0], 0, W - 1) + W * np.clip(s // W + step[:, 1], 0, W - 1)
    return ((0.025 + 0.9 * (np.arange(4) == a)) * (ends == s_)).sum()


@jax.jit
def cell(table, s, g):
    return table[s, (g > 0).astype(int)]


@jax.jit
def entry(table, s, a, g):
    return table[s, a, (g > 0).astype(int)]


@memo
def quality[s: CELLS, a: MOVES, g: GOALS](later: ...):
    agent: knows(s, a, g)
    agent: given(s_ in CELLS, wpp=lands(s, a, s_))
    return 1.0 if s == g else -0.1 + E[cell(later, agent.s_, g)]


@memo
def value[s: CELLS, g: GOALS](q: ...):
    agent: knows(s, g)
    agent: chooses(a in MOVES, wpp=exp(8 * entry(q, s, a, g)))
    return E[entry(q, s, agent.a, g)]


@jax.jit
def share(table, b):
    return table[b]


@memo
def person[b: BARS](other: ...):
    me: thinks[
        mine: chooses(b in BARS, wpp=1 + b / {SIZE} / 10),
        yours: chooses(b in BARS, wpp=share(other, b)),
    ]
    me: observes_that [mine.b == yours.b]
    me: knows(b)
    return me[Pr[mine.b == b]]


def implicature():
    return understood().sum()


def maze():
    v = np.zeros((W * W, 2))
    for _ in range(DEPTH + 1):
        v = value(quality(v))
    return v.sum()


def meeting():
    p = np.ones(SIZE)
    for _ in range(DEPTH + 1):
        p = person(p)
    return (p * BARS).sum()


print(float(globals()[NAME]()))
