"""A table with what every stage needs to know of its rows."""

import math
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Domain, Instance, Table

from orangecontrib.rules.core.alignment import align
from orangecontrib.rules.core.data.grouping import AUTO, Grouping, find_groups
from orangecontrib.rules.core.data.weights import cases_per_row, row_weights
from orangecontrib.rules.core.identifiers import find_identifiers

TEXTBOOK_ROWS = 30
STRATA = 8
LARGEST_TARGET = 1e90  # so that squares and sums of rules stay finite


class Counting(NamedTuple):
    """How a model's training rows were counted, so that other rows are counted alike."""

    groups: str | None = AUTO
    weights_are_counts: bool = False
    cases_per_row: float = 1.0

    def dataset(self, table: Table) -> "Dataset":
        """Another table need not have the column that grouped the training rows."""
        groups = self.groups if self.groups is None or self.groups in table.domain else AUTO
        return Dataset(table, groups, self.weights_are_counts)


class Dataset:
    """Arrays have an entry for each row of `table`, also for those without a target or weight.

    For a numeric target the classes are strata: ranges of it, with about as many rows in each.
    """

    def __init__(
        self, table: Table, groups: str | None = AUTO, weights_are_counts: bool = False
    ) -> None:
        self.table, self.groups, self.weights_are_counts = table, groups, bool(weights_are_counts)

    @classmethod
    def of(
        cls, data: Any, groups: str | None = AUTO, weights_are_counts: bool = False
    ) -> "Dataset":
        """A table checked for learning, or a dataset with the options that are not defaults."""
        if isinstance(data, Dataset):
            groups = data.groups if groups == AUTO else groups
            weights_are_counts = weights_are_counts or data.weights_are_counts
            if (groups, weights_are_counts) == (data.groups, data.weights_are_counts):
                return data
            data = data.table
        if isinstance(data, Instance):
            data = Table.from_list(data.domain, [data.list])
        if not isinstance(data, Table):
            raise TypeError(f"data must be an Orange Table, not {type(data).__name__}.")
        check_training_data(data, numbers=True)
        return cls(data, groups, weights_are_counts)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def is_numeric(self) -> bool:
        return bool(self.table.domain.class_var.is_continuous)

    @cached_property
    def weights(self) -> np.ndarray:
        """How many rows each counts as; 0 for those that take no part."""
        return row_weights(self.table, self.weights_are_counts)

    @cached_property
    def rows(self) -> np.ndarray:
        """The numbers of the rows that take part."""
        return (self.weights > 0).nonzero()[0]

    @cached_property
    def class_weights(self) -> np.ndarray:
        """The rows of each of the target's values."""
        size = STRATA if self.is_numeric else len(self.table.domain.class_var.values)
        return np.bincount(self._values, self.weights, size)

    @cached_property
    def classes(self) -> np.ndarray:
        """Positions among the target's values of the classes with rows, in the order of names."""
        names = range(STRATA) if self.is_numeric else self.table.domain.class_var.values
        present = self.class_weights.nonzero()[0].tolist()
        return np.array(sorted(present, key=names.__getitem__), dtype=int)

    @cached_property
    def y(self) -> np.ndarray:
        """Int32: positions in `classes`."""
        return np.maximum(self.labels_of(self._values), 0)

    def labels_of(self, values: np.ndarray) -> np.ndarray:
        """Indices into the target's values as positions in `classes`; -1 for those without rows."""
        positions = np.full(len(self.class_weights), -1, dtype=np.int32)
        positions[self.classes] = np.arange(len(self.classes))
        return positions[values]

    @cached_property
    def grouping(self) -> Grouping:
        # Where weights are counts, equal rows are merely another way to write them.
        copies = not self.weights_are_counts
        return find_groups(self.table, self.y, self.weights > 0, self.groups, copies)

    @cached_property
    def identifiers(self) -> tuple[str, ...]:
        """The features that name rows or their groups, and so say nothing of new ones."""
        grouping, rows, table = self.grouping, self.rows, self.table
        if grouping.has_copies and grouping.column is None:
            rows = rows[np.unique(self.group_numbers[rows], return_index=True)[1]]
        names = find_identifiers(table, rows)
        if grouping.column is not None and table.domain.index(grouping.column) >= 0:
            names.append(grouping.column)
        return tuple(sorted(set(names)))

    @property
    def group_numbers(self) -> np.ndarray:
        """Int64: shared by rows that belong together."""
        return np.arange(len(self)) if self.grouping.numbers is None else self.grouping.numbers

    @cached_property
    def cases_per_row(self) -> float:
        """Times `weights`, the independent cases that each row is evidence of."""
        y = self.table.Y if self.is_numeric else self.y
        return cases_per_row(y, self.weights, self.grouping.numbers, self.weights_are_counts)

    @property
    def is_textbook(self) -> bool:
        """Whether it is too small to prove anything, so that rules can only describe it."""
        return bool(len(self.table.domain.attributes) < self.weights.sum() <= TEXTBOOK_ROWS + 1e-9)

    @property
    def counting(self) -> Counting:
        return Counting(self.groups, self.weights_are_counts, self.cases_per_row)

    def allowing_identifiers(self) -> "Dataset":
        allowing = copy(self)
        allowing.identifiers = ()
        return allowing

    def without_identifiers(self) -> "Dataset":
        """For preprocessors, which could mix an identifier into other columns."""
        domain = self.table.domain
        kept = [v for v in domain.attributes if v.name not in self.identifiers]
        if len(kept) == len(domain.attributes):
            return self
        return self.transformed(align(self.table, Domain(kept, domain.class_vars, domain.metas)))

    def take(self, rows: np.ndarray) -> "Dataset":
        return self._of_rows(self.table[rows], rows)

    def weighted(self, weights: np.ndarray) -> "Dataset":
        """The rows to which `weights` gives weight: all of their own, or a part of a count."""
        rows = np.flatnonzero(weights)
        is_same = np.array_equal(weights[rows], self.weights[rows])
        if is_same and len(rows) == len(self):
            return self
        table = self.table[rows]
        if not is_same:
            with table.unlocked_reference():
                table.W = weights[rows]
        return self._of_rows(table, rows)

    def transformed(self, table: Table) -> "Dataset":
        """What a preprocessor made of the table. Rows keep their groups, even if columns go."""
        if table is self.table:
            return self
        check_training_data(table, numbers=True)
        if np.array_equal(table.ids, self.table.ids):
            return self._of_rows(table, np.arange(len(self)))
        order = np.argsort(self.table.ids)
        rows = order.take(self.table.ids.searchsorted(table.ids, sorter=order), mode="clip")
        if np.array_equal(self.table.ids[rows], table.ids) and self.grouping.numbers is not None:
            return self._of_rows(table, rows)
        return Counting(self.groups, self.weights_are_counts).dataset(table)

    @cached_property
    def _values(self) -> np.ndarray:
        if self.is_numeric:
            return strata(self.table.Y, self.weights)
        return np.fmax(self.table.Y, 0).astype(np.int64)

    def _of_rows(self, table: Table, rows: np.ndarray) -> "Dataset":
        part, grouping = Dataset(table, self.groups, self.weights_are_counts), self.grouping
        if grouping.numbers is not None:
            numbers = grouping.numbers[rows]
            grouping = grouping._replace(numbers=numbers, n_groups=len(set(numbers[part.rows])))
        part.grouping, part.identifiers = grouping, self.identifiers
        return part


