"""What a body of rows says about each rule: coverage, precision, lift and significance."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table
from scipy.special import betainc, stdtr, stdtrit

from orangecontrib.rules.core.alignment import ColumnError, ColumnReader
from orangecontrib.rules.core.data.dataset import Dataset, strata
from orangecontrib.rules.core.data.grouping import find_groups
from orangecontrib.rules.core.data.weights import cases_per_row, row_weights
from orangecontrib.rules.core.decision import TIE, Decision
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rule_set import RuleSet
from orangecontrib.rules.core.wording import quantity_text, share_text, times_text

Z_95 = 1.959964
NOTABLE_DROP = 0.05  # in precision; with many rows, smaller drops are certain but unimportant
NOTABLE_SHIFT = 0.1  # likewise for a mean, in standard deviations of the target
LEAST_WRONG = 3  # with fewer wrong rows, score intervals are too narrow to flag a rule
NO_CLASS = -1


class Labels(NamedTuple):
    """One entry a row."""

    classes: np.ndarray  # int64; the number of classes for a class that the model lacks
    weights: np.ndarray  # 0 without a class
    values: np.ndarray  # float64: the same, or the numbers of a numeric target; NaN if unknown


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
    cases_per_row: float = 1.0  # under 1 where rows are grouped or unevenly weighted
    n_unlabelled: float = 0.0  # all rows without a class

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @cached_property
    def covered(self) -> np.ndarray:
        return self.labelled + self.unlabelled

    @cached_property
    def coverage(self) -> np.ndarray:
        """As a share of all rows."""
        return share(self.covered, self.totals.sum() + self.n_unlabelled)

    @cached_property
    def correct(self) -> np.ndarray:
        own = self.counts[np.arange(len(self.targets)), self.targets]
        return np.where(self.targets == NO_CLASS, np.nan, own)

    @cached_property
    def precision(self) -> np.ndarray:
        return share(self.correct, self.labelled)

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return wilson_interval(
            self.correct * self.cases_per_row, self.labelled * self.cases_per_row
        )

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
        correct = self.correct * self.cases_per_row
        wrong = self.labelled * self.cases_per_row - correct
        tail = np.where(correct > 0, betainc(correct, np.maximum(wrong, 0) + 1, self.chance), 1.0)
        return np.where(np.isnan(self.precision), np.nan, tail)

    def comparison(self, index: int) -> str:
        """As in "30% against 5%, six times the usual"; empty if no row speaks to it."""
        if np.isnan(lift := float(self.lift[index])):
            return ""
        shares = (share_text(float(array[index])) for array in (self.precision, self.chance))
        factor = times_text(lift)
        return (
            f"{' against '.join(shares)}, {'as' if factor == '1' else f'{factor} times the'} usual"
        )

    def clearly_worse_than(self, other: "Evidence") -> np.ndarray:
        """Whether precision is notably lower, with a 95% interval of the drop that excludes 0."""
        drop, wrong = other.precision - self.precision, self.labelled - self.correct
        slack = np.hypot(other.precision - other.interval[0], self.interval[1] - self.precision)
        return (drop > slack) & (drop >= NOTABLE_DROP) & (wrong * self.cases_per_row >= LEAST_WRONG)

    def rounded(self) -> "Evidence":
        """With whole rows, for showing averaged counts."""
        return replace(self, counts=self.counts.round())

    def same_counts(self, other: "Evidence") -> bool:
        return bool(self.totals.any() and np.allclose(self.counts, other.counts, 0, 0.01))


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanEvidence(Evidence):
    """For a numeric target: each rule's mean and spread against those of the other rows.

    Precision and lift mean nothing here.
    """

    moments: np.ndarray  # (rules + 1, 2): the mean and the standard deviation
    overall: np.ndarray  # (2,): the same for all rows

    @property
    def mean(self) -> np.ndarray:
        return self.moments[:, 0]

    @property
    def spread(self) -> np.ndarray:
        return self.moments[:, 1]

    @cached_property
    def rest(self) -> np.ndarray:
        """The rows that each rule does not cover."""
        return np.maximum(self.totals.sum() - self.labelled, 0).round(4)

    @cached_property
    def rest_mean(self) -> np.ndarray:
        return self.overall[0] - share(self.labelled * (self.mean - self.overall[0]), self.rest)

    @cached_property
    def rest_spread(self) -> np.ndarray:
        centre, spread = self.overall
        inside = self.labelled * (self.spread**2 + (self.mean - centre) ** 2)
        squares = share(self.totals.sum() * spread**2 - inside, self.rest)
        return np.sqrt(np.maximum(squares - (self.rest_mean - centre) ** 2, 0))

    @cached_property
    def difference(self) -> np.ndarray:
        return self.mean - self.rest_mean

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Student's 95% interval of `mean`."""
        variance, degrees = self.uncertainty
        radius = stdtrit(degrees, 0.975) * np.sqrt(variance)
        return self.mean - radius, self.mean + radius

    @cached_property
    def difference_interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Welch's 95% interval of `difference`."""
        error, degrees = welch(self.uncertainty, self._uncertainty(self.rest_spread, self.rest))
        radius = stdtrit(degrees, 0.975) * error
        return self.difference - radius, self.difference + radius

    @cached_property
    @np.errstate(divide="ignore", invalid="ignore")
    def p_values(self) -> np.ndarray:
        """Of Welch's two-sided test that the rule's rows have the same mean as the rest."""
        error, degrees = welch(self.uncertainty, self._uncertainty(self.rest_spread, self.rest))
        return 2 * stdtr(degrees, -np.abs(self.difference / error))

    @property
    def uncertainty(self) -> tuple[np.ndarray, np.ndarray]:
        """The variance of `mean`, and its degrees of freedom."""
        return self._uncertainty(self.spread, self.labelled)

    def comparison(self, index: int) -> str:
        """As in "mean 37.2 ± 8.9, against 20.4 ± 7.1 in the other rows"."""
        if np.isnan(self.mean[index]):
            return ""
        parts = self.mean, self.spread, self.rest_mean, self.rest_spread
        mean, spread, *rest = (quantity_text(part[index], self.overall[1]) for part in parts)
        others = f", against {rest[0]} ± {rest[1]} in the other rows"
        return f"mean {mean} ± {spread}{others * bool(self.rest[index])}"

    def mean_shifts(self, other: "MeanEvidence", level: float) -> np.ndarray:
        """1 or -1 where the mean is notably above or below that of `other`, at that `level`."""
        error, degrees = welch(self.uncertainty, other.uncertainty)
        least = np.maximum(
            stdtrit(degrees, 1 - level / 2) * error, NOTABLE_SHIFT * other.overall[1]
        )
        return np.where(abs(self.mean - other.mean) > least, np.sign(self.mean - other.mean), 0)

    def clearly_worse_than(self, other: "Evidence") -> np.ndarray:
        """Whether the mean has moved towards that of the other rows, beyond its 95% interval."""
        assert isinstance(other, MeanEvidence)
        return self.mean_shifts(other, 0.05) * other.difference < 0

    def _uncertainty(self, spread: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        degrees = rows * self.cases_per_row - 1
        degrees = np.where(degrees >= 1 - 1e-9, degrees, np.nan)
        return spread**2 / degrees, degrees


def welch(*means: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The standard error of a difference and its degrees of freedom, from two `uncertainty`s."""
    (first, first_degrees), (second, second_degrees) = means
    part = np.where(first + second == 0, 0.5, share(first, first + second))
    return np.sqrt(first + second), 1 / (part**2 / first_degrees + (1 - part) ** 2 / second_degrees)


def training_evidence(model: RuleSet) -> Evidence:
    """Give each rule's statistics on the training rows, from the counts in the model.

    They are optimistic, since the rules were selected for doing well on these rows.

    Parameters
    ----------
    model : RuleModel
        A fitted model.

    Returns
    -------
    Evidence
        As from `evidence_on`.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import ExpertRulesLearner, training_evidence
    >>> iris = Table("iris")
    >>> model = ExpertRulesLearner("IF petal length < 2.5 THEN Iris-setosa")(iris)
    >>> training_evidence(model).precision.tolist()  # the rule, and the default rule
    [1.0, 0.5]
    """
    counts = np.column_stack([model.training_counts, np.zeros(len(model.rules) + 1)])
    evidence = Evidence(
        claimed_classes(model),
        counts,
        np.zeros(len(counts)),
        np.append(model.prior, 0),
        model.counting.cases_per_row,
    )
    if not model.is_numeric:
        return evidence
    moments, unknown = np.full((len(counts), 2), np.nan), (np.nan, np.nan)
    moments[:-1] = np.nan if model.rules.moments is None else model.rules.moments
    moments[-1] = model.default.moments or unknown
    overall = np.array(model.moments or unknown)
    return MeanEvidence(**vars(evidence), moments=moments, overall=overall)


def evidence_on(model: RuleSet, data: Table, progress: Progress = SILENT) -> Evidence:
    """Compute each rule's coverage, precision, lift and significance on a table.

    In a decision list a rule covers the rows that it decides, and otherwise all that it matches.

    Parameters
    ----------
    model : RuleModel
        A fitted model.
    data : Orange.data.Table
        Usually a test set. Without a target, it gives the coverage only.
    progress : callable, optional
        For the widgets' progress bars. Leave it out in scripts.

    Returns
    -------
    Evidence
        Arrays with an entry for each rule and a last one for the default rule; NaN where undefined.

        - ``covered``, ``coverage``: the number and the share of the covered rows.
        - ``correct``, ``precision``, ``lift``, ``p_values``, and the precision's 95% ``interval``
          as (lower, upper).
        - For a numeric target: ``mean`` with its ``interval``, ``spread``, and the ``difference``
          from the other rows' mean with its ``difference_interval`` and ``p_values``.
        - ``clearly_worse_than(other)``: which rules do significantly worse than in other evidence.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from orangecontrib.rules import ExpertRulesLearner, evidence_on
    >>> iris = Table("iris")
    >>> model = ExpertRulesLearner("IF petal length < 2.5 THEN Iris-setosa")(iris)
    >>> evidence_on(model, iris[40:60]).covered.tolist()
    [10.0, 10.0]
    """
    X, (classes, weights, values) = model.features(data), labels_of(model, data)
    n_classes = len(model.prior)
    usual, foreign = (classes >= 0) & (classes < n_classes), classes == n_classes
    passes = [weights * usual, weights * foreign, (classes == NO_CLASS).astype(float)]
    y, needed = classes * usual, [index for index, w in enumerate(passes) if w.any()]
    counts = np.zeros((3, len(model.rules) + 1, n_classes))
    for turn, index in enumerate(needed):
        part = progress.part(turn / len(needed), (turn + 1) / len(needed))
        counts[index] = model.decider.count(X, y, passes[index], part)
    evidence = Evidence(
        claimed_classes(model),
        np.column_stack([counts[0], counts[1, :, 0]]),
        counts[2, :, 0],
        np.bincount(np.maximum(classes, 0), weights, n_classes + 1),
        _cases_per_row(model, data, values, weights),
        float(passes[2].sum()),
    )
    if not model.is_numeric:
        return evidence
    moments = model.tally(X, values, weights, progress.part(1, 1)).moments
    return MeanEvidence(**vars(evidence), moments=moments[:-1], overall=moments[-1])


def labels_of(model: RuleSet, data: Table) -> Labels:
    """The rows' classes in the model's order, matched by name; NO_CLASS where there is none."""
    target, y = model.domain.class_var, np.full(len(data), np.nan)
    with suppress(ColumnError):
        unlisted = np.nan if model.is_numeric else len(target.values)
        y = ColumnReader(data, model.domain).read(target, unlisted=unlisted)
    y = np.where(np.isinf(y), np.nan, y)
    weights = row_weights(data, model.counting.weights_are_counts, ~np.isnan(y))
    return Labels(
        np.nan_to_num(y * (not model.is_numeric), nan=NO_CLASS).astype(np.int64), weights, y
    )


def _cases_per_row(model: RuleSet, data: Table, y: np.ndarray, weights: np.ndarray) -> float:
    are_counts = model.counting.weights_are_counts
    groups = model.counting.dataset(data).groups
    labels = strata(y, weights) if model.is_numeric else np.fmax(y, 0).astype(np.int64)
    grouping = find_groups(data, labels, weights > 0, groups, copies=not are_counts)
    return cases_per_row(y if model.is_numeric else labels, weights, grouping.numbers, are_counts)


def raises_its_class(evidence: Evidence, is_list: bool) -> np.ndarray:
    """Over all rows or, in a list, over those that are left to the rule."""
    left = evidence.counts[::-1].cumsum(axis=0)[::-1]
    share_left = share(left[np.arange(len(left)), evidence.targets], left.sum(axis=1))
    usual = np.fmin(evidence.chance, share_left) if is_list else evidence.chance
    return evidence.precision > usual + TIE


def claimed_classes(model: RuleSet) -> np.ndarray:
    """Each rule's class, and then that of the rows which match no rule, if they share one."""
    targets = np.append(model.rules.targets, model.rules.classes.index(model.default.target))
    if model.decision == Decision.NEAREST and len(model.rules):
        targets[-1] = NO_CLASS
    elif model.decision == Decision.POINTS:
        totals = np.array(model.start)
        totals[targets[-1]] += model.default.weight
        targets[-1] = totals.argmax()
    return targets


def wilson_interval(correct: Any, rows: Any, z: float = Z_95) -> tuple[np.ndarray, np.ndarray]:
    """The score interval of `correct / rows`, by default at 95%."""
    variance = np.maximum(share(correct * (rows - correct), rows), 0)
    centre, radius = correct + z**2 / 2, z * np.sqrt(variance + z**2 / 4)
    size = rows + z**2
    return np.clip((centre - radius) / size, 0, 1), np.clip((centre + radius) / size, 0, 1)


def accuracy_interval(dataset: Dataset, held: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Wilson's interval for the share of the `held` weight that was `right`, by row.

    It rests on the effective number of cases: the rows of a group count as one as far as they
    share their class, or their being right.
    """
    facts = held, dataset.grouping.numbers, dataset.weights_are_counts
    outcomes = dataset.y, (2 * right > held).astype(np.int64)
    n_cases = held.sum() * min(cases_per_row(outcome, *facts) for outcome in outcomes)
    accuracy = float(right.sum() / held.sum())
    low, high = wilson_interval(accuracy * n_cases, n_cases)
    return min(float(low), accuracy), max(float(high), accuracy)


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, or NaN where there is no whole."""
    return part / np.where(whole > 0, whole, np.nan)
