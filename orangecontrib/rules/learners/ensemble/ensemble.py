"""One fit of the ensemble."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table
from scipy.special import softmax

from orangecontrib.rules.core.blas import SERIAL_BLAS
from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.folds import Fold, enough_folds
from orangecontrib.rules.core.fit_figures import held_out_figures
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.policy import LARGEST_COST, Policy
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.learners.base import Fit
from orangecontrib.rules.learners.ensemble import narration, sizing
from orangecontrib.rules.learners.ensemble.condensing import (
    MAX_SAMPLE,
    Condenser,
    ScoredRules,
)
from orangecontrib.rules.learners.ensemble.distillation import distillation_set
from orangecontrib.rules.learners.ensemble.joint_condensing import MOST_TERMS, JointCondenser
from orangecontrib.rules.learners.ensemble.leftovers import find_leftovers
from orangecontrib.rules.learners.ensemble.neighbours import NeighbourVote
from orangecontrib.rules.learners.ensemble.number_sizing import Validation, validate_sizes
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions
from orangecontrib.rules.learners.ensemble.points_rules import amounts_model, points_model
from orangecontrib.rules.learners.ensemble.pool import Pool, grow_pool
from orangecontrib.rules.learners.ensemble.pool_rules import pool_model
from orangecontrib.rules.learners.ensemble.stage_totals import StageTotals
from orangecontrib.rules.learners.ensemble.steps import Condensed, LeftoversFound, Pooled
from orangecontrib.rules.learners.ensemble.teacher import fit_teacher, needs_teacher
from orangecontrib.rules.learners.ensemble.training import HeldOut, TrainingRows

PAGE, RULES_A_CLASS = 30, 3
CONDENSED_SHARE = 0.4  # of the rounds; later ones make the short model no better
NUMBER_TREES = 8  # for a numeric target, the pool only gives rules to start from
ROWS_A_RULE = 4  # where rules describe the numbers of a textbook table


class SizeTest(NamedTuple):
    """How the model of one size does on test rows."""

    right: float  # their weight
    shares: np.ndarray | None  # (rows, 2): their probabilities, if there are two classes
    numbers: np.ndarray | None = None  # their predictions instead, for a numeric target


class Ensemble:
    """With `thorough`, it also has the `leftovers`, and a model of every size.

    With `test` rows and their weights, it finds how each size does on them.
    """

    def __init__(
        self,
        options: EnsembleOptions,
        fit: Fit,
        thorough: bool = False,
        test: tuple[Table, np.ndarray] | None = None,
    ) -> None:
        self.options, self.best_size, progress = options, 0, fit.progress
        self.leftovers: LeftoversFound | None = None
        self.training_accuracy: list[float] = []
        self.tests: list[SizeTest] = []
        self._arbiter: NeighbourVote | None = None
        self._stages: list[ScoredRules] = []
        self.pool_test_right = math.nan
        self._validation: Validation | None = None
        options.check_for(fit.dataset)
        seeds = np.random.SeedSequence(options.seed).spawn(3)
        self.rows = rows = TrainingRows.of(fit.dataset, options, progress.part(0, 0.05))
        condensing = options.condense or thorough or test is not None
        cap = options.max_rules or max(PAGE, RULES_A_CLASS * rows.sample.n_classes)
        self.cap = max(cap - len(rows.kept_labels), options.n_rules or 0, 0)
        self.held = test and rows.held_out(*test)
        self._has_slopes = fit.dataset.is_numeric if options.slopes is None else options.slopes
        n_terms = self.cap + len(rows.kept_labels) + rows.sample.n_classes
        if (self._has_slopes or fit.dataset.is_numeric) and n_terms > MOST_TERMS:
            raise ValueError(
                f"With slopes or a numeric target, rules and classes can number {MOST_TERMS} "
                f"together, not {n_terms:,}. Allow fewer rules."
            )
        all_sizes = thorough or test is not None or fit.observer is not None
        if fit.dataset.is_numeric:
            with SERIAL_BLAS:
                self._regress(fit, all_sizes)
            if fit.observer:
                self._report_sizes(fit, fit.observer)
            return

        progress(0.05, "Growing trees...")
        watch = fit.observer and narration.reporter(rows.sample, fit.dataset, fit.observer)
        growth = replace(options.pool, max_sample=MAX_SAMPLE) if options.condense else options.pool
        n_condensed = max(math.ceil(CONDENSED_SHARE * growth.n_trees), min(growth.n_trees, 10))
        if options.condense and not (all_sizes or options.settle_conflicts):
            # In whole runs, so that the trees are those with which the whole pool begins.
            n_trees = math.ceil(n_condensed / growth.restart_every) * growth.restart_every
            growth = replace(growth, n_trees=min(n_trees, growth.n_trees))
        share = 0.25 if condensing else 0.85
        part = progress.part(0.05, share)
        self._pool = grow_pool(rows.sample, growth, seeds[0], options.n_jobs, part, watch)
        if fit.observer:
            fit.observer(Pooled(self._pool_model(), self._pool_model))
        if thorough or fit.observer or options.settle_conflicts:
            progress(share, "Analysing leftovers...")
            self._find_leftovers(progress.part(share, share + 0.05))
            if fit.observer:
                fit.observer(self.leftovers)
        if not condensing:
            return

        with SERIAL_BLAS:
            members = [member for member in self._pool.members if member.round < n_condensed]
            self._distil(replace(self._pool, members=members), fit, seeds[1:], all_sizes)
            if self.held is not None:
                self.pool_test_right = self._right_by_pool(self.held)
        if fit.observer:
            self._report_sizes(fit, fit.observer)

    def model(self, size: int | None = None) -> RuleModel:
        """With `size` learned rules (or as many as there are); by default, the learner's own."""
        if self.options.condense:
            with SERIAL_BLAS:
                stage = self._condenser.finished(self._stages[self._size(size)])
            if self._validation is not None:
                errors = self._validation.range(self._size(size), self._outlier_share)
                return amounts_model(stage, self.rows, errors)
            model = points_model(stage, self.rows)
        else:
            model = self._pool_model()
        if self.options.pool.balance:
            model = model.replace(policy=_balanced_policy(model))
        return model if self._arbiter is None else model.replace(arbiter=self._arbiter)

    def _size(self, size: int | None) -> int:
        size = next(s for s in (size, self.options.n_rules, self.best_size) if s is not None)
        return min(size, len(self._stages) - 1)

    def _pool_model(self, n_trees: int | None = None) -> RuleModel:
        pool = replace(self._pool, members=self._pool.members[:n_trees])
        return pool_model(pool, self.rows, self.options.n_jobs)

    def _find_leftovers(self, progress: Progress) -> None:
        rows, options, part = self.rows, self.options, progress.part(0, 0.4)
        if (rows.kept is not None and not options.condense) or not self._pool.has_vote().all():
            predicted = self._pool_model().decide(rows.dataset.table, part).values
        else:  # the trees are quicker than their rules, where they alone decide
            votes = self._pool.probabilities(rows.binned.codes, part)
            predicted = rows.binned.classes[votes.argmax(axis=1)][rows.binned.row_of]
        self.leftovers, voters = find_leftovers(
            self._pool, rows, predicted, options, progress.part(0.4, 1)
        )
        self._arbiter = voters if options.settle_conflicts and self._pool.members else None

    def _distil(
        self, pool: Pool, fit: Fit, seeds: list[np.random.SeedSequence], all_sizes: bool
    ) -> None:
        rows, progress, teacher = self.rows, fit.progress, None
        options = replace(self.options, pool=replace(self.options.pool, max_sample=MAX_SAMPLE))
        if needs_teacher(rows, fit):
            progress(0.3, "Fitting the teacher...")
            teacher = fit_teacher(pool, rows, fit, options, seeds[0], progress.part(0.3, 0.6))
        progress(0.6, "Condensing...")
        is_noise = teacher is not None and not teacher.beats_chance
        rng, part = np.random.default_rng(seeds[1]), progress.part(0.6, 0.75)
        # A teacher that knows nothing is not imitated; a size that is asked for fits the labels.
        targets = distillation_set(pool, None if is_noise else teacher, rng, part)
        cap = self.cap if all_sizes or not is_noise else options.n_rules or 0
        self._condenser = (JointCondenser if self._has_slopes else Condenser)(
            pool, rows, targets, cap, options.max_columns, rng
        )
        data, is_textbook, least = (
            rows.sample,
            fit.dataset.is_textbook,
            int(not len(rows.kept_labels)),
        )
        strictness = sizing.LARGE if not teacher else sizing.WIDE if data.is_wide else 1.0
        strictness *= sizing.SLOPED if self._has_slopes else 1.0
        choice = sizing.SizeChoice(least, strictness, math.inf if teacher else data.w.sum())
        part = progress.part(0.75, 0.98)
        losses, conditions = self._condense(all_sizes or is_textbook, self.cap, part, choice)
        if is_textbook:
            self.best_size = sizing.describing_size(1 - np.array(self.training_accuracy))
        elif not is_noise and (teacher or sizing.beats_chance(losses, self._stages, data)):
            self.best_size = choice.best(losses, conditions)

    def _regress(self, fit: Fit, all_sizes: bool) -> None:
        options, progress, self._outlier_share = self.options, fit.progress, fit.outlier_share
        growth = replace(
            options.pool, n_trees=min(options.pool.n_trees, NUMBER_TREES), max_sample=MAX_SAMPLE
        )

        def condenser_of(rows: TrainingRows) -> JointCondenser:
            rng, part = np.random.default_rng(options.seed), progress.part(0.1, 0.1)
            pool = grow_pool(rows.sample, growth, options.seed, 1, part)
            targets = distillation_set(pool, None, rng, part)
            condenser = JointCondenser(pool, rows, targets, self.cap, options.max_columns, rng)
            condenser.has_slopes = self._has_slopes
            return condenser

        progress(0.1, "Choosing the size...")
        n_sizes = self.cap if all_sizes and self.held is None else options.n_rules or 0
        part = progress.part(0.1, 0.8)
        self._validation = validate_sizes(self.rows, fit, options, condenser_of, n_sizes, part)
        self.best_size = self._validation.best_size
        progress(0.8, "Condensing...")
        self._condenser, is_textbook = condenser_of(self.rows), fit.dataset.is_textbook
        part = progress.part(0.8, 0.98)
        losses, conditions = self._condense(all_sizes or is_textbook, self.best_size, part)
        n_cases = self.rows.sample.w.sum()
        self.best_size = sizing.without_chance_rules(losses[: self.best_size + 1], n_cases)
        if is_textbook and not self.best_size:
            few = slice(len(fit.dataset.rows) // ROWS_A_RULE + 1)
            self.best_size = sizing.SizeChoice(1, sizing.TEXTBOOK).best(
                losses[few], conditions[few]
            )

    def _condense(
        self,
        all_sizes: bool,
        wanted: int,
        progress: Progress,
        choice: sizing.SizeChoice | None = None,
    ) -> np.ndarray:
        """Fills the lists that go by size. Gives the loss and the conditions (2, sizes) up to where
        the `choice` is settled, which is thus the same with `all_sizes`."""
        condenser, rows, size, n_settled = self._condenser, self.rows, 0, 0
        curve = np.empty((2, condenser.cap + 1))
        wanted = wanted if self.options.n_rules is None else self.options.n_rules
        # A fold needs it only to choose a textbook table's size.
        is_assessed = all_sizes and (self.held is None or rows.dataset.is_textbook)
        seen = StageTotals(rows, rows.as_held_out()) if is_assessed else None
        held = self.held and StageTotals(rows, self.held)
        for stage in condenser.stages():
            progress(size / (self.cap + 1))
            if stage is None:
                continue
            size = len(stage.tests)
            if choice and size and not n_settled and choice.is_settled(*curve[:, :size]):
                n_settled = size
            self._stages[size:], curve[:, size] = (
                [stage],
                (condenser.mean_loss(), stage.n_conditions),
            )
            if condenser.loss.is_squared:
                self.training_accuracy[size:] = [1 - curve.item(0, size)]
            elif seen:
                seen.follow(stage)
                self.training_accuracy[size:] = [seen.right() / rows.sample.w.sum()]
            if held:
                held.follow(stage)
                self.tests[size:] = [self._test(held)]
            if not all_sizes and (size > wanted or (n_settled and self.options.n_rules is None)):
                break
        return curve[:, : n_settled or size + 1]

    def _right_by_pool(self, held: HeldOut) -> float:
        pool = self._pool
        codes = held.codes_within(pool.used_columns, pool.binned.n_columns)
        return float(held.w @ (pool.probabilities(codes).argmax(axis=1) == held.y))

    def _test(self, held: StageTotals) -> SizeTest:
        condenser, shares = self._condenser, None
        if isinstance(condenser, JointCondenser) and condenser.loss.is_squared:
            return SizeTest(math.nan, None, condenser.numbers(held.totals))
        if condenser.n_classes == 2:
            balance = np.log(np.maximum(condenser.pool.balance, 1e-300))
            shares = softmax(held.totals - balance[:, None], axis=0).T
        return SizeTest(held.right(), shares)

    def _report_sizes(self, fit: Fit, observer: Callable[[Any], None]) -> None:
        sizes, progress = np.arange(self._size(None) + 1), fit.progress.part(0.98, 0.98)
        folds = testing_folds(fit.source, self.options.seed)
        refits = [
            refit_and_test(self.options, fit.on(fold.train(), progress), fold) for fold in folds
        ]
        scores = unseen_scores(folds, [refit.tests for refit in refits], len(sizes))
        for size in sizes.tolist():
            progress(0)
            observer(Condensed(self.model(size), self.training_accuracy[size], scores[size]))


def unseen_scores(folds: list[Fold], tests: list[list[SizeTest]], n_sizes: int) -> list[float]:
    """By size, the accuracy or the R² in all `folds`, each of which has its own `tests`."""
    if not folds:
        return [math.nan] * n_sizes
    by_size = ([own[min(size, len(own) - 1)] for own in tests] for size in range(n_sizes))
    if folds[0].dataset.is_numeric:
        numbers = ([np.asarray(test.numbers) for test in found] for found in by_size)
        return [held_out_figures(folds, found).r2 for found in numbers]
    total = float(sum(fold.held.sum() for fold in folds))
    return [sum(test.right for test in found) / total for found in by_size]


def testing_folds(source: Dataset, seed: int) -> list[Fold]:
    return enough_folds(source, np.random.SeedSequence([seed, 1]))


def refit_and_test(options: EnsembleOptions, fit: Fit, fold: Fold) -> Ensemble:
    """`fit` is on the fold's training rows."""
    held = fold.held
    return Ensemble(options, fit, test=(fold.dataset.table[held > 0], held[held > 0]))


def _balanced_policy(model: RuleModel) -> Policy:
    """Mistakes on each class cost the same in all."""
    sizes = zip(model.rules.classes, model.prior)
    costs = {name: min(max(model.prior) / size, LARGEST_COST) for name, size in sizes if size}
    return Policy(costs={name: float(f"{cost:.3g}") for name, cost in costs.items()})
