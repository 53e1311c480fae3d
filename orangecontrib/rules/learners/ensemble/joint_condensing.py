"""Condensing for numbers and for slopes, whose terms are too alike to be stepped one by one."""

import math
from functools import cached_property

import numpy as np

from orangecontrib.rules.core.bits import unpack_rows
from orangecontrib.rules.core.moments import mean_and_spread
from orangecontrib.rules.learners.ensemble.condensing import (
    FINAL_SWEEPS,
    LEAST_POINTS,
    OPEN_COLUMNS,
    Candidate,
    Condenser,
    ScoredRules,
)
from orangecontrib.rules.learners.ensemble.slopes import BinnedSlope, SlopeFinder, Trends
from orangecontrib.rules.search import objective
from orangecontrib.rules.search.condition_kernels import cover
from orangecontrib.rules.search.layout import COLUMN_SHIFT, KIND_SHIFT, NO_DIRECTION, Loss
from orangecontrib.rules.search.objective_kernels import MAX_STEP

MOST_TERMS = 300  # rules and classes
# The ridge for numbers, times the root of the rows and the share of the variance that is left.
SHRINKAGE = 0.9
LEAST_ROWS = 5.0  # that a rule for a number rests on
REVISED_SLOPES, SLOPE_TESTS = 2, 2
SLOPES_TRIED, NEWTON_STEPS = 3, 3
SLOPE_PREFERENCE = 2.5  # a slope has fewer ways to fit by chance than a threshold has
NEEDLESS = 0.5  # a term goes if it is worth less than this share of the one just added