def strata(y: np.ndarray, w: np.ndarray, n_strata: int = STRATA) -> np.ndarray:
    """Int64: rising with `y`, by the weighted rank of each value; 0 for rows without weight."""
    numbers, rows = np.zeros(len(y), dtype=np.int64), np.flatnonzero(w)
    places = np.unique(y[rows], return_inverse=True)[1]
    sizes = np.bincount(places, w[rows])
    ranks = ((sizes.cumsum() - sizes / 2) / sizes.sum()).round(9)
    numbers[rows] = np.minimum(ranks * n_strata, n_strata - 1).astype(np.int64)[places]
    return numbers


def target_problem(domain: Domain, numbers: bool = False) -> str | None:
    """Why rules cannot be learned for this domain's target; `numbers` allows a numeric one."""
    if not domain.class_vars:
        return "The data has no target variable. Choose one with Select Columns."
    if len(domain.class_vars) > 1:
        return "The data has several target variables. Choose one with Select Columns."
    target = domain.class_var
    if target.is_continuous and not numbers:
        return (
            f"The target '{target.name}' is numeric. Categorical class variable expected: "
            "use Discretize, or predict the number with Adaptive Rule Ensemble or CN2+."
        )
    if target.is_time and (target.have_date or target.have_time):
        return (
            f"The target '{target.name}' is a date or a time. Use Formula to make it a number, "
            "such as the days since another date."
        )
    return None


def check_training_data(data: Table, numbers: bool = False) -> None:
    """Raise a `ValueError` that names the cause if nothing can be learned from `data`."""
    if problem := target_problem(data.domain, numbers):
        raise ValueError(problem)
    if not len(data):
        raise ValueError("The data has no rows.")
    if math.isnan(largest := np.fmax.reduce(np.abs(data.Y), axis=None)):
        raise ValueError(f"No row has a known value of the target '{data.domain.class_var.name}'.")
    if largest > LARGEST_TARGET:
        name = data.domain.class_var.name
        raise ValueError(f"The target '{name}' has values that are infinite or beyond ±1e90.")
    if data.has_weights() and not row_weights(data).any():
        raise ValueError("Every row with a known target has weight 0.")
