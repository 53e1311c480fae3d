"""How many cases a learned rule must rest on."""

from statistics import median

from orangecontrib.rules.core.data.dataset import Dataset

LEAST_CASES = 3


def least_cases(dataset: Dataset) -> float:
    """Of its own class. Fewer do in a textbook table, and where most classes have no more."""
    sizes = dataset.class_weights[dataset.classes] * dataset.cases_per_row
    return 0.0 if dataset.is_textbook else float(min(LEAST_CASES, median(sizes.tolist())))