class JointCondenser(Condenser):
    """Refits all points after each step, and judges a candidate by what it adds to all terms.

    Numbers are fitted as z-scores. `values` has each term's value in each row.
    """

    has_slopes = revises = True

    def numbers(self, totals: np.ndarray) -> np.ndarray:
        """What a numeric target is predicted to be, for rows with those points (2, rows)."""
        return self._centre + self._spread * (totals[1] - totals[0])

    def finished(self, stage: ScoredRules) -> ScoredRules:
        rows, labels = self.rows, np.append(np.arange(self.n_classes), stage.labels)
        points = np.append(stage.start, stage.points)
        values = unpack_rows(self._bits_of(stage), len(rows.y)).astype(float)
        for row, slope in zip(values[self.n_fixed :], stage.slopes):
            row *= 1 if slope is None else self._values_of(slope)
        if self.loss.is_squared:
            amounts = (points * (2 * labels - 1) * self._spread)[2:]
            start = np.array([self._centre + self._spread * (points[1] - points[0])])
            return stage._replace(start=start, points=amounts)
        if not any(stage.slopes):
            return super().finished(stage)
        wanted = self._final_targets(len(stage.points) + stage.n_conditions)
        loss = Loss(np.empty_like(wanted), np.empty(len(rows.y)), wanted, wanted.sum(axis=0))
        points[: self.n_classes] -= np.log(np.maximum(self.pool.balance, 1e-9))
        self._newton_steps(loss, values, labels, points, FINAL_SWEEPS)
        return stage._replace(start=points[: self.n_classes], points=points[self.n_classes :])

    def _start(self) -> None:
        data, rows = self.pool.binned, self.rows
        self.slopes: list[BinnedSlope | None] = []
        self.values, self._turn = np.empty((len(self.points), len(rows.y))), 0
        self.values[: self.n_fixed] = unpack_rows(self.bits[: self.n_fixed], len(rows.y))
        least = min(LEAST_ROWS, data.w.sum() / 10)
        self._finder = SlopeFinder(data, rows.codes, least, self.scratch)
        if data.values is None:
            self._start_log_loss()
        else:
            self._centre, self._spread = mean_and_spread(data.values, data.w)
            targets, values = np.zeros(len(rows.y)), data.values[rows.origins[: data.n_rows]]
            targets[: data.n_rows] = (values - self._centre) / (self._spread or 1.0)
            self.loss, self.floors[: self.n_fixed] = (
                objective.squared_error(targets, rows.real),
                -np.inf,
            )
            self._shrinkage = SHRINKAGE * math.sqrt(data.w.sum())
            self.ridges[:2], self.ridges[2:] = (1.0, 1e-9), self._shrinkage
            self.space = self.space._replace(
                shares=np.zeros(2), least=least - 1e-6, ridge=self._shrinkage
            )
        fixed = self.values[: self.n_fixed], self.labels[: self.n_fixed]
        self._curvature = np.empty((len(self.points), len(self.points)))  # constant for numbers
        self._curvature[: self.n_fixed, : self.n_fixed] = objective.curvatures(
            self.loss, fixed, fixed
        )
        self._refit_all(FINAL_SWEEPS)

    def _values_of(self, slope: BinnedSlope) -> np.ndarray:
        return slope.values(self.pool.binned, self.rows.codes[slope.column])

    def _stage(self) -> ScoredRules:
        return super()._stage()._replace(slopes=tuple(self.slopes))

    def _tested_columns(self) -> np.ndarray:
        sloped = np.array([slope.column for slope in self.slopes if slope], dtype=np.int64)
        return np.append(super()._tested_columns(), sloped)

    def _add(self, candidates: list[int]) -> bool:
        self._turn += 1
        if self.loss.is_squared:
            self._open_columns()
        found = [rule for rule in self._refined_paths(candidates) if rule.worth]
        labels = [*dict.fromkeys([self._turn % self.n_classes, *(rule.label for rule in found)])]
        if self.n_classes == 2:
            other = 1 - self.path_labels.item(candidates[0]) if candidates else labels[0]
            found += filter(lambda rule: rule.worth, [self._refined(other, self.paths.tests[:0])])
        if self.has_slopes:
            found += self._slope_candidates(labels if self.n_classes > 2 else [1])
        if not (worth := self._add_best(found)):
            return False
        if self.loss.is_squared:  # the log loss is no parabola around the points of a pure rule
            self._look_back(worth)
        self.overall[:] = 0
        self._update_columns()
        return True

    def _look_back(self, worth: float) -> None:
        """Drop the terms that a new one of that `worth` has made needless, and revise another."""
        while (ridge := self._shrinkage * max(self.mean_loss(), 1e-9)) < 0.8 * self.space.ridge:
            self.ridges[2:], self.space = ridge, self.space._replace(ridge=ridge)
            self._refit_all(1)
        self._drop_weak()
        if self.revises and self.tests:
            columns = self._columns_of(self.tests[-1], self.slopes[-1])
            for slope in [s for s in self.slopes[:-1] if s and s.column in columns][
                :REVISED_SLOPES
            ]:
                if slope in self.slopes:
                    self._revise(self.slopes.index(slope))
        while len(self.tests) > 1 and (worths := self._present_worths()).min() < NEEDLESS * worth:
            self._drop(int(worths.argmin()))
        if self.revises and len(self.tests) > 1:
            self._revise(self._turn * 7 % (len(self.tests) - 1))

    @cached_property
    def _trends(self) -> Trends:
        return Trends(self.rows.codes, self.loss.w)

    def _open_columns(self) -> None:
        """Of very many columns, open those that go with the errors as well as the pool's."""
        if len(self.rows.columns) > OPEN_COLUMNS:
            errors = self.loss.wanted[1] - self.loss.w * self.loss.odds[1]
            gains = self._trends.gains(errors) * self.space.favour
            best = gains.argpartition(-OPEN_COLUMNS // 2)[-OPEN_COLUMNS // 2 :]
            self._opened = np.union1d(best, self.rows.columns[: OPEN_COLUMNS // 2])
            self.space = self.space._replace(open_columns=self._opened)
            self._update_columns()

    def _slope_candidates(self, labels: list[int]) -> list[Candidate]:
        """Slopes on all rows, and the change of an earlier slope within a new rule."""
        everyone, no_tests, columns = self.bits[0], self.paths.tests[:0], self.space.open_columns
        found = [
            Candidate(0, label, no_tests, everyone, slope)
            for label in labels
            for slope in self._finder.best(self.loss, label, everyone, columns, SLOPES_TRIED)
        ]
        if sloped := [(at, slope) for at, slope in enumerate(self.slopes) if slope]:
            at, slope = sloped[-1 - self._turn % len(sloped)]
            for signed in slope, slope._replace(scale=-slope.scale):
                found += self._rules_for(self.labels.item(self.n_fixed + at), signed, no_tests)
        return found

    def _slopes_within(
        self, label: int, tests: np.ndarray, bits: np.ndarray, columns: np.ndarray
    ) -> list[Candidate]:
        """Where a slope counts for only some rows, its zero also shifts them against the rest."""
        return [
            Candidate(0, label, tests, bits.copy(), slope._replace(zero=zero))
            for slope in self._finder.best(self.loss, label, bits, columns, 1)
            for zero in ((slope.zero, slope.low, slope.high) if len(tests) else (slope.zero,))
        ]

    def _rules_for(self, label: int, slope: BinnedSlope, path: np.ndarray) -> list[Candidate]:
        """The rule within which `slope` helps the most, sought under the loss's parabola."""
        if not self._finder.obeys_direction(slope, label):
            return []
        loss, values = self.loss, self._values_of(slope)
        fitted = loss.odds[label] / loss.mass
        weights = (
            loss.w * (values**2 + 1e-9) * (1 if loss.is_squared else fitted * (1 - fitted) + 1e-12)
        )
        descents = np.broadcast_to((loss.wanted[label] - loss.w * fitted) * values, loss.odds.shape)
        parabola = Loss(
            np.zeros_like(loss.odds), np.ones(len(values)), descents.copy(), weights, True
        )
        others = self.space.open_columns[self.space.open_columns != slope.column]
        space = self.space._replace(open_columns=others)
        rule = self._refined_under(parabola, space, label, path, SLOPE_TESTS)
        return [rule._replace(slope=slope)] if rule.worth else []

    def _revise(self, position: int) -> None:
        """Take a term out, and put back the best of it and its variants, given the others."""
        rule, tests, slope = self.n_fixed + position, self.tests[position], self.slopes[position]
        old = Candidate(1, self.labels.item(rule), tests, self.bits[rule].copy(), slope)
        self.points[rule], size = 0.0, len(self._covariance)  # the others stay, for the search
        objective.set_totals(self.loss, self.values[:size], self.labels[:size], self.points[:size])
        if slope is None:
            variants = [rule for rule in [self._refined(old.label, tests)] if rule.worth]
        else:
            variants = self._slopes_within(old.label, tests, old.bits, np.array([slope.column]))
            variants += self._rules_for(old.label, slope, tests) if len(tests) else []
        self._drop(position)
        self._update_columns()
        self._add_best([old, *variants])
        self._drop_weak()

    def _add_best(self, found: list[Candidate]) -> float:
        """Add the candidate whose gain is greatest for its length, and give that worth."""
        found = [self._rising(rule) for rule in found if self._is_allowed(rule)]
        if not found:
            return 0.0
        size, labels = self.n_fixed + len(self.tests), np.array([rule.label for rule in found])
        values = unpack_rows(np.array([rule.bits for rule in found]), len(self.rows.y)).astype(
            float
        )
        for row, rule in zip(values, found):
            row *= 1 if rule.slope is None else self._values_of(rule.slope)
        terms = values, labels
        shared = objective.curvatures(self.loss, terms, (self.values[:size], self.labels[:size]))
        own = objective.curvatures(self.loss, terms, terms).diagonal()
        explained = (shared @ self._covariance * shared).sum(axis=1)
        descents = objective.descents(self.loss, values, labels).clip(0)
        fresh = np.maximum(own - explained, 1e-300)
        gains = descents**2 / fresh * (fresh > 1e-3 * own)  # else it repeats an earlier term
        if self.loss.is_squared:  # as a log-likelihood, so that nothing beats an exact fit
            gains = -np.log1p(-np.minimum(gains / self._squared_error(), 1 - 1e-9))
        gains *= fresh / (fresh + self.ridges[size])
        worths = gains * [self._worth(rule.tests, rule.slope) for rule in found]
        best = int(np.argmax(worths >= worths.max() * (1 - 1e-9)))
        if worths[best] < 1e-9:
            return 0.0
        _, self.labels[size], tests, self.bits[size], slope = found[best]
        self.values[size], self.points[size] = values[best], 0.0
        self._curvature[size, :size] = self._curvature[:size, size] = shared[best]
        self._curvature[size, size] = own[best]
        self.tests.append(tests)
        self.slopes.append(slope)
        self._refit_all(NEWTON_STEPS)
        self._drop_weak()
        return float(worths[best])

    def _drop_weak(self) -> None:
        least = 1e-9 if self.loss.is_squared else LEAST_POINTS
        while len(weak := np.flatnonzero(self.points[self.n_fixed :][: len(self.tests)] < least)):
            self._drop(weak.item(-1))

    def _rising(self, rule: Candidate) -> Candidate:
        """Of two classes, a slope that falls for one rises for the other."""
        if rule.slope is None or rule.slope.scale > 0 or self.n_classes > 2:
            return rule
        return rule._replace(
            label=1 - rule.label, slope=rule.slope._replace(scale=-rule.slope.scale)
        )

    def _is_allowed(self, rule: Candidate) -> bool:
        columns = self._columns_of(rule.tests, rule.slope)
        # A slope adds and takes away, so the tests before it could obey no direction.
        if rule.slope and any(
            column == rule.slope.column or self.pool.binned.rises_for[column] != NO_DIRECTION
            for column in columns[:-1]
        ):
            return False
        return self._n_new(columns) <= self._room

    def _worth(self, tests: np.ndarray, slope: BinnedSlope | None) -> float:
        columns, space = self._columns_of(tests, slope), self.space
        liking = max(map(space.favour.item, columns)) * (SLOPE_PREFERENCE if slope else 1)
        return liking * space.worths.item(len(columns)) * space.novelty ** self._n_new(columns)

    def _n_new(self, columns: list[int]) -> int:
        return sum(map(self.space.is_new.item, set(columns))) if self._limits_columns else 0

    @staticmethod
    def _columns_of(tests: np.ndarray, slope: BinnedSlope | None) -> list[int]:
        return [test >> COLUMN_SHIFT for test in tests.tolist()] + ([slope.column] if slope else [])

    def _squared_error(self) -> float:
        """With a floor, under which what is left is rounding."""
        return float((self.mean_loss() + 1e-7) * self.loss.w.sum())

    def _present_worths(self) -> np.ndarray:
        learned = slice(self.n_fixed, len(self._covariance))
        gains = self.points[learned] ** 2 / self._covariance.diagonal()[learned]
        gains = np.log1p(gains / self._squared_error())
        return gains * list(map(self._worth, self.tests, self.slopes))

    def _name_for_rarer_class(self, tests: np.ndarray, label: int, bits: np.ndarray) -> int:
        """For numbers, a test names the smaller side, so that an unknown is taken for the usual."""
        if not self.loss.is_squared:
            return super()._name_for_rarer_class(tests, label, bits)
        data, opposite = self.pool.binned, tests[:1] ^ 1 << KIND_SHIFT
        inside, outside = data.cover(tests[:1]), data.cover(opposite)
        if (
            not (inside | outside).all()
            or not self.space.least <= data.w @ outside < data.w @ inside
        ):
            return label
        tests[:1] = opposite
        cover(self.rows.codes, opposite, 1, self.scratch.flags, bits)
        return 1 - label

    def _repeats(self, label: int, bits: np.ndarray) -> bool:
        return False  # its gain shows that

    def _drop(self, position: int) -> None:
        rule, end = self.n_fixed + position, self.n_fixed + len(self.tests)
        curvature = self._curvature[:end, :end]
        for array in self.bits, self.labels, self.points, self.values, curvature, curvature.T:
            array[rule : end - 1] = array[rule + 1 : end]
        del self.tests[position], self.slopes[position]
        self._refit_all(1)

    def _refit_all(self, n_steps: int) -> None:
        size = self.n_fixed + len(self.tests)
        terms = self.values[:size], self.labels[:size], self.points[:size]
        self._covariance = self._newton_steps(self.loss, *terms, n_steps)

    def _newton_steps(
        self, loss: Loss, values: np.ndarray, labels: np.ndarray, points: np.ndarray, n_steps: int
    ) -> np.ndarray:
        """Changes `points` and `loss`, and gives the inverse of the curvature."""
        ridges, floors = self.ridges[: len(points)], self.floors[: len(points)]
        objective.set_totals(loss, values, labels, points)
        for _ in range(1 if loss.is_squared else n_steps):
            curvature = self._curvature[: len(points), : len(points)]
            if not loss.is_squared:
                curvature = objective.curvatures(loss, (values, labels), (values, labels))
            covariance = np.linalg.inv(curvature + np.diag(ridges))
            step = covariance @ (objective.descents(loss, values, labels) - ridges * points)
            step /= 1 if loss.is_squared else max(np.abs(step).max() / MAX_STEP, 1)
            np.maximum(points + step, floors, out=points)
            objective.set_totals(loss, values, labels, points)
            if np.abs(step).max() < 0.5:  # the next would be smaller by far
                break
        return covariance
