"""Works out, once for all chains, which statements each move of `sweep.py` must rerun."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import groupby

import numpy as np

from ppl.inference.mcmc import sweep
from ppl.inference.mcmc.sweep import Sweep
from ppl.inference.proposals import first_width
from ppl.maths.functions import OPS, is_extreme
from ppl.native.code.program import Program, as_node, evaluate_rows
from ppl.native.code.statements import Statement
from ppl.native.graph.choices import Choice
from ppl.native.graph.nodes import CHOICE, FACTOR, PRIOR, Node
from ppl.native.graph.rewrites import EXPONENTIALS
from ppl.native.graph.tracer import Graph
from ppl.native.readout import fault
from ppl.runtime.handlers import GiveUp

# The tables list each site's statements. Beyond this many, they take too much memory and time.
MOST_ENTRIES = 20_000_000
# A block move is made only where it reruns at most this many statements, or the sites are few.
SMALL_BLOCK, FEW_SITES = 60, 40


class Moves:
    """`kept` are the chain's choices. These moves change `sites`, and NUTS may change the rest.

    SMC gives `stages`, the choices that each factor is the first to need, to run a model in part.
    """

    def __init__(
        self,
        graph: Graph,
        kept: Sequence[Choice],
        sites: Sequence[Choice],
        also: Iterable[Node] = (),
        active: Sequence[Node] = (),
        stages: Sequence[Sequence[Choice]] = (),
    ) -> None:
        self.sites, self.has_walls = sites, graph.tracer.has_walls
        priors = {choice: Node(PRIOR, (choice.density,)) for choice in kept}
        coordinates = [node for choice in kept for node in (*choice.held, *choice.coordinates)]
        self._held = [node for choice in kept for node in choice.held]
        self._terms = [*priors.values(), *graph.factors]
        self._proposals = {
            choice: [as_node(x) for x in (*choice.proposal[0], choice.proposal[1])]
            for choice in kept
            if choice.proposal
        }
        offers = [node for nodes in self._proposals.values() for node in nodes]
        sections = [
            [*map(priors.__getitem__, choices), factor, *(choice.held[0] for choice in choices)]
            for choices, factor in zip(stages, graph.factors, strict=False)
        ] or [[*priors.values(), *graph.factors, *coordinates, *also]]
        program = self.program = Program([*sections, offers], active=active)
        self.statements = [
            s for s in program.statements if s.section < len(sections) and not s.is_given
        ]
        staged = groupby(self.statements if stages else (), lambda s: s.section)
        self.stages = [list(group) for _, group in staged]
        self._own = {program.of[c.held[0]]: program.of[prior] for c, prior in priors.items()}
        self._fixed = {program.of[node] for c in kept if not c.redrawable for node in c.held}
        self.initial = {
            program.of[node].slot: value
            for choice in kept
            for node, value in zip(choice.held, choice.init or (), strict=False)
        }
        self._is_term = np.zeros(program.size + 1, dtype=np.int64)
        for term in (s for s in self.statements if s.is_term):
            is_factor = term.shape[0] is FACTOR
            self._is_term[term.slot] = sweep.FACTOR_TERM if is_factor else sweep.PRIOR_TERM
        self._tabulate()

    def of_sites(self, sites: Sequence[Choice]) -> Moves:
        """The moves of other sites, in the same program."""
        if list(sites) == list(self.sites):
            return self
        other = copy(self)
        other.sites = sites
        other._tabulate()
        return other

    def _tabulate(self) -> None:
        self._readers: dict[Statement, list[Statement]] = {s: [] for s in self.program.statements}
        for statement in self.statements if self.sites else ():
            for operand in statement.operands:
                self._readers[operand].append(statement)
        self._pairs: list[int] = []
        # For each site, how many terms it bears on.
        self.reach: list[int] = []
        lists, rows, tuning, entries = list[list[int]](), [], [], 0
        cost_of, costs = self.program.costs().__getitem__, []
        for choice in self.sites:
            held = [self.program.of[node] for node in choice.held]
            follow = [s.slot for s in self._below(held, redraw=False)]
            if choice.proposal:
                draw, block = self._offer(choice), []
            else:
                draw, block = [s.slot for s in self._making(held[0])], self._block(choice, held[0])
            self.reach.append(int(np.count_nonzero(self._is_term[follow])))
            lists += sorted(draw), sorted(follow), block
            rows.append((*self._row(choice, held[0]), choice.guard is not None))
            # First guesses at the tuning, which warm-up corrects.
            prior_odds = {sweep.CONTINUOUS: 0.3, sweep.ORDERED: 0.4}.get(rows[-1][0], 0.1)
            tries = rows[-1][sweep.SIZE] - 1 if rows[-1][0] == sweep.FEW else 1
            costs.append(1 + tries * sum(map(cost_of, follow)))
            width = 1.0 if choice.proposal or choice.centring else first_width(choice.dist)
            tuning.append((width, prior_odds * choice.redrawable, 0.2 * bool(block), 0.0, 2.0, 2.0))
            if (entries := entries + len(follow) + len(block)) > MOST_ENTRIES:
                raise GiveUp("too many of its statements depend on each choice")
        # The work of moving each site, and of one pass over them all, in plain statements.
        self._costs = np.array(costs)
        self.cost = int(sum(costs)) + 1
        redrawn = {choice for choice in self._own if choice not in self._fixed}
        lists.append([s.slot for s in self.statements if not (s.noisy or s.is_choice)])
        # The work of following a change to every choice.
        self.full_cost = int(sum(map(cost_of, lists[-1]))) + 1
        lists.append(
            self._slots_to_rerun([s for s in self.statements if s not in self._fixed], redrawn)
        )
        lists.append([s.slot for s in self.statements if s.slot not in self.initial])
        for stage in self.stages:
            lists.append(self._slots_to_rerun(stage, redrawn.intersection(stage)))
        self._strips, self._starts = self.program.tabulate(lists, seldom=not self.sites)
        self._rows, self._tuning = (
            np.array(rows, dtype=np.int64),
            np.reshape(tuning, (-1, sweep.TUNING)),
        )
        self._redraws_several = len(redrawn) > 1

    def _below(
        self, changed: list[Statement], redraw: bool, most: float = np.inf
    ) -> set[Statement]:
        """What must run after a change. With `redraw`, that includes the choices below it."""
        found, waiting = set[Statement](), list(changed)
        while waiting and len(found) <= most:
            for reader in self._readers[waiting.pop()]:
                drawn = reader.noisy or reader.is_choice
                if reader not in found and not (drawn and (not redraw or reader in self._fixed)):
                    found.add(reader)
                    waiting.append(reader)
        return found

    def _making(self, choice: Statement) -> set[Statement]:
        """A choice, and the statements that hold random parts of its draw."""
        found, waiting = {choice}, [choice]
        while waiting:
            noisy = {x for x in waiting.pop().operands if x.noisy} - found
            found |= noisy
            waiting += noisy
        return found

    def _block(self, choice: Choice, held: Statement) -> list[int]:
        """What redraws a choice with those that depend on it, or nothing if it has no such move."""
        most = np.inf if len(self.sites) <= FEW_SITES else SMALL_BLOCK
        below = self._below([held], redraw=True, most=most)
        redrawn = {held, *(s for s in below if s.is_choice)}
        if len(redrawn) == 1 or len(below) > most or not choice.redrawable:
            return []
        return self._slots_to_rerun(below.union(*map(self._making, redrawn)), redrawn)

    def _slots_to_rerun(
        self, statements: Iterable[Statement], redrawn: set[Statement]
    ) -> list[int]:
        """Their slots in order. The term of a redrawn choice cancels, which `~slot` marks."""
        cancelled = {self._own[choice].slot for choice in redrawn}
        slots = sorted(s.slot for s in statements)
        return [~slot if slot in cancelled else slot for slot in slots]

    def _offer(self, choice: Choice) -> list[int]:
        """What computes a drift kernel's proposal."""
        found = {s for node in self._proposals[choice] if (s := self.program.of[node]).section}
        waiting = list(found)
        while waiting:
            new = {x for x in waiting.pop().operands if x.section} - found
            found |= new
            waiting += new
        return [s.slot for s in found]

    def _row(self, choice: Choice, held: Statement) -> tuple[int, int, int, int]:
        if choice.proposal:
            *offered, ratio = self.program.slots(self._proposals[choice]).tolist()
            first = len(self._pairs) // 2
            for pair in zip(self.program.slots(choice.held).tolist(), offered, strict=True):
                self._pairs += pair
            return sweep.BY_KERNEL, first, ratio, len(offered)
        size = len(getattr(choice.held[0], "possible", None) or ())
        if choice.dist.continuous:
            kind = sweep.CONTINUOUS
        elif size and size != 2 and size <= sweep.MOST_FOR_GIBBS:
            kind = sweep.FEW
        elif size == 2 or not choice.dist.can_drift:
            kind, size = sweep.UNORDERED, size or int(choice.dist.support.high) + 1
        else:
            kind = sweep.ORDERED
        return kind, held.slot, self._own[held].slot, size

    def affordable(self, chain: Sweep, allowance: int) -> int:
        """How many sites an iteration can visit, if it is to run about `allowance` statements."""
        count = chain.site_count
        tuning = chain.tuning.reshape(-1, sweep.TUNING)[:count]
        odds = np.minimum(
            tuning[:, sweep.CHANGES].clip(sweep.LEAST_CHANGES, 1.0),
            tuning[:, sweep.MATTERS].clip(sweep.LEAST_MATTERS, 1.0),
        )
        return min(count, max(1, int(count * allowance / (1 + odds @ self._costs[:count]))))

    def tested(self) -> dict[Node, set[float]]:
        """The choices that alone decide a comparison, as in `x > 0`, and the numbers in those."""
        found = dict[Node, set[float]]()
        for node in [node for node in sources(self._terms) if node.boolean]:
            numbers = {arg for arg in node.args if type(arg) is float}
            while node.op is not CHOICE and len(args := _operands(node)) == 1:
                node = args[0]
            found.setdefault(node, set()).update(numbers)
        return {node: found[node] for node in self._held if node in found}

    def check(self, chain: Sweep) -> None:
        """Give up if the chain met a NaN, unless a wild proposal merely made a power overflow."""
        if not chain.faulty:
            return
        powers = [node for node in sources(self._terms) if node.op in (*EXPONENTIALS, OPS["pow"])]
        program, state = Program([powers], self._held), self.program.slots(self._held)
        sizes, _ = evaluate_rows(
            program.tape(np.random.default_rng(0)),
            program.strips(program.section(0)),
            program.slots(self._held),
            chain.culprit[state][None],
            program.slots(powers),
        )
        if not any(map(is_extreme, sizes[0].tolist())):
            raise fault()
        chain.faulty, chain.overflows = 0, 1

    def sweep(self, rng: np.random.Generator) -> Sweep:
        """A new chain's state, which has yet to find a start."""
        tape = self.program.tape(rng)
        tape.values[list(self.initial)] = list(self.initial.values())
        # A move of a pair can overwrite each slot twice for each of its two sites.
        room = 4 * self.program.size + 8
        return Sweep(
            tape=tape,
            strips=self._strips,
            starts=self._starts,
            sites=self._rows,
            pairs=np.array(self._pairs, dtype=np.int64),
            tuning=self._tuning.copy(),
            site_count=len(self.sites),
            following=sweep.LISTS * len(self.sites),
            everything=sweep.LISTS * len(self.sites) + 1,
            beginning=sweep.LISTS * len(self.sites) + 2,
            is_term=self._is_term,
            first_term=int((self._is_term > 0).argmax()),
            power=1.0,
            end=self.program.size,
            has_walls=int(self.has_walls),
            fresh_odds=0.25 * self._redraws_several,
            culprit=np.empty(self.program.size),
            old_slots=np.empty(room, dtype=np.int64),
            old_values=np.empty(room),
            chances=np.empty(sweep.MOST_FOR_GIBBS),
        )


def _operands(node: Node) -> list[Node]:
    return [arg for arg in node.args if type(arg) is Node]


def sources(roots: list[Node]) -> list[Node]:
    """The nodes that the roots are computed from, back as far as the choices."""
    seen, waiting = dict.fromkeys(roots), list(roots)
    while waiting:
        if (node := waiting.pop()).op is not CHOICE:
            new = [arg for arg in _operands(node) if arg not in seen]
            seen.update(dict.fromkeys(new))
            waiting += new
    return list(seen)
