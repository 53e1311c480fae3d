"""Generated tables of the shapes that users bring. One label in twenty is wrong."""

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.rules.core.tables import dense

# Rows, columns, classes.
SHAPES = {
    "small": (500, 20, 3),
    "tall": (1_000_000, 30, 2),
    "wide": (200, 50_000, 2),
    "sparse": (50_000, 20_000, 2),
    "many-class": (30_000, 20, 300),
}
WORDS_A_ROW = 100


def with_number(data: Table) -> Table:
    """The same columns with a numeric target: two slopes, a step by the class, and noise."""
    first = np.nan_to_num(dense(data.X[:, :2]))
    y = first @ (2, -1) + 3 * (data.Y % 2) + np.random.default_rng(1).standard_normal(len(data))
    return Table.from_numpy(Domain(data.domain.attributes, ContinuousVariable("y")), data.X, y)


def with_two_classes(data: Table) -> Table:
    target = DiscreteVariable("y", values=("c0", "c1"))
    return Table.from_numpy(Domain(data.domain.attributes, target), data.X, data.Y % 2)


def with_patients(data: Table) -> Table:
    """The same rows, four to a patient."""
    numbers = (np.arange(len(data)) // 4).astype(float)
    domain = Domain(
        data.domain.attributes, data.domain.class_var, [ContinuousVariable("patient id")]
    )
    return Table.from_numpy(domain, data.X, data.Y, numbers[:, None])  # a copy would be dense


def generate(kind: str, scale: float = 1.0) -> Table:
    """`scale` multiplies the columns of the wide table, and the rows of the others."""
    n, p, k = SHAPES[kind]
    n, p = (n, round(p * scale)) if kind == "wide" else (round(n * scale), p)
    rng = np.random.default_rng(0)
    variables = [ContinuousVariable(f"x{column}") for column in range(p)]
    if kind == "sparse":
        columns = (p * rng.random((n, WORDS_A_ROW)) ** 3).astype(np.int32)  # a few words are common
        starts = np.arange(n + 1, dtype=np.int32) * WORDS_A_ROW
        X = sp.csr_matrix((np.ones(columns.size), columns.ravel(), starts), (n, p))
        X.sum_duplicates()
        has = X[:, :12].toarray() > 0
        y = (has[:, 3] & has[:, 5]) | (has[:, 9] & ~has[:, 1]) | has[:, 11]
    else:
        X = rng.standard_normal((n, p))
        if kind == "many-class":
            y = rng.integers(k, size=n)
            X[:, :8] += 3 * rng.standard_normal((k, 8))[y]
        elif kind == "wide":
            y = rng.integers(k, size=n)
            X[:, :20] += y[:, None]
        else:
            X[:, 3:8] = rng.integers(4, size=(n, 5))
            variables[3:8] = (DiscreteVariable(f"x{c}", values=tuple("abcd")) for c in range(3, 8))
            y = (X[:, 0] + X[:, 1] > 0.5) | ((X[:, 3] == 2) & (X[:, 2] < 0))
            y = y + (k > 2) * y * (X[:, 8] > 0)
            X[rng.random(n) < 0.03, 1] = np.nan
    y = np.where(rng.random(n) < 0.05, rng.integers(k, size=n), y)
    target = DiscreteVariable("y", values=[f"c{label}" for label in range(k)])
    return Table.from_numpy(Domain(variables, target), X, y.astype(float))
