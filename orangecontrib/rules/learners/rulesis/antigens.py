"""Adding a table's rows to a network as antigens, without counting any row twice."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.transformation import Normalizer

from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import Note, row_weights
from orangecontrib.rules.core.wording import listing
from orangecontrib.rules.learners.rulesis.network import STATE, UNBOUND, Network, are_categorical
from orangecontrib.rules.learners.rulesis.recognising import Rows, new_weights
from orangecontrib.rules.search.screening import column_blocks

ODD = np.uint64(0x9E3779B97F4A7C15)


class Admission(NamedTuple):
    memory: Network | None
    network: Network  # `memory` followed by the table's rows that it lacks, still unbound
    places: np.ndarray  # for each of the table's rows, its place there, or -1 if it is not new
    notes: list[Note]


def admit(data: Table, memory: Network | None, progress: Progress) -> Admission:
    weights = row_weights(data)
    rows = np.flatnonzero(weights)
    domain = data.domain
    if memory is not None:
        domain = _shared_domain(memory, domain)
    elif domain.metas:
        domain = Domain(domain.attributes, domain.class_var)
    X, y = _in_domain(data, rows, domain)
    marks = fingerprint(X, y, domain, progress=progress)
    weights = weights[rows]
    id_columns = _id_columns(data.domain, memory)
    tags = np.zeros(len(rows), dtype=np.uint64)
    for name in id_columns:
        tags = _mix(tags + _keys(list(map(str, data.get_column(name)[rows]))), ODD)
    if memory is not None:
        known = memory.fingerprints + memory.state["tag"] if id_columns else memory.fingerprints
        weights, guessed = new_weights(
            Rows(marks + tags, data.ids[rows], weights),
            Rows(known, memory.data.ids, memory.data.W),
            memory.batches,
        )
        new = np.flatnonzero(weights)
        tags, id_columns = tags[new], id_columns if len(new) else memory.id_columns
        X, y, marks, weights, rows = X[new], y[new], marks[new], weights[new], rows[new]

    state = np.zeros(len(rows), dtype=STATE)
    state["founder"], state["tag"] = UNBOUND, tags
    _, first, group = np.unique(marks, return_index=True, return_inverse=True)
    state["weight"][first] = np.bincount(group, weights)
    places = np.full(len(data), -1)
    places[rows] = np.arange(len(rows)) + (0 if memory is None else len(memory.data))
    if memory is None:
        table = make_table(domain, X, y, weights, data.ids[rows])
        network = Network(table, state, marks, np.arange(0), {}, recipes_of(domain), id_columns)
        return Admission(None, network, places, [])

    old_X, old_y = _in_domain(memory.data, np.arange(len(memory.data)), domain)
    if sp.issparse(X) or sp.issparse(old_X):
        X = sp.vstack([sp.csr_matrix(old_X), sp.csr_matrix(X)], format="csr")
    else:
        X = np.vstack([old_X, X])
    ids = np.append(memory.data.ids, data.ids[rows])
    network = replace(
        memory,
        data=make_table(domain, X, np.append(old_y, y), np.append(memory.data.W, weights), ids),
        state=np.concatenate([memory.state, state]),
        fingerprints=np.append(memory.fingerprints, marks),
        id_columns=id_columns,
        batches=(*memory.batches, len(memory.data)) if len(rows) else memory.batches,
    )
    return Admission(memory, network, places, _notes(data, memory, len(rows), guessed))


def make_table(
    domain: Domain, X: Any, y: np.ndarray, weights: np.ndarray, ids: np.ndarray | None = None
) -> Table:
    cells = X.data if sp.issparse(X) else X
    infinite = np.isinf(cells)
    ends, cells[infinite] = cells[infinite], 0  # Orange would make them unknown
    table = Table.from_numpy(domain, X, y, W=weights, ids=ids)
    if len(ends):
        with table.force_unlocked(table.X):
            (table.X.data if sp.issparse(X) else table.X)[infinite] = ends
    return table


def _notes(data: Table, memory: Network, n_new: int, guessed: bool) -> list[Note]:
    n_known = int(np.count_nonzero(row_weights(data))) - n_new
    text = f"Rows in memory: {len(memory.data):,}; new: {n_new:,}; seen before: {n_known:,}."
    notes = [Note(text)]
    if guessed:
        text = (
            f"Many rows are alike, so which were seen before is a guess (new: {n_new:,}). "
            "To be sure, give all tables a text meta column that identifies each case."
        )
        notes.append(Note(text, True))
    remembered = {variable.name for variable in memory.data.domain.attributes}
    if extra := [v.name for v in data.domain.attributes if v.name not in remembered]:
        notes.append(Note(f"Ignored because the memory lacks them: {_listed(extra)}.", True))
    return notes


def fingerprint(
    X: Any, y: np.ndarray, domain: Domain, columns: Any = None, progress: Progress = SILENT
) -> np.ndarray:
    """Uint64 (rows,): a hash of each row's class and `columns` (by default all).

    It goes by names, and is the same for dense and sparse rows.
    """
    variables = domain.attributes
    if columns is not None:
        X, variables = X[:, columns], [variables[column] for column in columns.tolist()]
    keys = _keys([variable.name for variable in variables])
    marks = _keys(domain.class_var.values)[y.astype(int)]
    # A category stands for its name. Code 0 adds nothing, as a sparse table leaves it out.
    starts, sizes = np.zeros((2, len(variables)), dtype=np.int64)
    tables, n_entries = [np.zeros(1, dtype=np.uint64)], 1
    for column in np.flatnonzero(are_categorical(variables)).tolist():
        names = _mix(np.append(_keys(variables[column].values), ODD), keys[column])
        starts[column], sizes[column], keys[column] = n_entries, len(names) - 1, 0
        tables.append(names - names[0])
        n_entries += len(names)
        marks += names[0]
    table = np.concatenate(tables)

    def hashed(cells: np.ndarray, columns: Any) -> np.ndarray:
        hashes = _mix(_bits(cells), keys[columns])
        if len(table) > 1:
            hashes += table[starts[columns] + np.fmin(np.abs(cells), sizes[columns]).astype(int)]
        return hashes

    for block in column_blocks(len(y), max(X.size // max(len(y), 1), 1)):
        progress(block.start / len(y))
        part = X[block]
        if sp.issparse(part):
            sums = np.append(np.uint64(0), hashed(part.data, part.indices).cumsum())
            marks[block] += np.diff(sums[part.indptr])
        else:
            marks[block] += hashed(part, slice(None)).sum(axis=1)
    return marks


def recipes_of(domain: Domain) -> dict[str, str]:
    computed = (v for v in domain.attributes if v.compute_value is not None)
    return {variable.name: recipe for variable in computed if (recipe := _recipe(variable))}


def _recipe(variable: Variable) -> str:
    step = variable.compute_value
    source = getattr(step, "variable", None)
    earlier = _recipe(source) if isinstance(source, Variable) else ""
    if isinstance(step, Normalizer):
        return f"{earlier} normalized {step.offset:.12g} {step.factor:.12g}"
    if isinstance(step, Discretizer):
        return f"{earlier} discretized {' '.join(f'{point:.12g}' for point in step.points)}"
    return earlier


def _id_columns(domain: Domain, memory: Network | None) -> tuple[str, ...]:
    texts = tuple(sorted(meta.name for meta in domain.metas if meta.is_string))
    if memory is None:
        return texts
    return memory.id_columns if set(memory.id_columns) <= set(texts) else ()


def _shared_domain(memory: Network, domain: Domain) -> Domain:
    """The memory's columns as `domain` has them, with the categories and classes of both."""
    old = memory.data.domain
    if domain.class_var.name != old.class_var.name:
        raise ValueError(
            f"The memory's target is '{old.class_var.name}', not '{domain.class_var.name}'."
        )
    present = {variable.name: variable for variable in domain.attributes}
    if absent := [v.name for v in old.attributes if type(present.get(v.name)) is not type(v)]:
        raise ValueError(f"The data lacks {_listed(absent)} as the memory knows it.")
    recipes = recipes_of(domain)
    if other := [
        v.name for v in old.attributes if recipes.get(v.name) != memory.recipes.get(v.name)
    ]:
        raise ValueError(
            f"The memory has {_listed(other)} normalized or discretized in another way. "
            "Leave the columns as they are, or use Apply Domain to treat all rows alike."
        )
    attributes = [_with_values_of(present[v.name], v) for v in old.attributes]
    # Always a new target: equal domains may differ in their categories, and this one must win.
    target = _with_values_of(domain.class_var, old.class_var).copy(domain.class_var.compute_value)
    return Domain(attributes, target)


