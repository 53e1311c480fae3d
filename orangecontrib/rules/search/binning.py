"""Turning a table into `Binned`, once for a whole fit."""

import sys
from collections.abc import Iterable
from functools import partial
from itertools import accumulate, compress
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from orangecontrib.rules.core.data.dataset import Dataset, strata
from orangecontrib.rules.core.guidance import SIDES
from orangecontrib.rules.core.knowledge import Knowledge
from orangecontrib.rules.core.progress import SILENT, Progress, map_in_threads
from orangecontrib.rules.core.tables import are_categorical, by_name, column_blocks
from orangecontrib.rules.search.binned import Binned
from orangecontrib.rules.search.crowded import group_by_class, split_into_spans
from orangecontrib.rules.search.layout import MISSING, NO_DIRECTION, ColumnBins
from orangecontrib.rules.search.screening import screen_columns

THREADED_CELLS = 200_000
MANY_CATEGORIES = 64


def bin_table(
    source: Table | Dataset,
    knowledge: Knowledge | None = None,
    progress: Progress = SILENT,
    n_jobs: int | None = -1,
) -> Binned:
    """Of `knowledge`, this applies `never` and
    `cuts`; the search must heed `Binned.preferred` and `Binned.rises_for`."""
    from orangecontrib.rules.search.binning_kernels import hash_rows

    dataset = Dataset.of(source)
    data = dataset.table
    knowledge, domain = (knowledge or Knowledge()).in_units_of(data.domain), data.domain
    rows, classes = dataset.rows, dataset.classes
    y, w = dataset.y[rows], dataset.weights[rows] * dataset.cases_per_row

    never = *knowledge.never, *dataset.identifiers
    X = data.X.tocsc() if sp.issparse(data.X) else data.X
    allowed = by_name(domain, _allowed(domain, never))
    preferred = _named(domain, knowledge.prefer)
    sources, notes = screen_columns(X, rows, allowed, preferred, y, w, progress.part(0, 0.3))
    spans = None
    if len(classes) > MISSING // 2:
        is_free = [v.is_continuous and v.name not in knowledge.cuts for v in domain.attributes]
        sources, spans = split_into_spans(sources, is_free, partial(_read, X, rows), y)
    columns = _BinnedColumns(domain, sources, y, w, knowledge)
    map_in_threads(
        lambda block, _: columns.fill(block, _within(_read(X, rows, sources[block]), spans, block)),
        column_blocks(len(sources), len(rows)),
        n_jobs if len(sources) * len(rows) > THREADED_CELLS else 1,
        progress.part(0.3, 0.9),
    )
    kept = columns.useful()
    codes = columns.codes if len(kept) == len(sources) else columns.codes[kept]

    hashes = y.astype(np.uint64) << np.uint64(8)
    if dataset.is_numeric:
        hashes, y = (
            (data.Y[rows] + 0.0).view(np.uint64),
            strata(data.Y[rows], w, 2).astype(np.int32),
        )
        hashes, classes = (
            (hashes ^ hashes >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15),
            np.arange(2),
        )
    hash_rows(codes, hashes)
    first, merged = _group_equal(hashes)
    row_of = np.full(len(data), -1)
    row_of[rows] = merged
    has_details = columns.categories or columns.cuts
    renumbered = {old: new for new, old in enumerate(kept.tolist())} if has_details else {}
    return Binned(
        domain=domain,
        sources=sources[kept],
        codes=codes.take(first, axis=1),
        n_bins=columns.n_bins[kept],
        categorical=columns.categorical[kept],
        edges=columns.edges if len(kept) == len(sources) else columns.edges[kept],
        categories={renumbered[c]: v for c, v in columns.categories.items() if c in renumbered},
        cuts={renumbered[c]: v for c, v in columns.cuts.items() if c in renumbered},
        preferred=preferred[sources[kept]],
        rises_for=_directions(domain, knowledge, classes)[sources[kept]],
        classes=classes,
        y=y[first],
        w=np.bincount(merged, w),
        cases_per_row=dataset.cases_per_row,
        row_of=row_of,
        notes=tuple(notes),
        values=data.Y[rows[first]] if dataset.is_numeric else None,
    )


