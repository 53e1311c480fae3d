"""What all rule learners share: Orange's contract, checks of the data, and notes."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from Orange.classification.base_classification import LearnerClassification
from Orange.data import DiscreteVariable, Domain, Instance, Table, Variable
from Orange.preprocess.score import LearnerScorer

from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.rows import (
    Note,
    RulesWarning,
    check_training_data,
    table_checksum,
    target_problem,
)
from orangecontrib.rules.core.units import undo_transformations

NO_RULES = Note("No rule does better than chance on this data; only the default remains.", True)


@dataclass(frozen=True)
class Fit:
    """One call of a learner. Learners are shared between threads, so they hold none of this."""

    data: Table  # preprocessed and checked; rows without a target or weight are still in it
    progress: Progress = SILENT
    observer: Callable[[Any], None] | None = None  # is told each step; build no step without one


class RuleLearner(LearnerClassification, LearnerScorer):
    """Subclasses implement `learn`, and keep each constructor argument under its own name."""

    __returns__ = RuleModel
    supports_weights = True
    preprocessors = ()
    feature_type = Variable
    class_type = DiscreteVariable

    def learn(self, fit: Fit) -> RuleModel:
        """A model over `fit.data.domain`, with its training counts."""
        raise NotImplementedError

    def __call__(
        self,
        data: Table,
        progress_callback: Callable[..., Any] | None = None,
        observer: Callable[[Any], None] | None = None,
    ) -> RuleModel:
        fit = self.prepare(data, progress_callback, observer)
        model = self.finish(self.learn(fit), fit, data)
        warn_of_notes(model)
        fit.progress(1)
        return model

    def fit_storage(self, data: Table) -> RuleModel:
        check_training_data(data)
        return self.learn(Fit(data))

    def prepare(
        self,
        data: Table,
        progress_callback: Callable[..., Any] | None = None,
        observer: Callable[[Any], None] | None = None,
    ) -> Fit:
        """The first half of a call, for those who need more from a fit than its model."""
        if isinstance(data, Instance):
            data = Table.from_list(data.domain, [data])
        progress = Progress(progress_callback)
        progress(0)
        check_training_data(data)
        prepared = self.preprocess(data)
        if prepared is not data:
            check_training_data(prepared)
        return Fit(prepared, progress, observer)

    def finish(self, model: RuleModel, fit: Fit, data: Table) -> RuleModel:
        """The second half: the model in the columns of `data`, as it was before preprocessing."""
        notes = list(model.notes)
        if unlabelled := int(np.isnan(fit.data.Y).sum()):
            rows = "1 row has" if unlabelled == 1 else f"{unlabelled:,} rows have"
            notes.append(Note(f"{rows} no target and took no part."))
        if not model.rules and sum(rows > 0 for rows in model.prior) > 1:
            notes.append(NO_RULES)
        model = undo_transformations(model, down_to=data.domain)
        model = model.replace(notes=notes, checksum=table_checksum(data, data.domain))
        model.name, model.original_domain = self.name, data.domain
        model.learner, model.training_ids = self, data.ids
        model.used_vals = [np.flatnonzero(model.prior)]
        return model

    def incompatibility_reason(self, domain: Domain) -> str | None:
        return target_problem(domain)

    @property
    def params(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if name != "preprocessors"}

    def score(self, data: Table) -> tuple[np.ndarray, tuple[Variable, ...]]:
        model = self(data)
        return model.column_importances(), model.domain.attributes


def warn_of_notes(model: RuleModel) -> None:
    """Tell the script that called a learner what a widget would show as warnings."""
    for note in model.notes:
        if note.warning and note != NO_RULES:
            warnings.warn(note.text, RulesWarning, stacklevel=3)


def check_range(
    name: str, value: Any, low: float, high: float = np.inf, whole: bool = False
) -> None:
    """Raise a `ValueError` that names the parameter unless low <= value <= high."""
    if not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {span}, not {value!r}.")
