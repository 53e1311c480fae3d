"""Fits to small generated tables, which call the kernels that the widgets usually need."""

from collections.abc import Callable

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib import rules
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.tables import with_metas

N_ROWS = 150


def sample_table(n_classes: int) -> Table:
    """Numbers, categories and unknowns. With 0 classes, the target is numeric."""
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(N_ROWS, 3)), random.integers(3, size=N_ROWS)])
    y = X[:, 0] + (X[:, 1] > 0) + (X[:, 3] == 1) + random.normal(0, 0.5, N_ROWS)
    X[::20, 2] = np.nan
    columns = [*map(ContinuousVariable, "abc"), DiscreteVariable("d", tuple("pqr"))]
    if not n_classes:
        return Table.from_numpy(Domain(columns, ContinuousVariable("y")), X, y)
    target = DiscreteVariable("y", tuple(map(str, range(n_classes))))
    return Table.from_numpy(Domain(columns, target), X, y.argsort().argsort() * n_classes // N_ROWS)


def _ensemble(progress: Progress) -> None:
    for data in sample_table(2), sample_table(3):
        study = rules.AdaptiveRuleEnsembleLearner(n_trees=10, n_jobs=1).study(data, progress)
        study.leftovers()
        study.model().explain(data)


def _cn2_plus(progress: Progress) -> None:
    for data in sample_table(2), sample_table(3):
        rules.CN2PlusLearner(n_jobs=1)(data, progress)(data)


def _rules_is(progress: Progress) -> None:
    for data in sample_table(2), sample_table(3):
        rules.RulesISLearner(n_jobs=1)(data, progress)(data)


def _reading(progress: Progress) -> None:
    data = sample_table(2)[np.arange(N_ROWS + 10) % N_ROWS]  # with copies, to be grouped
    model = rules.ExpertRulesLearner("IF a > tune(-1, 1) THEN y = 1")(data, progress)
    rules.check_rules(model, data, progress)
    model.explain(data)


def _review(progress: Progress) -> None:
    from orangecontrib.rules.review.cases import EvidenceIndex
    from orangecontrib.rules.review.identity import RowIndex

    names = StringVariable("name"), np.arange(N_ROWS).astype(str)
    RowIndex(with_metas(sample_table(2), [names]), progress)
    for data in sample_table(2), sample_table(3):
        rules.review_labels(data, n_jobs=1, progress_callback=progress)
        EvidenceIndex(data, progress)


def _numbers(progress: Progress) -> None:
    data = sample_table(0)
    for learner in rules.AdaptiveRuleEnsembleLearner(n_jobs=1), rules.CN2PlusLearner(n_jobs=1):
        learner(data, progress)(data)


# In the order in which they are done, after that of the widget which was placed last.
FITS: dict[str, Callable[[Progress], None]] = {
    "reading": _reading,
    "AdaptiveRuleEnsembleLearner": _ensemble,
    "CN2PlusLearner": _cn2_plus,
    "RulesISLearner": _rules_is,
    "review": _review,
    "numbers": _numbers,
}
