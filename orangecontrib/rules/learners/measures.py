"""Measures of classification that can be computed for many candidates at once."""

from enum import StrEnum

import numpy as np


class Measure(StrEnum):
    ACCURACY = "accuracy"
    BALANCED_ACCURACY = "balanced accuracy"
    MCC = "MCC"
    F1 = "F1"
    PRECISION = "precision"
    RECALL = "recall"

    @classmethod
    def named(cls, name: str) -> "Measure":
        for measure in cls:
            if measure.lower() == str(name).lower().replace("_", " "):
                return measure
        raise ValueError(f"measure must be one of {', '.join(cls)}, not {name!r}.")

    @property
    def takes_target(self) -> bool:
        return self in (Measure.F1, Measure.PRECISION, Measure.RECALL)

    def of(
        self, hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray, target: int | None
    ) -> np.ndarray:
        """A score for each candidate; without a `target`, the mean over classes that have rows.

        hits, predicted: (candidates, classes), the rows rightly and at all given each class
        actual:          (classes,), the rows of each class
        """
        total = actual.sum()
        if self == Measure.ACCURACY:
            return hits.sum(axis=1) / total
        if self == Measure.MCC:
            said, true = predicted / total, actual / total
            spread = (1 - (said**2).sum(axis=1)) * (1 - true @ true)
            return _ratio(hits.sum(axis=1) / total - said @ true, np.sqrt(spread.clip(0)), 1e-7)
        wholes = {Measure.F1: (predicted + actual) / 2, Measure.PRECISION: predicted}
        by_class = _ratio(hits, wholes.get(self, actual), 1e-12 * total)
        if target is not None and self.takes_target:
            return by_class[:, target]
        return by_class[:, actual > 0].mean(axis=1)


def _ratio(part: np.ndarray, whole: np.ndarray, nothing: float) -> np.ndarray:
    """0 where `whole` is no more than what rounding leaves of a running sum."""
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > nothing)