def _with_values_of(variable: Variable, old: Variable) -> Variable:
    if not variable.is_discrete or set(old.values) <= set(variable.values):
        return variable
    values = tuple(dict.fromkeys(variable.values + old.values))
    return DiscreteVariable(variable.name, values, variable.compute_value, sparse=variable.sparse)


def _in_domain(data: Table, rows: np.ndarray, domain: Domain) -> tuple[Any, np.ndarray]:
    """A copy of the features and classes of `rows`, with columns and categories found by name."""
    X = (sp.csr_matrix(data.X) if sp.issparse(data.X) else data.X)[rows].astype(float, copy=False)
    renumbered = {}
    if not all(map(is_, domain.attributes, data.domain.attributes)) or X.shape[1] != len(
        domain.attributes
    ):
        own = {variable.name: column for column, variable in enumerate(data.domain.attributes)}
        sources = [own[variable.name] for variable in domain.attributes]
        X = X[:, sources] if sp.issparse(X) else X.take(sources, axis=1)
        for column in np.flatnonzero(are_categorical(domain.attributes)).tolist():
            before, after = data.domain.attributes[sources[column]], domain.attributes[column]
            if before.values != after.values[: len(before.values)]:
                renumbered[column] = _renumber(_column(X, column), before, after)
    if sp.issparse(X):
        if renumbered:
            kept = np.setdiff1d(np.arange(X.shape[1]), list(renumbered))
            parts = [X[:, kept], sp.csr_matrix(np.column_stack(list(renumbered.values())))]
            X = sp.hstack(parts, format="csr")[:, np.argsort([*kept, *renumbered])]
        X.sum_duplicates()
    else:
        for column, codes in renumbered.items():
            X[:, column] = codes
    return X, _renumber(data.Y[rows], data.domain.class_var, domain.class_var)


def _renumber(codes: np.ndarray, before: Variable, after: Variable) -> np.ndarray:
    places = {name: place for place, name in enumerate(after.values)}
    table = np.array([*map(places.get, before.values), np.nan], dtype=float)
    return table[np.fmin(codes, len(before.values)).astype(int)]


def _column(X: Any, column: int) -> np.ndarray:
    return X[:, [column]].toarray().ravel() if sp.issparse(X) else X[:, column]


def _keys(names: Sequence[str]) -> np.ndarray:
    sums = [zlib.crc32(name.encode("utf-8", "surrogatepass")) + 1 for name in names]
    return _mix(np.array(sums, dtype=np.uint64), ODD) | np.uint64(1)


def _bits(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # one NaN, one zero


def _mix(bits: np.ndarray, key: Any) -> np.ndarray:
    """Scramble, except that 0 stays 0, as the cells that a sparse table leaves out."""
    mixed = (bits ^ bits >> np.uint64(32)) * key
    mixed ^= mixed >> np.uint64(29)
    mixed *= ODD
    return mixed ^ mixed >> np.uint64(32)


def _listed(names: list[str]) -> str:
    return listing(list(map(repr, names[:5])), len(names))