def _group_equal(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of each group of equal hashes, and each row's group; groups are in hash order."""
    order = hashes.argsort()
    ordered = hashes[order]
    opens = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    groups = np.empty(len(hashes), dtype=np.int64)
    groups[order] = opens.cumsum() - 1
    return order[opens], groups


def _named(domain: Domain, names: Iterable[str]) -> np.ndarray:
    """Bool (features,)."""
    is_named = np.zeros(len(domain.attributes), dtype=bool)
    for name in names:
        if name in domain and 0 <= (position := domain.index(name)) < len(is_named):
            is_named[position] = True
    return is_named


def _allowed(domain: Domain, names: tuple[str, ...]) -> np.ndarray:
    """All but the named columns, and those that a preprocessor made from them."""

    def is_forbidden(variable: Variable) -> bool:
        source = getattr(variable.compute_value, "variable", None)
        return variable.name in listed or (source is not None and is_forbidden(source))

    if not (listed := set(names)):
        return np.arange(len(domain.attributes))
    return np.flatnonzero([not is_forbidden(variable) for variable in domain.attributes])


def _directions(domain: Domain, knowledge: Knowledge, classes: np.ndarray) -> np.ndarray:
    names = SIDES if domain.class_var.is_continuous else domain.class_var.values
    labels = {names[value]: label for label, value in enumerate(classes.tolist())}
    rises_for = np.full(len(domain.attributes), NO_DIRECTION, dtype=np.int32)
    for name, target in knowledge.directions.items():
        # A class without rows gets a number that no rule has, so that none tests `>`.
        rises_for[_named(domain, [name])] = labels.get(target, len(classes))
    return rises_for


def _read(X: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Float64 (columns, rows)."""
    block = X[:, columns].T.toarray() if sp.issparse(X) else X.T[columns]
    return np.ascontiguousarray(block if len(rows) == X.shape[0] else block[:, rows], dtype=float)


def _rough_order(values: np.ndarray) -> np.ndarray:
    """As `argsort` of each row, but for values that differ only in their last bits, and NaN.

    Sorting the values with their positions written over those bits is twice as fast.
    """
    keys = np.fmin(values, largest := sys.float_info.max)
    keys += 1e-300  # or zeros would become subnormal keys, which a processor may be set to flush
    bits = np.maximum(keys, -largest, out=keys).view(np.int64)
    mask = (1 << values.shape[1].bit_length()) - 1
    bits &= ~mask
    bits |= np.arange(values.shape[1])
    keys.sort(axis=1)
    bits &= mask
    return bits


def _within(values: np.ndarray, spans: np.ndarray | None, block: slice) -> np.ndarray:
    return values if spans is None else values.clip(spans[block, :1], spans[block, 1:])


class _BinnedColumns:
    """The arrays that threads fill, a block of columns each."""

    def __init__(
        self, domain: Domain, sources: np.ndarray, y: np.ndarray, w: np.ndarray, known: Knowledge
    ) -> None:
        self.variables = list(map(domain.attributes.__getitem__, sources.tolist()))
        self.y, self.w, self.given_cuts = y, w, known.cuts
        self.categorical = are_categorical(self.variables)
        self.is_cut = ~self.categorical & _named(domain, known.cuts)[sources]
        self.codes = np.empty((len(sources), len(y)), dtype=np.uint8)
        self.edges = np.zeros((len(sources), min(len(y), MISSING), 2))
        self.n_bins = np.zeros(len(sources), dtype=np.int32)
        self.categories: dict[int, list[tuple[str, ...]]] = {}
        self.cuts: dict[int, np.ndarray] = {}

    def fill(self, block: slice, values: np.ndarray) -> None:
        categorical = self.categorical[block]
        for is_own, fill in (
            (categorical, self._fill_categories),
            (~categorical, self._fill_numbers),
        ):
            if len(places := is_own.nonzero()[0]):
                fill(places + block.start, values if len(places) == len(values) else values[places])

    def _fill_numbers(self, columns: np.ndarray, values: np.ndarray) -> None:
        from orangecontrib.rules.search.binning_kernels import bin_columns

        cut = [(place, columns.item(place)) for place in self.is_cut[columns].nonzero()[0].tolist()]
        for place, column in cut:
            values[place] = self._intervals(column, self.variables[column], values[place])
        scratch = [np.empty(len(self.y), dtype=t) for t in (float, np.int64, np.int32, float)]
        filled = ColumnBins(self.codes, self.edges, self.n_bins)
        rest = self.y, self.w, columns, filled, tuple(scratch)
        if not bin_columns(values, _rough_order(values), *rest):
            bin_columns(values, values.argsort(axis=1), *rest)
        for _, column in cut:
            highest = self.edges[column, : max(self.n_bins[column] - 1, 0), 1]
            self.cuts[column] = self.cuts[column][highest.astype(int)]

    def _intervals(self, column: int, variable: Variable, values: np.ndarray) -> np.ndarray:
        self.cuts[column] = np.unique(np.array(self.given_cuts[variable.name], dtype=float))
        return np.where(np.isnan(values), np.nan, self.cuts[column].searchsorted(values))

    def _fill_categories(self, columns: np.ndarray, values: np.ndarray) -> None:
        """All columns at once: their categories are numbered end to end, each with its unknown."""
        names = [self.variables[column].values for column in columns.tolist()]
        starts = [0, *accumulate(len(own) + 1 for own in names)]
        spans = np.array(starts)[:, None]
        values += spans[:-1]
        cells = np.fmin(values, spans[1:] - 1, out=values).astype(np.intp)
        is_present = np.zeros(starts[-1], dtype=bool)
        is_present[cells] = True
        flags, table = is_present.tolist(), bytearray([MISSING]) * starts[-1]
        for place, (column, own, start) in enumerate(zip(columns.tolist(), names, starts)):
            present = compress(range(len(own)), flags[start : start + len(own)])
            groups = [[value] for value in sorted(present, key=own.__getitem__)]
            if len(groups) > MANY_CATEGORIES:
                groups = self._merged([value for (value,) in groups], cells[place] - start)
            for code, group in enumerate(groups):
                for value in group:
                    table[start + value] = code
            self.n_bins[column] = len(groups)
            self.categories[column] = [tuple(map(own.__getitem__, group)) for group in groups]
        self.codes[columns] = np.frombuffer(table, dtype=np.uint8).take(cells)

    def _merged(self, present: list[int], values: np.ndarray) -> list[list[int]]:
        """Many categories in groups by their class, and the rarest in one if bins run out."""
        groups = group_by_class(present, values, self.y, self.w)
        if len(groups) <= MISSING:
            return groups
        mass = np.bincount(values, self.w)
        by_size = sorted(range(len(groups)), key=lambda at: -mass[groups[at]].sum())
        rare = [value for at in sorted(by_size[MISSING - 1 :]) for value in groups[at]]
        return [*(groups[at] for at in sorted(by_size[: MISSING - 1])), rare]

    def useful(self) -> np.ndarray:
        useful = self.n_bins > 1
        single = (self.n_bins == 1).nonzero()[0]  # may still tell rows apart by being missing
        if len(single):
            useful[single] = (self.codes[single] == MISSING).any(axis=1)
        return useful.nonzero()[0]
