"""Adding results to the rows that they are about."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable
from Orange.data.util import get_unique_names


def with_metas(
    data: Table, columns: Sequence[tuple[Variable, np.ndarray]], rows: Any = slice(None)
) -> Table:
    """The `rows` of `data` with more metas, categorical or text, renamed if their names are taken.

    Orange's `add_column` converts the whole table, which takes seconds if it is wide or sparse.
    """
    domain, ids = data.domain, data.ids[rows]
    stems = tuple(variable.name for variable, _ in columns)
    taken = [v.name for v in (*domain.variables, *domain.metas) if v.name.startswith(stems)]
    old, added = data.metas[rows], []
    metas = np.empty((len(ids), len(domain.metas) + len(columns)), dtype=object)
    metas[:, : len(domain.metas)] = old.toarray() if sp.issparse(old) else old
    for position, (variable, values) in enumerate(columns, len(domain.metas)):
        taken.append(get_unique_names(taken, variable.name))
        added.append(variable.copy(name=taken[-1]))
        values = values[rows]
        if variable.is_discrete:  # one float object for each category, not for each row
            codes = np.array([*map(float, range(len(variable.values))), np.nan], dtype=object)
            values = codes[np.where(np.isnan(values), -1, values).astype(np.int64)]
        metas[:, position] = values
    wider = Domain(domain.attributes, domain.class_vars, (*domain.metas, *added))
    table = Table.from_numpy(wider, data.X[rows], data.Y[rows], metas, data.W[rows], ids=ids)
    table.name, table.attributes = data.name, dict(data.attributes)
    return table
