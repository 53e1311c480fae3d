"""Bringing a table and a memory into the same columns, categories and classes."""

from operator import is_
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.transformation import Normalizer

from orangecontrib.rules.core.tables import dense
from orangecontrib.rules.core.wording import listing
from orangecontrib.rules.learners.rulesis.network import Network, are_categorical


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


def shared_domain(memory: Network, domain: Domain) -> Domain:
    """The memory's columns as `domain` has them, with the categories and classes of both."""
    old = memory.data.domain
    if domain.class_var.name != old.class_var.name:
        raise ValueError(
            f"The memory's target is '{old.class_var.name}', not '{domain.class_var.name}'."
        )
    present = {variable.name: variable for variable in domain.attributes}
    if absent := [v.name for v in old.attributes if type(present.get(v.name)) is not type(v)]:
        raise ValueError(f"The data lacks {some_names(absent)} as the memory knows it.")
    recipes = recipes_of(domain)
    if other := [
        v.name for v in old.attributes if recipes.get(v.name) != memory.recipes.get(v.name)
    ]:
        raise ValueError(
            f"The memory has {some_names(other)} normalized or discretized in another way. "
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


def in_domain(data: Table, rows: np.ndarray, domain: Domain) -> tuple[Any, np.ndarray]:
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
                renumbered[column] = _renumber(dense(X[:, column]).ravel(), before, after)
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


def some_names(names: list[str]) -> str:
    return listing(list(map(repr, names[:5])), len(names))
