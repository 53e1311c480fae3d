"""Adding results to the rows that they are about."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.data.util import get_unique_names


def with_metas(data: Table, columns: Sequence[tuple[Variable, np.ndarray]]) -> Table:
    """`data` with more metas, renamed where their names are taken."""
    domain = data.domain
    names: list[str] = [variable.name for variable in (*domain.variables, *domain.metas)]
    added = []
    for variable, _ in columns:
        names.append(get_unique_names(names, variable.name))
        added.append(variable.copy(name=names[-1]))
    metas = np.empty((len(data), len(domain.metas) + len(added)), dtype=object)
    metas[:, : len(domain.metas)] = (
        data.metas.toarray() if hasattr(data.metas, "toarray") else data.metas
    )
    for position, (variable, values) in enumerate(columns, len(domain.metas)):
        metas[:, position] = values if variable.is_string else values.astype(float)
    wider = Domain(domain.attributes, domain.class_vars, (*domain.metas, *added))
    table = Table.from_numpy(wider, data.X, data.Y, metas, data.W, data.attributes, data.ids)
    table.name = data.name
    return table
