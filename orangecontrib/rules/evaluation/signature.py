"""A small panel of columns: what it scores, how steady it is, and what could stand in."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.folds import Fold, deal_folds, map_folds, require_folds
from orangecontrib.rules.core.data.grouping import AUTO
from orangecontrib.rules.core.data.sampling import sample_rows
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.options import RandomState, seed_of
from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.tables import by_rows, column_blocks, read_cells
from orangecontrib.rules.evaluation.scoring import Score, cross_validate
from orangecontrib.rules.learners.base import RuleLearner, dataset_for
from orangecontrib.rules.learners.foreign import fit_any

LIMITS = 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100
USUAL_LIMIT = 10
N_FOLDS, N_REPEATS = 5, 4
LEAST_CORRELATION, MOST_STAND_INS, MOST_CORRELATED_ROWS = 0.7, 10, 2_000


class StandIn(NamedTuple):
    name: str
    correlation: float  # Spearman's
    chosen: int  # refits that use it


class ChosenColumn(NamedTuple):
    name: str
    chosen: int  # refits that use it
    represented: int  # refits that use it or one of its stand-ins
    stand_ins: tuple[StandIn, ...]  # the most correlated first


@dataclass(frozen=True, eq=False)
class Signature:
    """The `model` of all rows, and its `columns`, the most important first."""

    model: RuleModel
    limit: int
    n_refits: int
    columns: tuple[ChosenColumn, ...]

    def table(self) -> Table:
        """A row for each column, as its own stand-in, and one for each of its stand-ins."""
        pairs = [
            (column, other)
            for column in self.columns
            for other in (StandIn(column.name, 1.0, column.chosen), *column.stand_ins)
        ]
        figures = [(other.correlation, other.chosen / self.n_refits) for _, other in pairs]
        names = [(column.name, other.name) for column, other in pairs]
        domain = Domain(
            [ContinuousVariable(name, 2) for name in ("Correlation", "Share of refits")],
            metas=[StringVariable("Chosen column"), StringVariable("Stand-in")],
        )
        metas = np.array(names, dtype=object).reshape(-1, 2)
        table = Table.from_numpy(domain, np.reshape(figures, (-1, 2)), metas=metas)
        table.name = "stand-ins"
        return table


def find_signature(
    learner: RuleLearner,
    data: Table | Dataset,
    *,
    max_columns: int | None = None,
    groups: str | None = AUTO,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress_callback: Callable[..., Any] | None = None,
) -> Signature:
    """Select a small set of columns, and measure how stable the selection is.

    The learner is fitted to all rows, and then 20 times to four fifths of them.

    Parameters
    ----------
    learner : AdaptiveRuleEnsembleLearner or CN2PlusLearner
        The learner that selects the columns.
    data : Orange.data.Table
        Rows with a categorical or numeric target.
    max_columns : int, optional
        The most columns to select. By default the learner's own limit, or else 10.
    groups : str or None, default="auto"
        The column whose values mark related rows, which stay in one fold. "auto" detects such a
        column and duplicated rows; None treats all rows as independent.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the folds.
    n_jobs : int or None, default=-1
        The number of folds fitted at once, through joblib; -1 is all cores. The result does not
        depend on it.
    progress_callback : callable, optional
        Called with the share of the work done. It cancels the work by raising an exception.

    Returns
    -------
    Signature
        It has the ``model`` of all rows, a ``table()``, and ``columns``, the most important first.
        Each column has:

        - ``name``, and ``chosen``: the number of refits that use it.
        - ``stand_ins``: up to ten other columns whose absolute Spearman correlation with it is at
          least 0.7.
        - ``represented``: the number of refits that use it or a stand-in.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import CN2PlusLearner, find_signature
    >>> iris = Table("iris")
    >>> (column,) = find_signature(CN2PlusLearner(), iris, max_columns=1).columns
    >>> column.name.startswith("petal"), column.represented
    (True, 20)
    """
    dataset, progress = dataset_for(learner, data, groups), Progress(progress_callback)
    limit = max_columns or getattr(learner, "max_columns", None) or USUAL_LIMIT
    learner = _limited(learner, limit)
    seeds = np.random.SeedSequence(seed_of(random_state)).spawn(N_REPEATS)
    folds: list[Fold] = []
    for seed in seeds:
        progress(0)
        folds += require_folds(deal_folds(dataset, N_FOLDS, seed))
    model = fit_any(learner, dataset, progress.part(0, 0.05))
    panels = map_folds(partial(_columns_used, learner), folds, n_jobs, progress.part(0.05, 0.9))
    times, shown = Counter(name for panel in panels for name in panel), model.in_original_units()
    importances = shown.column_importances()
    names = sorted(shown.rules.columns, key=lambda name: -importances[shown.domain.index(name)])
    columns = []
    for name, others in zip(names, _correlated(dataset, names, progress.part(0.9, 1))):
        stand_ins = tuple(StandIn(other, value, times[other]) for other, value in others.items())
        represented = sum(not panel.isdisjoint([name, *others]) for panel in panels)
        columns.append(ChosenColumn(name, times[name], represented, stand_ins))
    return Signature(model, limit, len(folds), tuple(columns))


def scores_by_columns(
    learner: RuleLearner,
    data: Table | Dataset,
    limits: Iterable[int] = LIMITS[:8],
    *,
    groups: str | None = AUTO,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress_callback: Callable[..., Any] | None = None,
) -> dict[int, Score]:
    """Cross-validate a learner under several limits on the number of columns.

    Each fold selects its own columns, so the scores have no selection bias. The best of them, if
    you pick it, is slightly optimistic.

    Parameters
    ----------
    learner : AdaptiveRuleEnsembleLearner or CN2PlusLearner
        The learner that selects the columns.
    data : Orange.data.Table
        Rows with a categorical or numeric target.
    limits : iterable of int, default=(1, 2, 3, 5, 7, 10, 15, 20)
        The values of ``max_columns``. One beyond the number of columns counts as that number.
    groups : str or None, default="auto"
        The column whose values mark related rows, which stay in one fold. "auto" detects such a
        column and duplicated rows; None treats all rows as independent.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the folds.
    n_jobs : int or None, default=-1
        The number of folds fitted at once, through joblib; -1 is all cores. The result does not
        depend on it.
    progress_callback : callable, optional
        Called with the share of the work done. It cancels the work by raising an exception.

    Returns
    -------
    dict
        By limit, the result of `cross_validate` on the same five folds.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import CN2PlusLearner, scores_by_columns
    >>> iris = Table("iris")
    >>> list(scores_by_columns(CN2PlusLearner(), iris, [1, 10]))
    [1, 4]
    """
    dataset, progress = dataset_for(learner, data, groups), Progress(progress_callback)
    last, seed = max(len(dataset.table.domain.attributes), 1), seed_of(random_state)
    limits = sorted({min(limit, last) for limit in limits})
    return {
        limit: cross_validate(
            _limited(learner, limit),
            dataset,
            n_folds=N_FOLDS,
            random_state=seed,
            n_jobs=n_jobs,
            progress_callback=progress.part(turn / len(limits), (turn + 1) / len(limits)),
        )
        for turn, limit in enumerate(limits)
    }


def _limited(learner: RuleLearner, limit: int) -> RuleLearner:
    if not hasattr(learner, "max_columns"):
        name = getattr(learner, "name", type(learner).__name__)
        raise ValueError(f"'{name}' cannot limit its columns. Use the ensemble or CN2+.")
    limited = copy(learner)
    limited.max_columns = limit
    return limited


def _columns_used(learner: RuleLearner, fold: Fold, progress: Progress) -> set[str]:
    return set(fit_any(learner, fold.train(), progress).in_original_units().rules.columns)


def _correlated(dataset: Dataset, names: list[str], progress: Progress) -> list[dict[str, float]]:
    """For each named column, the others that go with it. Only numbers and two categories can."""
    table, rows = dataset.table, dataset.rows[sample_rows(len(dataset.rows), MOST_CORRELATED_ROWS)]
    ordered = {
        variable.name: place
        for place, variable in enumerate(table.domain.attributes)
        if len(getattr(variable, "values", ())) <= 2 and variable.name not in dataset.identifiers
    }
    X, known = by_rows(table.X), [name for name in names if name in ordered]
    if not known:
        return [{} for _ in names]

    def unit_ranks(columns: list[str]) -> np.ndarray:
        cells = read_cells(X, rows, np.array([ordered[name] for name in columns]))
        ranks = pd.DataFrame(cells).rank()
        centred = (ranks - ranks.mean()).fillna(0).to_numpy()
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)

    own, rivals = unit_ranks(known), sorted(ordered.keys() - set(names))
    found: dict[str, dict[str, float]] = {name: {} for name in names}
    for block in column_blocks(len(rivals), len(rows)):
        progress(block.start / len(rivals))
        correlations = own.T @ unit_ranks(rivals[block])
        for first, second in np.argwhere(np.abs(correlations) >= LEAST_CORRELATION).tolist():
            found[known[first]][rivals[block.start + second]] = correlations.item(first, second)
    return [
        dict(sorted(others.items(), key=lambda pair: -round(abs(pair[1]), 9))[:MOST_STAND_INS])
        for others in found.values()
    ]
