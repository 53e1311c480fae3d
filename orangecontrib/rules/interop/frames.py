"""Data frames as matrices, with categories matched by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, TimeVariable, Variable
from pandas.api import types


def label(value: Any) -> str:
    """A category's name. 1.0 is "1", since pandas turns integers into floats beside an unknown."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def column_variable(name: str, column: pd.Series) -> Variable:
    column = column.infer_objects()
    if types.is_datetime64_any_dtype(column) or types.infer_dtype(column) in ("date", "datetime"):
        return TimeVariable(name, have_date=1, have_time=1)
    if types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float", "decimal"):
        return ContinuousVariable(name)
    seen = column.astype("category").cat.remove_unused_categories().cat.categories
    return DiscreteVariable(name, values=tuple(dict.fromkeys(map(label, seen))))


def frame_matrix(frame: pd.DataFrame, variables: Sequence[Variable]) -> np.ndarray:
    """The frame's columns, in order, as values of `variables`. Unseen categories are unknown."""
    X = np.empty(frame.shape)
    for position, (variable, (_, column)) in enumerate(zip(variables, frame.items())):
        try:
            X[:, position] = _values(column, variable)
        except (TypeError, ValueError) as error:
            kind = "dates" if variable.is_time else "numbers"
            raise ValueError(f"The column '{variable.name}' must hold {kind}: {error}") from error
    return X


def _values(column: pd.Series, variable: Variable) -> np.ndarray:
    if variable.is_discrete:
        codes, distinct = pd.factorize(column)
        numbers = {value: number for number, value in enumerate(variable.values)}
        known = [numbers.get(label(value), np.nan) for value in distinct]
        return np.array([*known, np.nan])[codes]  # the code of an unknown is -1
    if variable.is_time and not types.is_numeric_dtype(column):
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        return since.dt.total_seconds().to_numpy()
    return column.to_numpy(dtype=float, na_value=np.nan)
