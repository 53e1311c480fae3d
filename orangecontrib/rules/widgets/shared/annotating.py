"""The table that goes out beside a selection."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable, Table, Variable
from Orange.widgets.utils.annotated_data import ANNOTATED_DATA_FEATURE_NAME, create_annotated_table

from orangecontrib.rules.core.tables import with_metas


def annotated_table(
    data: Table, rows: np.ndarray, more: Sequence[tuple[Variable, np.ndarray]] = ()
) -> Table:
    """As Orange's `create_annotated_table`, which would make a sparse table dense on the way."""
    if not (data.domain.class_vars or data.is_sparse() or more):  # the flag becomes the class
        return create_annotated_table(data, rows)
    flags = np.zeros(len(data))
    flags[rows] = 1
    flag = DiscreteVariable(ANNOTATED_DATA_FEATURE_NAME, ("No", "Yes"))
    return with_metas(data, [*more, (flag, flags)])
