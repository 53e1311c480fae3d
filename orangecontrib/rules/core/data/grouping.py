"""Which rows belong together: copies of a row, and rows that share a patient or a batch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable
from scipy.sparse.csgraph import connected_components

from orangecontrib.rules.core.data.copies import find_copies
from orangecontrib.rules.core.identifiers import are_whole, is_computed, is_identifier_name
from orangecontrib.rules.core.notes import Note
from orangecontrib.rules.core.tables import by_rows, column_of, dense

AUTO = "auto"
FOLD_MARK = "is-fold"  # an attribute of the columns in which we give folds
# What a column must make of the rows to be chosen unasked.
LEAST_GROUPS, LARGEST_SHARE = 20, 0.1
FEATURE_GROUP_ROWS = 5  # on average; categories with more rows describe them, whatever their name


class Grouping(NamedTuple):
    numbers: np.ndarray | None = None  # int64 (rows,); None if each row stands alone
    column: str | None = None
    has_copies: bool = False
    n_groups: int = 0  # among the rows that count

    def description(self) -> str:
        """As in "by 'patient' (60 groups)"; empty if there are no groups."""
        ways = [f"by '{self.column}'"] * (self.column is not None)
        ways += ["with their copies"] * self.has_copies
        return f"{' and '.join(ways)} ({self.n_groups:,} groups)" if ways else ""

    def notes(self) -> list[Note]:
        text = (
            f"Rows are grouped {self.description()}. Test and Score's own folds would split the "
            "groups, and score too high; use Compare Models, or the Fold column that it adds."
        )
        return [] if self.numbers is None else [Note(text)]


def find_groups(
    data: Table, y: np.ndarray, counted: np.ndarray, groups: str | None, copies: bool = True
) -> Grouping:
    """`groups` is a column's name, AUTO or None. Only the `counted` rows are looked at."""
    if groups is None:
        return Grouping()
    if not len(rows := counted.nonzero()[0]):
        return Grouping()
    if groups == AUTO:
        column, numbers = _coarsest_column(data, rows)
    else:
        column, numbers = groups, _numbers(data, _named_column(data.domain, groups), rows)
    equal = find_copies(data, rows, y[rows]) if copies else None
    if numbers is None:
        numbers = equal
    elif equal is not None:
        n_named = numbers.max() + 1
        size = n_named + equal.max() + 1
        links = sp.coo_array((np.ones(len(rows)), (numbers, equal + n_named)), (size, size))
        numbers = connected_components(links, directed=False)[1][numbers]
        equal = None if numbers.max() + 1 == n_named else equal
    if numbers is None:
        return Grouping()
    of_all = np.zeros(len(data), dtype=np.int64)
    of_all[rows] = numbers
    return Grouping(of_all, column, equal is not None, int(numbers.max()) + 1)


def grouping_columns(domain: Domain, features: Iterable[int] | None = None) -> list[Variable]:
    """Those that may name groups: all metas, and the features that could be identifiers."""
    listed = domain.attributes if features is None else map(domain.attributes.__getitem__, features)
    named = (v for v in listed if isinstance(v, DiscreteVariable) or is_identifier_name(v.name))
    return [*domain.metas, *named]


def _named_column(domain: Domain, name: str) -> Variable:
    if not isinstance(name, str):
        raise ValueError(f"groups must be a column's name, 'auto' or None, not {name!r:.60}.")
    if name not in domain:
        raise ValueError(f"The data has no column '{name}' to group its rows by.")
    if domain[name] in domain.class_vars:
        raise ValueError(f"Rows cannot be grouped by the target, '{name}'.")
    return domain[name]


def _coarsest_column(data: Table, rows: np.ndarray) -> tuple[str | None, np.ndarray | None]:
    found = []
    # Numbers that name groups are whole, which spares most of a wide table's names a look.
    first = dense(by_rows(data.X)[rows[:2]])
    features = (~(np.floor(first) < first).any(axis=0)).nonzero()[0]
    for position, variable in enumerate(grouping_columns(data.domain, features.tolist())):
        if isinstance(variable, DiscreteVariable) and len(variable.values) < LEAST_GROUPS:
            continue
        is_named = is_identifier_name(variable.name)
        least = LEAST_GROUPS
        if position >= len(data.domain.metas) and not is_named:
            least = max(least, len(rows) // FEATURE_GROUP_ROWS)
        if variable.is_discrete and len(variable.values) < least:
            continue
        if is_computed(variable) or FOLD_MARK in variable.attributes:
            continue
        if variable.is_time or (variable.is_continuous and not is_named):
            continue
        if variable.is_continuous and not are_whole(column_of(data, variable)[rows]):
            continue
        numbers = _numbers(data, variable, rows)
        sizes = np.bincount(numbers)
        is_fine = len(sizes) >= least and sizes.max() <= LARGEST_SHARE * len(rows)
        if is_fine and 2 * sizes[sizes > 1].sum() > len(rows):
            found.append((len(sizes), variable.name, numbers))
    return min(found)[1:] if found else (None, None)


def _numbers(data: Table, variable: Variable, rows: np.ndarray) -> np.ndarray:
    """A group for each value, whatever its letter case and padding, and for each unknown."""
    numbers, values = pd.factorize(column_of(data, variable)[rows])
    if not variable.is_continuous and 0 < len(values) < len(rows):
        texts = [variable.values[int(v)] for v in values] if variable.is_discrete else values
        keys = np.array([str(text).strip().casefold() or None for text in texts], dtype=object)
        numbers = np.append(pd.factorize(keys)[0], -1)[numbers]
    numbers, unknown = numbers.astype(np.int64), numbers < 0
    numbers[unknown] = numbers.max(initial=-1) + 1 + np.arange(unknown.sum())
    return numbers
