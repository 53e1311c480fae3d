"""Condensing a pool: rules are added one by one, each time the one that helps the most."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orangecontrib.rules.core.bits import aligned_empty, pack_rows
from orangecontrib.rules.learners.ensemble import points_kernels as kernels
from orangecontrib.rules.learners.ensemble.distillation import DistillationSet
from orangecontrib.rules.learners.ensemble.histogram_kernels import AT_ONCE
from orangecontrib.rules.learners.ensemble.layout import (
    LEAD,
    LEADER,
    MASS,
    RefinementScratch,
    RefinementSpace,
)
from orangecontrib.rules.learners.ensemble.pool import Paths, Pool, obeys_directions, take_paths
from orangecontrib.rules.learners.ensemble.slopes import BinnedSlope
from orangecontrib.rules.learners.ensemble.training import TrainingRows
from orangecontrib.rules.learners.ensemble.whole_points import fit_whole_points
from orangecontrib.rules.learners.support import least_cases
from orangecontrib.rules.search import objective_kernels as objective
from orangecontrib.rules.search.condition_kernels import cover
from orangecontrib.rules.search.layout import COLUMN_SHIFT, KIND_SHIFT, Loss
from orangecontrib.rules.search.objective import mean_loss, wanted_cells
from orangecontrib.rules.search.trees import PREFERENCE

MAX_CONDITIONS = 5
RIDGE = 0.3
# A rule costs as much reading as this many conditions. Few rows bear only short rules.
RULE_PENALTY, WIDE_RULE_PENALTY, UNTAUGHT_RULE_PENALTY = 1.0, 0.25, 2.5
NOVELTY = 0.7  # where columns are limited, multiplies a rule's gain for each that it brings in
CANDIDATES = 400  # for each four classes
# Candidates scored in each step. Many rows tell near rivals apart, so there it pays to see more.
SCORED, SCORED_ON_MANY_ROWS, MANY_ROWS = 32, 200, 1_000  # the last is for each class
OPEN_COLUMNS = 40  # the pool's weightiest, on which a rule may get a further condition
REFITTED = 40  # rules and starting points that are stepped after each new rule
RENEWED_CLASSES = 4  # whose derivatives on all rows are found anew in a step; most hardly change
MAX_SAMPLE = 8192  # rows for a tree whose top is all that is needed
LEAST_POINTS = 0.05
# Refining several candidates, and an empty rule, makes the result depend less on the seed.
STARTS, MULTI_START_WORK = 2, 1_800_000  # the latter bounds rows times columns times classes
FINAL_SWEEPS = 8
CASES_A_PARAMETER = 5.0  # outside the commonest class, at which labels make half of the targets
MAX_FAILURES = 12  # candidates in a row that come to nothing
MOST_WHOLE = 200  # rules whose whole points are fitted together; those of more are rounded


class ScoredRules(NamedTuple):
    """A model on the way. The expert's rules come first, and have no tests here."""

    start: np.ndarray  # points by class
    labels: np.ndarray
    points: np.ndarray
    tests: list[np.ndarray]
    slopes: tuple[BinnedSlope | None, ...] = ()  # beside `tests`, if any rule may have one

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.tests)) + sum(slope is not None for slope in self.slopes)


class Candidate(NamedTuple):
    worth: float
    label: int
    tests: np.ndarray
    bits: np.ndarray
    slope: BinnedSlope | None = None


