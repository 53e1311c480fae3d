"""What a body of rows says about each rule: coverage, precision, lift and significance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table
from scipy.special import betainc

from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import row_weights

Z_95 = 1.959964
NOTABLE_DROP = 0.05  # in precision; with many rows, smaller drops are certain but unimportant
LEAST_WRONG = 3  # with fewer wrong rows, score intervals are too narrow to flag a rule
NO_CLASS = -1


class Labels(NamedTuple):
    """One entry a row."""

    classes: np.ndarray  # int64; the number of classes for a class that the model lacks
    weights: np.ndarray  # 0 without a class


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays have one entry for each rule and then one for the default rule.

    A rule covers the rows that it decides under first match, and otherwise those that it
    matches. Figures that no row speaks to are NaN.
    """

    targets: np.ndarray  # the class that each rule claims, or NO_CLASS
    counts: np.ndarray  # (rules + 1, classes + 1); the last class is any that the model lacks
    unlabelled: np.ndarray  # covered rows without a class
    totals: np.ndarray  # (classes + 1,): all rows with a class

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @cached_property
    def covered(self) -> np.ndarray:
        return self.labelled + self.unlabelled

    @cached_property
    def correct(self) -> np.ndarray:
        own = self.counts[np.arange(len(self.targets)), self.targets]
        return np.where(self.targets == NO_CLASS, np.nan, own)

    @cached_property
    def precision(self) -> np.ndarray:
        return share(self.correct, self.labelled)

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return wilson_interval(self.correct, self.labelled)

    @cached_property
    def chance(self) -> np.ndarray:
        """The share of each rule's class among all rows."""
        return share(self.totals[self.targets], self.totals.sum())

    @cached_property
    def lift(self) -> np.ndarray:
        return share(self.precision, self.chance)

    @cached_property
    def p_values(self) -> np.ndarray:
        """The chance that as many rows drawn at random hold this many of the rule's class."""
        correct, wrong = self.correct, self.labelled - self.correct
        tail = np.where(correct > 0, betainc(correct, np.maximum(wrong, 0) + 1, self.chance), 1.0)
        return np.where(np.isnan(self.precision), np.nan, tail)

    def clearly_worse_than(self, other: "Evidence") -> np.ndarray:
        """Whether precision is notably lower, with a 95% interval of the drop that excludes 0."""
        drop, wrong = other.precision - self.precision, self.labelled - self.correct
        slack = np.hypot(other.precision - other.interval[0], self.interval[1] - self.precision)
        return (drop > slack) & (drop >= NOTABLE_DROP) & (wrong >= LEAST_WRONG)

    def rounded(self) -> "Evidence":
        """With whole rows, for showing averaged counts."""
        return replace(self, counts=self.counts.round())

    def same_counts(self, other: "Evidence") -> bool:
        return bool(self.totals.any() and np.allclose(self.counts, other.counts, 0, 0.01))


def training_evidence(model: RuleModel) -> Evidence:
    """The counts that the model holds. The rules were chosen to do well on these rows."""
    counts = np.pad(model.training_counts, ((0, 0), (0, 1)))
    return Evidence(
        claimed_classes(model), counts, np.zeros(len(counts)), np.append(model.prior, 0)
    )


def evidence_on(model: RuleModel, data: Table, progress: Progress = SILENT) -> Evidence:
    """The rules counted on `data`, which need not have a target."""
    X, (classes, weights) = model.features(data), labels_of(model, data)
    n_classes = len(model.prior)
    usual, foreign = (classes >= 0) & (classes < n_classes), classes == n_classes
    passes = [weights * usual, weights * foreign, (classes == NO_CLASS).astype(float)]
    y, needed = classes * usual, [index for index, w in enumerate(passes) if w.any()]
    counts = np.zeros((3, len(model.rules) + 1, n_classes))
    for turn, index in enumerate(needed):
        part = progress.part(turn / len(needed), (turn + 1) / len(needed))
        counts[index] = model.decider.count(X, y, passes[index], part)
    return Evidence(
        claimed_classes(model),
        np.column_stack([counts[0], counts[1, :, 0]]),
        counts[2, :, 0],
        np.bincount(np.maximum(classes, 0), weights, n_classes + 1),
    )


@np.errstate(invalid="ignore")  # Orange casts unknowns to integers while it maps categories
def labels_of(model: RuleModel, data: Table) -> Labels:
    """The rows' classes in the model's order, matched by name; NO_CLASS where there is none."""
    target = model.domain.class_var
    bare = Domain([], target)
    if target in data.domain:
        own = data.domain[target.name]
        column = data.get_column(own).astype(float)
        lookup = [
            target.values.index(v) if v in target.values else len(target.values) for v in own.values
        ]
        y = np.array([*lookup, np.nan])[np.nan_to_num(column, nan=-1).astype(int)]
    else:
        y = data.transform(bare).get_column(target)
    W = data.W if data.has_weights() else None
    stand_in = Table.from_numpy(bare, np.empty((len(y), 0)), y * 0, W=W)
    return Labels(np.nan_to_num(y, nan=NO_CLASS).astype(np.int64), row_weights(stand_in))


def claimed_classes(model: RuleModel) -> np.ndarray:
    """Each rule's class, and then that of the rows which match no rule, if they share one."""
    targets = np.append(model.rules.targets, model.rules.classes.index(model.default.target))
    if model.decision == Decision.NEAREST and len(model.rules):
        targets[-1] = NO_CLASS
    elif model.decision == Decision.POINTS:
        totals = np.array(model.start)
        totals[targets[-1]] += model.default.weight
        targets[-1] = totals.argmax()
    return targets


def wilson_interval(correct: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of `correct / rows`."""
    variance = np.maximum(share(correct * (rows - correct), rows), 0)
    centre, radius = correct + Z_95**2 / 2, Z_95 * np.sqrt(variance + Z_95**2 / 4)
    size = rows + Z_95**2
    return np.clip((centre - radius) / size, 0, 1), np.clip((centre + radius) / size, 0, 1)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, or NaN where there is no whole."""
    return part / np.where(whole > 0, whole, np.nan)
