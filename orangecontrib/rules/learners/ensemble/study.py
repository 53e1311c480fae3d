"""A fit of the ensemble with all that its widget shows, and its accuracy on unseen rows."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table

from orangecontrib.rules.core.blas import SERIAL_BLAS
from orangecontrib.rules.core.data.folds import Fold
from orangecontrib.rules.core.diagnostics import Calls, Diagnostics, diagnose, event_of
from orangecontrib.rules.core.evidence import accuracy_interval, labels_of
from orangecontrib.rules.core.fit_figures import FitFigures, held_out_figures
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.policy import Policy
from orangecontrib.rules.core.progress import SILENT, Progress, map_in_threads
from orangecontrib.rules.core.provenance import was_counted_on
from orangecontrib.rules.learners.base import Fit, RuleLearner
from orangecontrib.rules.learners.ensemble.ensemble import (
    Ensemble,
    SizeTest,
    refit_and_test,
    testing_folds,
    unseen_scores,
)
from orangecontrib.rules.learners.ensemble.leftovers import leftovers_table
from orangecontrib.rules.learners.ensemble.options import EnsembleOptions

TOO_FEW = "There are too few rows to hold any out, so accuracy is unknown."
LEARNED_HERE = "The kept rules were learned from these rows, so none of them is unseen."


@dataclass(frozen=True)
class SizeCurve:
    """Accuracies; the arrays and lists go by the number of learned rules, from 0 on.

    Those of unseen rows come from outer folds, in each of which the whole fit is repeated. They
    are NaN if `problem` says why there are none. Only two classes have diagnostics.

    For a numeric target each accuracy is an R², there is no pool, and `figures` has more.
    """

    training: np.ndarray
    best_size: int
    unseen: np.ndarray
    pool_unseen: float = np.nan
    accuracy: float = np.nan  # of the learner, with the size that each fold chose by itself
    interval: tuple[float, float] = (np.nan, np.nan)
    unseen_rows: float = 0
    problem: str = ""
    baseline: float = np.nan  # of always guessing the commonest class
    diagnostics: Diagnostics | None = None  # of the learner, likewise
    diagnostics_by_size: tuple[Diagnostics, ...] = ()
    figures: FitFigures | None = None  # of the learner, likewise


class _ClassFold(NamedTuple):
    right: np.ndarray  # bool, by held-out row
    right_by_size: list[float]  # weights
    right_by_pool: float
    calls_by_size: list[Calls]  # none unless there are two classes
    calls: Calls | None  # the learner's, likewise


class _NumberFold(NamedTuple):
    numbers: np.ndarray  # by held-out row
    tests: list[SizeTest]


class Study:
    """It holds the training rows."""

    def __init__(self, learner: RuleLearner, fit: Fit) -> None:
        self.learner, self.fit = learner, replace(fit, progress=SILENT)
        source, options = fit.source, EnsembleOptions.of(learner.params)
        options.check_for(fit.dataset)
        earlier = learner.earlier_fits(source.table.domain)
        is_seen = any(was_counted_on(model, source.table) for model in earlier)
        folds = [] if is_seen else testing_folds(source, options.seed)
        self._fold_options = options if len(folds) == 1 else replace(options, n_jobs=1)

        def run(fold: Fold | None, progress: Progress) -> Any:
            if fold is None:
                return Ensemble(options, replace(fit, progress=progress), thorough=True)
            return (self._test_numbers if source.is_numeric else self._test_classes)(fold, progress)

        fit.progress(0, "Fitting and cross-validating..." if folds else "Fitting...")
        with SERIAL_BLAS:
            whole, *results = map_in_threads(run, [None, *folds], options.n_jobs, fit.progress)
        self.ensemble: Ensemble = whole
        training = np.array(whole.training_accuracy)
        self.curve = SizeCurve(training, whole.best_size, training * np.nan)
        if not folds:
            self.curve = replace(self.curve, problem=LEARNED_HERE if is_seen else TOO_FEW)
        elif source.is_numeric:
            self.curve = self._curve_of_numbers(folds, results)
        else:
            self.curve = self._curve_of_classes(folds, results)

    def serves(self, learner: RuleLearner, data: Table) -> bool:
        """Whether `model` can give what `learner` would on `data`."""
        ours, theirs = (x.params | {"n_rules": None} for x in (self.learner, learner))
        return (
            data is self.fit.source.table
            and ours == theirs
            and self.learner.preprocessors == learner.preprocessors
            and self.learner.params["knowledge"] is learner.params["knowledge"]
            and (learner.params["n_rules"] or 0) <= self.ensemble.cap
        )

    def model(self, n_rules: int | None = None) -> RuleModel:
        """What the learner gives with this `n_rules`, without growing the trees again."""
        learner = copy(self.learner)
        learner.n_rules = n_rules
        size = self.curve.best_size if n_rules is None else n_rules
        return learner.finish(self.ensemble.model(size), self.fit)

    def leftovers(self) -> Table:
        """The rows that the pool gets wrong, with the class that their neighbours propose."""
        found, given, prepared = self.ensemble.leftovers, self.fit.source.table, self.fit.data
        if found is None:
            raise ValueError("Only a categorical target has leftovers.")
        return leftovers_table(
            found, given if np.array_equal(prepared.ids, given.ids) else prepared
        )

    @property
    def _event(self) -> int | None:
        source = self.fit.source
        classes = source.table.domain.class_var.values
        return event_of(classes, source.class_weights, self.learner.policy)

    def _test_classes(self, fold: Fold, progress: Progress) -> _ClassFold:
        fit, finishing = self.learner.stages(self.fit.on(fold.train(), progress))
        refit = refit_and_test(self._fold_options, fit, fold)
        model = self.learner.with_policy(refit.model(refit.best_size), finishing)
        test, w = fold.dataset.table[fold.held > 0], fold.held[fold.held > 0]
        verdict, y = model.decide(test), labels_of(model, test).classes
        right, by_size = verdict.values == y, [test.right for test in refit.tests]
        if (event := self._event) is None or refit.rows.binned.n_classes != 2:
            return _ClassFold(right, by_size, refit.pool_test_right, [], None)
        calls = _calls_by_size(refit, model.policy, event, fold.number)
        by_size = [part.weights @ (part.called == part.is_event) for part in calls]
        own = Calls.of(event, y, *verdict[:2], w, fold.number)
        return _ClassFold(right, by_size, refit.pool_test_right, calls, own)

    def _curve_of_classes(self, folds: list[Fold], results: list[_ClassFold]) -> SizeCurve:
        source, sizes = self.fit.source, range(len(self.curve.training))
        held, right = np.zeros((2, len(source)))
        for fold, result in zip(folds, results):
            held += (w := fold.held)
            right[w > 0] += w[w > 0] * result.right
        by_size = [np.take(result.right_by_size, sizes, mode="clip") for result in results]
        calls = [
            [*(result.calls_by_size[: size + 1][-1] for size in sizes), result.calls]
            if result.calls is not None
            else []
            for result in results
        ]
        event = source.table.domain.class_var.values[self._event or 0]
        figures = [
            diagnose(Calls.joined(parts), event, source.cases_per_row) for parts in zip(*calls)
        ]
        return replace(
            self.curve,
            unseen=np.sum(by_size, axis=0) / held.sum(),
            pool_unseen=sum(result.right_by_pool for result in results) / held.sum(),
            accuracy=right.sum() / held.sum(),
            interval=accuracy_interval(source, held, right),
            unseen_rows=held.sum(),
            baseline=np.bincount(source.y, held).max() / held.sum(),
            diagnostics=figures[-1] if figures else None,
            diagnostics_by_size=tuple(figures[:-1]),
        )

    def _test_numbers(self, fold: Fold, progress: Progress) -> _NumberFold:
        fit = self.learner.without_outliers(self.fit.on(fold.train(), progress))
        refit = refit_and_test(self._fold_options, fit, fold)
        model = refit.model(refit.best_size)
        return _NumberFold(model.decide(fold.test().table).values, refit.tests)

    def _curve_of_numbers(self, folds: list[Fold], results: list[_NumberFold]) -> SizeCurve:
        figures = held_out_figures(folds, [result.numbers for result in results])
        tests = [result.tests for result in results]
        return replace(
            self.curve,
            unseen=np.array(unseen_scores(folds, tests, len(self.curve.training))),
            accuracy=figures.r2,
            interval=figures.interval,
            unseen_rows=sum(fold.held.sum() for fold in folds),
            baseline=0.0,
            figures=figures,
        )


def _calls_by_size(refit: Ensemble, policy: Policy | None, event: int, fold: int) -> list[Calls]:
    binned, held, calls = refit.rows.binned, refit.held, []
    assert held is not None
    for test in refit.tests:
        assert test.shares is not None
        shares, classes = binned.widen(test.shares), binned.domain.class_var.values
        predicted = shares.argmax(axis=1) if policy is None else policy.act(shares, classes)
        calls.append(Calls.of(event, binned.classes[held.y], predicted, shares, held.w, fold))
    return calls
