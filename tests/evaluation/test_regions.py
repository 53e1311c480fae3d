import numpy as np
from Orange.classification import TreeLearner

from orangecontrib.rules import ExpertRulesLearner
from orangecontrib.rules.evaluation import regions
from orangecontrib.rules.evaluation.regions import (
    decision_regions,
    fit_on_pair,
    telling_columns,
    typical_row,
)
from tests.tables import concept_table, table

TRUTH = "IF size > 6 OR colour = red AND dose > 3 THEN y = yes\nELSE y = no"


def centres(found):
    edges = np.linspace(*found.x_span, found.values.shape[0] + 1)
    return (edges[1:] + edges[:-1]) / 2


def test_a_slice_through_typical_values_with_a_categorical_axis(monkeypatch):
    monkeypatch.setattr(regions, "BLOCK_CELLS", 400)
    data = concept_table()
    model, axes = ExpertRulesLearner(TRUTH)(data), (data.domain["size"], data.domain["colour"])
    for rows in (data, data.to_sparse()):
        found = decision_regions(model, rows, *axes, others=typical_row(rows))
        assert found.y_span == (-0.5, 2.5)
        np.testing.assert_array_equal(found.values[:, 0], centres(found) > 6)
        assert found.values[:, 2].all()  # the typical dose is over 3


def test_a_fit_to_two_columns_and_a_zoom():
    data = concept_table()
    x, y = data.domain["size"], data.domain["dose"]
    model = fit_on_pair(TreeLearner(), data, x, y)
    assert model.domain.attributes == (x, y)
    found = decision_regions(model, data, x, y, spans=((4, 8), (0, 2)))
    clear = np.abs(centres(found) - 6) > 0.3
    assert (found.values[clear] == (centres(found) > 6)[clear, None]).all()


def test_typical_values_skip_unknowns():
    nan = np.nan
    columns = {"x": [9, nan, 1, 2, nan], "c": ([2, 2, 0, 1, nan], "abc"), "empty": [nan] * 5}
    np.testing.assert_array_equal(typical_row(table(columns, [0] * 5)), [2, 2, nan])


def test_telling_columns(iris):
    assert [column.name for column in telling_columns(iris)] == ["petal length", "petal width"]
    assert telling_columns(table({}, [0, 1])) == []
