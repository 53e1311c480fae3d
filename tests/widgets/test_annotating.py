import tracemalloc

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table

from orangecontrib.rules.widgets.shared.annotating import annotated_table


def test_a_sparse_table_is_never_made_dense():
    X = sp.eye(5000, 2000, format="csr")
    data = Table.from_numpy(Domain.from_numpy(X[:1].toarray()), X)
    tracemalloc.start()
    table = annotated_table(data, np.array([1, 3]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000 * 2000 / 10
    assert np.flatnonzero(table.get_column("Selected")).tolist() == [1, 3]
