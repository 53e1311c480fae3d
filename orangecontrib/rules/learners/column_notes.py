"""What a user should know about single columns of the training data."""

import numpy as np
from scipy.stats import rankdata

from orangecontrib.rules.core.data.dataset import Dataset
from orangecontrib.rules.core.data.sampling import sample_rows
from orangecontrib.rules.core.notes import Note
from orangecontrib.rules.core.rule_set import RuleSet
from orangecontrib.rules.core.tables import column_of
from orangecontrib.rules.core.wording import some_names

GIVEN_AWAY = 0.99  # of the errors of guessing, the share that a column alone must remove
LEAST_ROWS, CHECKED_ROWS, CHECKED_COLUMNS = 30, 20_000, 3
ROWS_A_CATEGORY, BOUNDING_ROWS = 3, 2_000
PURE_RULES = 0.9  # under this share of right rows, no rule has found such a column


def column_notes(model: RuleSet, dataset: Dataset, identifiers: tuple[str, ...]) -> list[Note]:
    notes = []
    if identifiers:
        notes.append(Note(f"Ignored as identifiers: {some_names(identifiers)}.", True))
    if names := _giving_away(model, dataset):
        text = f"Alone, {some_names(names)} gives the target away. If it is not known at the "
        notes.append(Note(text + "time of predicting, remove it."))
    return notes


def _giving_away(model: RuleSet, dataset: Dataset) -> list[str]:
    if model.is_numeric:
        return _giving_number_away(model, dataset)
    counts = model.rules.counts[:: len(model.rules) // 1000 + 1]
    if len(dataset.rows) < LEAST_ROWS or counts.max(axis=1).sum() <= PURE_RULES * counts.sum():
        return []
    rows, table = dataset.rows[sample_rows(len(dataset.rows), CHECKED_ROWS)], dataset.table
    y, columns = dataset.y[rows], list(map(model.domain.index, model.rules.columns))
    if len(columns) > CHECKED_COLUMNS:
        shares = model.column_importances()
        columns = sorted(columns, key=lambda column: -shares.item(column))[:CHECKED_COLUMNS]
    sizes = np.bincount(y)
    allowed = (1 - GIVEN_AWAY) * (len(y) - max(sizes.tolist()))
    for column in columns:
        variable = table.domain[model.domain.attributes[column].name]
        values = column_of(table, variable)[rows]
        n_parts = 1 + (len(variable.values) if variable.is_discrete else len(sizes))
        if (
            _least_errors(values, y, n_parts) <= allowed
            and _errors(values, y, variable.is_discrete) <= allowed
        ):
            return [variable.name]
    return []


def _giving_number_away(model: RuleSet, dataset: Dataset) -> list[str]:
    """The weightiest column, if it puts the rows in all but the same order as the target."""
    if len(dataset.rows) < LEAST_ROWS or not model.rules:
        return []
    variable = model.domain.attributes[model.column_importances().argmax()]
    rows = dataset.rows[sample_rows(len(dataset.rows), CHECKED_ROWS)]
    pair = column_of(dataset.table, variable)[rows], dataset.table.Y[rows]
    x, y = (ranks - ranks.mean() for ranks in map(rankdata, pair))
    return [variable.name] * bool((x @ y) ** 2 > GIVEN_AWAY * (x @ x) * (y @ y))


def _least_errors(values: np.ndarray, y: np.ndarray, n_parts: int) -> float:
    """A quick bound on `_errors`: along sorted values, an error changes the class at most twice."""
    step = len(y) // BOUNDING_ROWS + 1
    labels = y[::step][values[::step].argsort()]
    return (np.count_nonzero(labels[1:] != labels[:-1]) - n_parts) / 2


def _errors(values: np.ndarray, y: np.ndarray, is_categorical: bool) -> float:
    """Those of a class for each category or, for numbers, of a range for each class."""
    if is_categorical:
        parts = np.unique(values, return_inverse=True)[1]
        if (parts.max() + 1) * ROWS_A_CATEGORY > len(y):
            return np.inf
    else:
        known = ~np.isnan(values)
        ordered = [np.sort(values[known & (y == label)]) for label in np.unique(y[known])]
        ordered.sort(key=lambda own: own[len(own) // 2])
        ends = np.cumsum(list(map(len, ordered)))[:-1]
        parts = np.where(known, 1 + np.sort(values)[ends - 1].searchsorted(values), 0)
    cells, sizes = np.unique(parts * (y.max() + 1) + y, return_counts=True)
    best = np.zeros(parts.max() + 1, dtype=np.int64)
    np.maximum.at(best, cells // (y.max() + 1), sizes)
    return float(len(y) - best.sum())
