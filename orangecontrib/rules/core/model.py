"""The model that every learner, import and rule text gives."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import is_
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import scipy.sparse as sp
from Orange.classification.base_classification import ModelClassification
from Orange.data import Domain, Table
from Orange.data.table import DomainTransformationError

from orangecontrib.rules.core import storage
from orangecontrib.rules.core.conditions import columns_of
from orangecontrib.rules.core.decision import Decision, Verdict
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import (
    Note,
    RulesWarning,
    absent_columns,
    class_weights,
    convert,
    row_weights,
    table_checksum,
)
from orangecontrib.rules.core.rules import Rule, RuleTable

if TYPE_CHECKING:
    from orangecontrib.rules.core.decider import Decider

# Rows added to every rule's counts, spread over the classes, so that "3 of 3" is not certainty.
SMOOTHING_ROWS = 1.0


class Arbiter(Protocol):
    """Overrules some decisions by means that are not rules. Text and exports cannot hold it."""

    description: str

    def __call__(self, model: "RuleModel", X: Any, verdict: Verdict) -> Verdict: ...


def spread(amount: float, prior: Sequence[float]) -> tuple[float, ...]:
    """`amount` for each class that has training rows, or for all if none were counted."""
    return tuple(amount if rows or not any(prior) else 0.0 for rows in prior)


class RuleModel(ModelClassification):
    """Rules, a default rule and a way of deciding. Never changed: `replace` makes another.

    Sequences of numbers have one entry for each of the target's values.

    prior:     training rows of each class
    smoothing: added to each rule's counts before they become probabilities or votes
    start:     the points with which each class starts; -inf for one that cannot be predicted
    scales:    by column name, the gap that counts as a whole missed condition (nearest)
    notes:     what the user should know about how the model was made
    checksum:  of the training table, by which `was_trained_on` knows it again
    """

    name = "rules"
    instances = None
    original_data = None
    learner: Any = None  # what made the model, for refitting it; not saved
    training_ids: np.ndarray | None = None  # Orange's numbers for the training rows; not saved

    def __init__(
        self,
        domain: Domain,
        rules: Iterable[Rule],
        default: Rule,
        decision: Decision = Decision.FIRST_MATCH,
        *,
        prior: Iterable[float] = (),
        smoothing: Iterable[float] = (),
        start: Iterable[float] = (),
        scales: Mapping[str, float] | None = None,
        notes: Iterable[Note] = (),
        arbiter: Arbiter | None = None,
        checksum: int | None = None,
    ) -> None:
        super().__init__(domain)
        zeros = (0.0,) * len(domain.class_var.values)
        self.rules = RuleTable.of(rules, domain.class_var.values)
        self.default = default if default.counts else replace(default, counts=zeros)
        self.decision = Decision(decision)
        self.prior = tuple(map(float, prior)) or zeros
        self.smoothing = tuple(map(float, smoothing)) or zeros
        self.start = tuple(map(float, start)) or zeros
        self.scales = dict(scales or {})
        self.notes = tuple(notes)
        self.arbiter = arbiter
        self.checksum = checksum

    def replace(self, **changes: Any) -> "RuleModel":
        parts = {name: getattr(self, name) for name in storage.PARTS}
        model = RuleModel(**(parts | changes))
        model.name, model.learner, model.training_ids = self.name, self.learner, self.training_ids
        model.original_domain = changes.get("domain", self.original_domain)
        return model

    @property
    def n_conditions(self) -> int:
        return len(self.rules.members)

    @property
    def training_counts(self) -> np.ndarray:
        """(rules + 1, classes): each rule's `counts`, and then the default's."""
        return np.vstack([self.rules.counts, self.default.counts])

    @cached_property
    def decider(self) -> "Decider":
        from orangecontrib.rules.core.decider import Decider  # loads numba

        return Decider(self)

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        verdict = self.decide(X)
        return verdict.values.astype(float), verdict.probabilities

    def decide(self, data: Any, progress: Progress = SILENT) -> Verdict:
        """Predictions in the model's own class order, with what decided each row."""
        X = self.features(data)
        verdict = self.decider.decide(X, progress)
        return verdict if self.arbiter is None else self.arbiter(self, X, verdict)

    def matches(self, data: Any) -> np.ndarray:
        """Bool (rows, rules): which rules each row meets, whether or not they decide it."""
        return self.decider.matcher.matches(self.features(data))

    def features(self, data: Any) -> Any:
        """The matrix that rules read: a table's values in the model's domain, or a matrix as is."""
        if isinstance(data, Table):
            return self.data_to_model_domain(data).X
        return data if sp.issparse(data) else np.asarray(data)

    def count(self, data: Table, progress: Progress = SILENT) -> np.ndarray:
        """Class weights (rules + 1, classes) on `data`, like `Rule.counts`; the default is last."""
        data = self.data_to_model_domain(data)
        return self.decider.count(data.X, np.nan_to_num(data.Y), row_weights(data), progress)

    def counted_on(self, data: Table, progress: Progress = SILENT) -> "RuleModel":
        """The same rules with their counts, the class shares and the smoothing from `data`."""
        data = self.data_to_model_domain(data)
        counts = self.count(data, progress).round(storage.COUNT_DECIMALS)
        prior = class_weights(data)
        return self.replace(
            rules=replace(self.rules, counts=counts[:-1]),
            default=replace(self.default, counts=tuple(counts[-1].tolist())),
            prior=prior.round(storage.COUNT_DECIMALS),
            smoothing=default_smoothing(prior.tolist()),
        )

    def with_fitted_default(self) -> "RuleModel":
        """The default names the commonest class of its counts; of equals, that of all rows."""
        ranking = zip(np.negative(self.default.counts), np.negative(self.prior), self.rules.classes)
        return self.replace(default=replace(self.default, target=min(ranking)[-1]))

    def was_trained_on(self, data: Table) -> bool:
        """Whether `data` is the training table, in any order, or consists mostly of its rows."""
        if not len(data) or self.checksum is None:
            return False
        if self.training_ids is not None and np.isin(data.ids, self.training_ids).mean() > 0.5:
            return True
        return table_checksum(data, self.original_domain) == self.checksum

    def data_to_model_domain(
        self, data: Table, progress_callback: Callable[..., Any] | None = None
    ) -> Table:
        ours, theirs = self.domain.variables, data.domain.variables
        if self.domain is data.domain or (
            len(self.domain.attributes) == len(data.domain.attributes)
            and len(ours) == len(theirs)
            and all(map(is_, ours, theirs))
        ):
            return data
        if absent := self.absent_columns(data.domain):
            message = f"The data lacks {', '.join(map(repr, absent))} as the model knows it"
            if len(absent_columns(self.domain.attributes, data.domain)) == len(ours) - 1:
                raise DomainTransformationError(f"{message}, and all the model's other columns.")
            warnings.warn(f"{message}; conditions on it are not met.", RulesWarning, stacklevel=3)
        return convert(data, self.domain)

    def absent_columns(self, domain: Domain) -> list[str]:
        """Columns that the rules need and `domain` lacks, or has with another type."""
        return absent_columns([self.domain[name] for name in self.rules.columns], domain)

    def column_importances(self) -> np.ndarray:
        """Each attribute's share of the rules' training rows, with points and votes weighed in."""
        rules = self.rules
        mass = np.maximum(rules.counts.sum(axis=1), 1) * np.abs(rules.weights)
        per_member = np.repeat(mass / np.maximum(rules.lengths, 1), rules.lengths)
        shares = np.zeros(len(self.domain.attributes))
        for term, amount in zip(rules.terms, np.bincount(rules.members, per_member)):
            names = columns_of([term])
            for name in names:
                shares[self.domain.index(name)] += amount / len(names)
        return shares / shares.sum() if shares.any() else shares

    def in_original_units(self) -> "RuleModel":
        """The same rules, in the same order, on the columns that were normalized or discretized."""
        from orangecontrib.rules.core.units import undo_rescaling

        if "_original" not in self.__dict__:
            original = undo_rescaling(self)
            self._original = None if original is self else original
        return self._original or self

    def to_text(self) -> str:
        from orangecontrib.rules.core.language.writing import model_text

        return model_text(self)

    @classmethod
    def from_text(cls, text: str, domain: Domain) -> "RuleModel":
        from orangecontrib.rules.core.language.reading import read_rules

        return read_rules(text, domain).model()

    def explain(self, data: Table) -> Table:
        """A row for each row of `data`: prediction, deciding rules and unknowns that matter."""
        from orangecontrib.rules.core.explanation.explaining import explanation_table

        return explanation_table(self, data)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<RuleModel: {len(self.rules)} rules, decided by {self.decision}>"

    def __getstate__(self) -> dict[str, Any]:
        return storage.pack(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        RuleModel.__init__(self, **storage.unpack(state))
        self.name, self.original_domain = state["name"], state["original_domain"]


def default_smoothing(prior: Sequence[float]) -> tuple[float, ...]:
    n_classes = sum(rows > 0 for rows in prior) or len(prior)
    amount = SMOOTHING_ROWS / n_classes
    return spread(round(amount, 1 - math.floor(math.log10(amount))), prior)
