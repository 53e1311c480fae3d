from doc.scenes import compare_models


def scene(bench):
    widget = compare_models.scene(bench, "heart_disease", tab=2)
    widget.rows_view.table.selectRow(1)
    return widget