class Condenser:
    """Steps the points of one rule at a time, which is quick also with hundreds of classes."""

    def __init__(
        self,
        pool: Pool,
        training: TrainingRows,
        rows: DistillationSet,
        cap: int,
        max_columns: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.pool, self.rows, kept = pool, rows, training.kept_labels
        data, self.cap, self.max_columns = pool.binned, cap, max_columns or pool.binned.n_columns
        self.n_classes, sizes = data.n_classes, data.class_weights()
        self.n_scored = SCORED if sizes.mean() < MANY_ROWS else SCORED_ON_MANY_ROWS
        work = len(rows.y) * min(len(rows.columns), OPEN_COLUMNS) * max(self.n_classes, 10)
        self._n_starts = STARTS if work < MULTI_START_WORK else 1
        facts = np.column_stack([data.n_bins, data.categorical, data.rises_for]).astype(np.int64)
        favour = np.where(data.preferred, PREFERENCE, 1.0)
        rule_penalty = WIDE_RULE_PENALTY if data.is_wide else RULE_PENALTY
        rule_penalty = rule_penalty if rows.is_taught else UNTAUGHT_RULE_PENALTY
        worths = (rule_penalty + 1) / (rule_penalty + np.arange(MAX_CONDITIONS + 2))
        names = training.kept.rules.columns if training.kept else ()
        self._kept_columns = [c for c in map(data.column_named, names) if c is not None]
        self._opened = rows.columns[:OPEN_COLUMNS]
        self.space = RefinementSpace(
            *(rows.codes, facts, favour, self._opened, rows.y, rows.real),
            *(worths, RIDGE, sizes / sizes.sum(), least_cases(training.dataset) - 1e-6),
            np.ones(data.n_columns, dtype=bool),
            NOVELTY if max_columns else 1.0,
        )

        # The table of rules starts with a rule on all rows for each class, then the kept ones.
        self.n_fixed = self.n_classes + len(kept)
        size, words = self.n_fixed + cap + 1, len(rows.y) // 64
        self.bits = np.full((size, words), ~np.uint64(0))
        self.labels, self.points = np.zeros(size, dtype=np.int64), np.zeros(size)
        self.floors, self.ridges = np.zeros(size), np.full(size, RIDGE)
        self.tests: list[np.ndarray] = []
        classes, fixed = slice(self.n_classes), slice(self.n_classes, self.n_fixed)
        self.labels[classes] = np.arange(self.n_classes)
        self.floors[classes], self.ridges[classes] = -30, 1e-3
        if len(kept):
            covers = training.covers.take(rows.origins, axis=1) & (kept >= 0)[:, None]
            self.bits[fixed] = pack_rows(covers)
            self.labels[fixed] = np.maximum(kept, 0)

        self.paths, self.path_labels = _candidates(pool, worths, rng)
        self.path_bits = np.empty((len(self.path_labels), words), dtype=np.uint64)
        passed, numbers = (np.empty(len(rows.y), dtype=kind) for kind in (np.int8, np.uint32))
        terms = aligned_empty((len(numbers), 4), np.float64)
        (sums := aligned_empty((AT_ONCE, 256, 4), np.float64)).fill(0)
        flags = passed, passed.view(np.uint64)
        self.scratch = RefinementScratch(flags, numbers, terms, sums, np.empty(1, dtype=np.int64))
        kernels.cover_all(rows.codes, self.paths.starts, self.paths.tests, flags, self.path_bits)
        self.path_worths = worths[np.diff(self.paths.starts)]
        self._start()
        self._cells = wanted_cells(self.loss)
        self._limits_columns, self._room = bool(max_columns), self.max_columns
        self._openings = np.ones(len(self.path_labels))
        self._update_columns()
        self.overall = np.zeros((self.n_classes, 2))
        self.gains = np.full(len(self.path_labels), np.inf)

    def stages(self) -> Iterator[ScoredRules | None]:
        """The model without learned rules, then after each step; None if the step found nothing.

        A step adds one rule, but others may become needless and be dropped. Sizes never fall
        here, so the last model of a size is known as soon as a larger one comes.
        """
        yield self._stage()
        failures = largest = 0
        for step in range(2 * self.cap + MAX_FAILURES):
            if len(self.tests) == self.cap or failures == MAX_FAILURES:
                return
            added = self._add(self._best_candidates(step))
            failures = 0 if added else failures + 1
            largest = max(largest, len(self.tests))
            yield self._stage() if added and len(self.tests) == largest else None

    def mean_loss(self) -> float:
        return mean_loss(self.loss, self._cells)

    def finished(self, stage: ScoredRules) -> ScoredRules:
        """With the points that give true risks, also if the search balanced the classes."""
        is_card = self.n_classes == 2 and len(stage.points) <= MOST_WHOLE
        rows, size = self.rows, self.n_classes + len(stage.points)
        if not len(stage.points) or not (
            is_card or rows.is_taught or (self.pool.balance != 1).any()
        ):
            return stage
        wanted = self._final_targets(len(stage.points) + sum(map(len, stage.tests)))
        bits = self._bits_of(stage)
        if is_card and wanted.any(axis=1).all():
            matches = np.unpackbits(bits[2:].view(np.uint8), axis=1, bitorder="little")
            signs = matches * (2.0 * stage.labels[:, None] - 1)
            points, start = fit_whole_points(signs, wanted, stage.points, RIDGE)
            return stage._replace(start=np.array([0.0, start]), points=points)
        labels, points = (
            np.append(np.arange(self.n_classes), stage.labels),
            np.append(stage.start, stage.points),
        )
        points[: self.n_classes] -= np.log(np.maximum(self.pool.balance, 1e-9))
        odds = np.ones_like(wanted)
        loss = Loss(odds, odds.sum(axis=0), wanted, wanted.sum(axis=0))
        for rule in range(size):
            objective.shift(bits[rule], labels[rule], points[rule], loss)
        order = np.tile(np.arange(size), FINAL_SWEEPS)
        objective.refit(bits, labels, points, self.floors, self.ridges, order, loss)
        return stage._replace(start=points[: self.n_classes], points=points[self.n_classes :])

    def _bits_of(self, stage: ScoredRules) -> np.ndarray:
        bits = self.bits[: self.n_fixed].take(
            range(self.n_fixed + len(stage.tests)), 0, mode="clip"
        )
        flags = (passed := np.empty(len(self.rows.y), dtype=np.int8)), passed.view(np.uint64)
        for tests, out in zip(stage.tests, bits[self.n_fixed :]):
            cover(self.rows.codes, tests, len(tests), flags, out)
        return bits

    def _final_targets(self, n_parameters: int) -> np.ndarray:
        """The teacher blurs true steps, so labels count the more, the more there are of them."""
        rows, sizes = self.rows, self.pool.binned.class_weights()
        n_cases = sizes.sum() - sizes.max()
        share = n_cases / (n_cases + CASES_A_PARAMETER * n_parameters)
        wanted = rows.wanted * (1 - share)
        wanted[rows.y, np.arange(len(rows.y))] += share * rows.real
        return wanted

    def _start(self) -> None:
        """Set up the loss, and fit the starting points and those of the kept rules."""
        self._start_log_loss()
        if self.n_fixed > self.n_classes:
            self._refit(np.tile(np.arange(self.n_fixed), 10))

    def _start_log_loss(self) -> None:
        balance = np.where(self.space.shares > 0, self.pool.balance, 1.0)
        wanted = self.rows.wanted if (balance == 1).all() else self.rows.wanted * balance[:, None]
        shares = np.maximum(wanted.sum(axis=1) / wanted.sum(), 1e-9)
        odds = np.repeat(shares[:, None], wanted.shape[1], axis=1)
        self.points[: self.n_classes] = np.log(shares)
        self.loss = Loss(odds, odds.sum(axis=0), wanted, wanted.sum(axis=0))

    def _stage(self) -> ScoredRules:
        rules = slice(self.n_classes, self.n_fixed + len(self.tests))
        start = self.points[: self.n_classes].copy()
        return ScoredRules(
            start, self.labels[rules].copy(), self.points[rules].copy(), [*self.tests]
        )

    def _best_candidates(self, step: int) -> list[int]:
        """Scores those that were best last time, and a share of the others in turn."""
        is_open, half = self._openings > 0, self.n_scored // 2
        chosen = np.flatnonzero(is_open) if is_open.any() else np.arange(len(is_open))
        if step and len(chosen) > self.n_scored:
            leading = self.gains[chosen].argpartition(-half)[-half:]
            chosen = chosen[np.append(leading, (np.arange(half) + step * half) % len(chosen))]
        self.overall[(np.arange(RENEWED_CLASSES) + step * RENEWED_CLASSES) % self.n_classes] = 0
        kernels.score_candidates(
            *(self.path_bits, self.path_labels, self.path_worths * self._openings, chosen),
            *(self.bits[0], RIDGE, self.loss, self.overall, self.gains),
        )
        ranked = chosen[np.argsort(-self.gains[chosen], kind="stable")]
        return list(dict.fromkeys(ranked.tolist()))[: self._n_starts]

    def _refined_paths(self, candidates: list[int]) -> list[Candidate]:
        paths, found = self.paths, []
        for candidate in candidates:
            path = paths.tests[paths.starts[candidate] : paths.starts[candidate + 1]]
            label = self.path_labels.item(candidate)
            found.append(self._refined(label, path if self._openings[candidate] else path[:0]))
            if not found[-1].worth:
                self.path_worths[candidate] = self.gains[candidate] = 0
        if self._n_starts > 1 and candidates:
            found.append(self._refined(self.path_labels.item(candidates[0]), paths.tests[:0]))
        return found

    def _add(self, candidates: list[int]) -> bool:
        """Refine each candidate, and add the best that comes of them."""
        new, found = self.n_fixed + len(self.tests), self._refined_paths(candidates)
        if not any(rule.worth for rule in found):
            return False
        _, label, tests, bits, _ = max(found, key=lambda rule: rule.worth)
        self.bits[new], self.labels[new], self.points[new] = bits, label, 0.0
        self.tests.append(tests)
        self.overall[label] = 0
        turn = np.arange(min(REFITTED, new + 1))
        if new >= REFITTED:
            turn = (turn + REFITTED * new) % (new + 1)
        self._refit(np.concatenate([[new, label, new, label], turn]))
        for weak in np.flatnonzero(self.points[self.n_fixed : new + 1] < LEAST_POINTS)[
            ::-1
        ].tolist():
            self._drop(weak)
        self._update_columns()
        return True

    def _refined(self, label: int, path: np.ndarray) -> Candidate:
        """It is worth 0 if the rows do not back it, or if the model has it already."""
        worth, label, tests, bits, _ = self._refined_under(
            self.loss, self.space, label, path, MAX_CONDITIONS
        )
        if worth > 0 and len(tests) == 1 and self.n_classes == 2:
            label = self._name_for_rarer_class(tests, label, bits)
        is_new = len(tests) and not self._repeats(label, bits)
        return Candidate(worth * bool(is_new), label, tests, bits)

    def _refined_under(
        self, loss: Loss, space: RefinementSpace, label: int, path: np.ndarray, most: int
    ) -> Candidate:
        tests, bits = np.zeros(most, dtype=np.int64), np.empty_like(self.bits[0])
        tests[: len(path)] = path
        length, worth = kernels.refine_rule(
            space, loss, self.scratch, label, self._room, tests, len(path), bits
        )
        return Candidate(worth, label, tests[:length], bits)

    def _repeats(self, label: int, bits: np.ndarray) -> bool:
        new = self.n_fixed + len(self.tests)
        self.bits[new], self.labels[new] = bits, label
        return bool(kernels.repeats(self.bits, self.labels, new, self.rows.real, self.n_classes))

    def _name_for_rarer_class(self, tests: np.ndarray, label: int, bits: np.ndarray) -> int:
        """One test for the commoner of two classes says the same as its opposite for the rarer."""
        data, opposite = self.pool.binned, tests[:1] ^ 1 << KIND_SHIFT
        if self.space.shares[label] <= 0.5 + 1e-9:
            return label
        inside, outside = data.cover(tests[:1]), data.cover(opposite)
        if (
            not (inside | outside).all()
            or data.w @ (outside & (data.y != label)) < self.space.least
        ):
            return label
        tests[:1] = opposite
        cover(self.rows.codes, opposite, 1, self.scratch.flags, bits)
        return 1 - label

    def _tested_columns(self) -> np.ndarray:
        return np.concatenate([self.paths.tests[:0], *self.tests]) >> COLUMN_SHIFT

    def _update_columns(self) -> None:
        """Note which columns are in use, and set aside the candidates that would add too many."""
        if not self._limits_columns:
            return
        is_new, paths = self.space.is_new, self.paths
        is_new[:] = True
        is_new[self._kept_columns] = is_new[self._tested_columns()] = False
        self._room = max(self.max_columns - int(np.count_nonzero(~is_new)), 0)
        if self.max_columns < len(is_new):
            n_new = np.diff(
                np.append(0, is_new[paths.tests >> COLUMN_SHIFT].cumsum())[paths.starts]
            )
            self._openings = (n_new <= self._room) * NOVELTY**n_new
            opened = self._opened[: OPEN_COLUMNS * bool(self._room)]
            in_use = np.intersect1d(np.flatnonzero(~is_new), self.rows.columns)
            self.space = self.space._replace(open_columns=np.union1d(opened, in_use))

    def _refit(self, order: np.ndarray) -> None:
        objective.refit(
            self.bits, self.labels, self.points, self.floors, self.ridges, order, self.loss
        )

    def _drop(self, position: int) -> None:
        rule = self.n_fixed + position
        objective.shift(self.bits[rule], self.labels[rule], -self.points[rule], self.loss)
        for array in self.bits, self.labels, self.points:
            array[rule:-1] = array[rule + 1 :]
        del self.tests[position]


def _candidates(
    pool: Pool, worths: np.ndarray, rng: np.random.Generator
) -> tuple[Paths, np.ndarray]:
    """Short paths to any node, each for a class whose share it raises: the most telling."""
    data, sizes = pool.binned, pool.binned.class_weights()
    shares = sizes * pool.balance / (sizes @ pool.balance)
    depth = max(4, int(np.log2(data.n_classes)) + 2)
    nodes = np.flatnonzero((pool.depths > 0) & (pool.depths <= depth))
    nodes = nodes[pool.depths[nodes].argsort(kind="stable")]
    paths = pool.paths(nodes)
    lengths, summary = np.diff(paths.starts), pool.summary[nodes]
    labels, sizes = summary[:, LEADER].astype(np.int64), summary[:, MASS]
    excess = summary[:, LEAD] - sizes * shares[labels]
    # Where even the commonest class falls short of its share, the rarer ones are raised.
    runner_up = np.argsort(-shares, kind="stable")[min(1, len(shares) - 1)]
    turned = (excess < 0) & (labels == shares.argmax())
    labels, excess = np.where(turned, runner_up, labels), np.where(turned, -excess, excess)
    usable = (lengths <= MAX_CONDITIONS) & ~paths.overlaps & (sizes > 0)
    usable &= obeys_directions(data, paths, labels)
    chosen = np.flatnonzero(usable)
    chosen = chosen[np.unique(paths.hashes[chosen], return_index=True)[1]]

    share, size = shares[labels[chosen]], sizes[chosen]
    spread = size * share * (1 - share) * np.maximum(1 - size / data.w.sum(), 0)
    promise = np.maximum(excess[chosen], 0) ** 2 / (spread + RIDGE) * worths[lengths[chosen]]
    room = CANDIDATES * max(data.n_classes // 4, 1)
    best = chosen[np.argsort(-promise, kind="stable")[: 4 * room]]
    chosen = np.concatenate([best[: room // 8], rng.permutation(best[room // 8 :])])[:room]
    return take_paths(paths, chosen), labels[chosen]
