"""Checking the tables that learners and models are given."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from orangecontrib.rules.core.tables import dense, table_of

CHECKSUM_COLUMNS = 4


class RulesWarning(UserWarning):
    """Something about the data that a script's author should know."""


class Note(NamedTuple):
    """A sentence for the user about how a model was made."""

    text: str
    warning: bool = False


def target_problem(domain: Domain) -> str | None:
    """Why rules cannot be learned for this domain's target, if they cannot."""
    if not domain.class_vars:
        return "The data has no target variable. Choose one with Select Columns."
    if len(domain.class_vars) > 1:
        return "The data has several target variables. Choose one with Select Columns."
    if not domain.class_var.is_discrete:
        return (
            f"The target '{domain.class_var.name}' is numeric. Categorical class variable expected."
        )
    return None


def check_training_data(data: Table) -> None:
    """Raise a `ValueError` that names the cause if nothing can be learned from `data`."""
    if problem := target_problem(data.domain):
        raise ValueError(problem)
    if not len(data):
        raise ValueError("The data has no rows.")
    if np.isnan(data.Y).all():
        raise ValueError(f"No row has a known value of the target '{data.domain.class_var.name}'.")
    if not row_weights(data).any():
        raise ValueError("Every row with a known target has weight 0.")


def row_weights(data: Table) -> np.ndarray:
    """How many rows each row counts as; 0 without a target.

    Weights that average under 1 are taken as shares, and scaled to an average of 1.
    """
    labelled = ~np.isnan(data.Y)
    if not data.has_weights():
        return labelled.astype(float)
    weights = np.where(labelled, np.ravel(data.W), 0.0)
    if not np.isfinite(weights).all():
        raise ValueError("Some row weights are unknown or infinite.")
    if (weights < 0).any():
        raise ValueError("Some row weights are negative.")
    mean = weights[weights > 0].mean() if weights.any() else 1.0
    return weights / min(mean, 1.0)


def class_weights(data: Table) -> np.ndarray:
    """The rows of each of the target's values."""
    labels = np.nan_to_num(data.Y).astype(int)
    return np.bincount(labels, row_weights(data), len(data.domain.class_var.values))


def table_checksum(data: Table, domain: Domain) -> int:
    """One number for the target and a few features of `domain`, whatever the order of rows."""
    step = max(len(domain.attributes) // CHECKSUM_COLUMNS, 1)
    hashes = np.zeros(len(data), dtype=np.uint64)
    for variable in (*domain.attributes[::step], *domain.class_vars):
        if variable in data.domain:
            column = np.nan_to_num(data.get_column(variable.name).astype(float))
            hashes = (hashes + column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
    return int(hashes.sum())


def absent_columns(variables: Iterable[Variable], domain: Domain) -> list[str]:
    """Names of the columns that `domain` lacks for reading or computing `variables`."""
    absent = []
    for variable in variables:
        while variable not in domain and getattr(variable.compute_value, "variable", None):
            variable = variable.compute_value.variable
        if variable not in domain and variable.compute_value is None:
            absent.append(variable.name)
    return list(dict.fromkeys(absent))


@np.errstate(invalid="ignore")  # Orange casts unknowns to integers while it maps categories
def convert(data: Table, domain: Domain) -> Table:
    """`data` in `domain`, with categories matched by name."""
    if not sp.issparse(data.X):
        return data.transform(domain)
    # Orange cannot renumber sparse categories, whose zero is one of them, nor mark absent
    # sparse columns as unknown. So take the columns that agree, and compute the rest densely.
    agreeing, others = {}, {}
    for position, variable in enumerate(domain.attributes):
        source = data.domain.index(variable) if variable in data.domain else -1
        if 0 <= source < data.X.shape[1] and (
            not variable.is_discrete or variable.values == data.domain[source].values
        ):
            agreeing[position] = source
        else:
            others[position] = variable
    X = data.X.tocsc()
    columns = [X[:, list(agreeing.values())]]
    columns += [sp.csc_matrix(_dense_column(data, X, v)[:, None]) for v in others.values()]
    X = sp.hstack(columns, format="csc")[:, np.argsort([*agreeing, *others])].tocsr()
    Y = data.transform(Domain([], domain.class_vars)).Y
    bare = Domain(domain.attributes, domain.class_vars)
    return table_of(bare, X, Y, data.W if data.has_weights() else None, data.ids)


def _dense_column(data: Table, X: sp.csc_matrix, variable: Variable) -> np.ndarray:
    if variable not in data.domain:
        transformation = variable.compute_value
        if transformation is None:
            return np.full(len(data), np.nan)
        if hasattr(transformation, "transform") and getattr(transformation, "variable", None):
            return transformation.transform(_dense_column(data, X, transformation.variable))
        column = transformation(data)
        return np.ravel(dense(column)).astype(float)
    own = data.domain[variable.name]
    position = data.domain.index(own)
    in_features = 0 <= position < X.shape[1]
    column = X[:, position].toarray().ravel() if in_features else data.get_column(own)
    return variable.get_mapper_from(own)(column) if variable.is_discrete else column
