"""What all rule learners share: Orange's contract, checks of the data, and notes."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from Orange.base import Learner, Model
from Orange.classification.base_classification import LearnerClassification
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess import Continuize, Discretize, Impute, Normalize, PreprocessorList, Scale
from Orange.preprocess.discretize import EqualFreq, EqualWidth
from Orange.preprocess.impute import Average
from Orange.preprocess.score import LearnerScorer

from orangecontrib.rules.core.data.dataset import Dataset, target_problem
from orangecontrib.rules.core.data.digests import table_checksum
from orangecontrib.rules.core.data.folds import Fold, enough_folds, map_folds
from orangecontrib.rules.core.data.grouping import AUTO
from orangecontrib.rules.core.decision import Decision
from orangecontrib.rules.core.knowledge import Knowledge
from orangecontrib.rules.core.model import RuleModel
from orangecontrib.rules.core.moments import error_range, extreme_rows, natural_floor
from orangecontrib.rules.core.notes import Note, RulesWarning
from orangecontrib.rules.core.policy import Policy
from orangecontrib.rules.core.progress import SILENT, Progress
from orangecontrib.rules.core.provenance import refuse_part_of, was_counted_on
from orangecontrib.rules.core.units import undo_transformations
from orangecontrib.rules.core.wording import counted, listing, quoted
from orangecontrib.rules.learners.column_notes import column_notes
from orangecontrib.rules.learners.policies import checked_policy, fit_policy
from orangecontrib.rules.search.screening import is_screening_note

NO_RULES = Note("No rule does better than chance on this data; only the default remains.", True)
CUT_SHORT = Note("No rule was found, but the table is so large that not all was searched.", True)
TEXTBOOK = Note("The table is too small to prove anything: these rules only describe its rows.")


@dataclass(frozen=True)
class Fit:
    """One call of a learner. Learners are shared between threads, so they hold none of this."""

    dataset: Dataset  # preprocessed; rows without a target or weight are still in it
    source: Dataset  # as it was given
    preprocess: Callable[[Table], Table] | None
    reads_labels: bool  # whether `preprocess` may, so that folds must each repeat it
    progress: Progress = SILENT
    observer: Callable[[Any], None] | None = None  # is told each step; build no step without one
    n_outliers: int = 0  # rows of a numeric target that `dataset` leaves out

    @property
    def outlier_share(self) -> float:
        return self.n_outliers / len(self.source.rows)

    @property
    def data(self) -> Table:
        return self.dataset.table

    def on(self, source: Dataset, progress: Progress = SILENT) -> "Fit":
        """The same on other rows, with the preprocessors fitted to those alone."""
        dataset = source
        if self.preprocess is not None:
            dataset = source.without_identifiers()
            dataset = dataset.transformed(self.preprocess(dataset.table))
        return Fit(dataset, source, self.preprocess, self.reads_labels, progress)


class DatasetLearner(LearnerClassification):
    """Takes a `Table` or a `Dataset`, and a callback that can cancel it.

    Subclasses keep each constructor argument under its own name.
    """

    supports_weights = True
    preprocessors = ()
    allow_identifiers = False
    takes_numbers = False  # as a target

    def __init__(
        self,
        groups: str | None,
        weights_are_counts: bool,
        preprocessors: Any,
        policy: Policy | None = None,
    ) -> None:
        super().__init__(preprocessors)
        self.groups, self.weights_are_counts, self.policy = groups, weights_are_counts, policy

    def prepare(
        self,
        data: Table | Dataset,
        progress_callback: Callable[..., Any] | None = None,
        observer: Callable[[Any], None] | None = None,
    ) -> Fit:
        """The first half of a call, for those who need more from a fit than its model."""
        progress = Progress(progress_callback)
        progress(0)
        source = Dataset.of(data, self.groups, self.weights_are_counts)
        if problem := self.incompatibility_reason(source.table.domain):
            raise ValueError(problem)
        source = source.allowing_identifiers() if self.allow_identifiers else source
        checked_policy(self.policy, source)  # now, rather than after a long fit
        steps = list(self.active_preprocessors)
        fit = Fit(
            source, source, self.preprocess if steps else None, any(map(_may_read_labels, steps))
        )
        return replace(fit.on(source, progress), observer=observer)

    def fit_storage(self, data: Table) -> Model:
        return self(data)

    def incompatibility_reason(self, domain: Domain) -> str | None:
        return target_problem(domain, self.takes_numbers)

    def earlier_fits(self, domain: Domain) -> list[Model]:
        """The models, or learned rules, that it takes over as they are instead of fitting them."""
        return [fitted for value in self.params.values() for fitted in earlier_fits(value, domain)]

    @property
    def params(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if name != "preprocessors"}


def _may_read_labels(preprocessor: Any) -> bool:
    if isinstance(preprocessor, PreprocessorList):
        return any(map(_may_read_labels, preprocessor.preprocessors))
    if type(preprocessor) in (Discretize, Impute):
        return not isinstance(preprocessor.method, Average | EqualFreq | EqualWidth | None)
    return type(preprocessor) not in (Continuize, Normalize, Scale)


def dataset_for(learner: Any, data: Table | Dataset, groups: str | None = AUTO) -> Dataset:
    """The rows on which to evaluate a learner. Unless `groups` says more, its own column holds."""
    if isinstance(data, Dataset) or not isinstance(learner, DatasetLearner):
        return Dataset.of(data, groups)
    groups = (learner.groups or AUTO) if groups == AUTO else groups
    return Dataset.of(data, groups, learner.weights_are_counts)


def earlier_fits(part: Any, domain: Domain) -> list[Model]:
    """Those of any learner, or of any argument of one."""
    if isinstance(part, DatasetLearner):
        return part.earlier_fits(domain)
    if isinstance(part, Learner | list | tuple):  # such as Calibrated Learner and Stacking
        values = vars(part).values() if isinstance(part, Learner) else part
        return [fitted for value in values for fitted in earlier_fits(value, domain)]
    part = part.written if isinstance(part, Knowledge) else part
    return [part] if isinstance(part, Model) else []


class RuleLearner(DatasetLearner, LearnerScorer):
    """Subclasses implement `learn`."""

    __returns__ = RuleModel
    feature_type = Variable
    seeks_rules = True

    @property
    def class_type(self) -> type[Variable]:
        return Variable if self.takes_numbers else DiscreteVariable

    @property
    def learned_from(self) -> np.ndarray | None:
        """Orange's ids of the rows from which rules that it was given are known to be learned."""
        return getattr(getattr(self, "knowledge", None), "learned_from", None)

    def learn(self, fit: Fit) -> RuleModel:
        """A model over `fit.data.domain`, with its training counts."""
        raise NotImplementedError

    def __call__(
        self,
        data: Table | Dataset,
        progress_callback: Callable[..., Any] | None = None,
        observer: Callable[[Any], None] | None = None,
    ) -> RuleModel:
        fit = self.prepare(data, progress_callback, observer)
        refuse_part_of(self.learned_from, fit.source.table)
        learning, finishing = self.stages(self.without_outliers(fit))
        model = self.finish(self.learn(learning), finishing)
        warn_of_notes(model)
        fit.progress(1)
        return model

    def without_outliers(self, fit: Fit) -> Fit:
        """Leaves out a few extreme numbers, unless rules explain them. They would rule the fit."""
        data = fit.dataset
        if not (data.is_numeric and self.seeks_rules):
            return fit
        if not (extreme := extreme_rows(data.table.Y, data.weights)).any():
            return fit
        trial = self.learn(replace(fit, progress=fit.progress.part(0, 0), observer=None))
        pair = data.table.Y, trial.decide(data.table).values
        excess, explained = (x[extreme] - np.median(x[data.rows]) for x in pair)
        extreme[extreme] = abs(excess - explained) > abs(excess) / 2
        dataset = data.weighted(data.weights * ~extreme) if extreme.any() else data
        return replace(fit, dataset=dataset, n_outliers=int(extreme.sum()))

    def stages(self, fit: Fit) -> tuple[Fit, Fit]:
        """For `learn` and for `finish`, each with its share of the progress."""
        share = 0.2 if self.policy is not None and self.policy.needs_held_out_rows else 1.0
        parts = fit.progress.part(0, share), fit.progress.part(share, 1)
        return replace(fit, progress=parts[0]), replace(fit, progress=parts[1])

    def with_policy(self, model: RuleModel, fit: Fit) -> RuleModel:
        """What `learn` gave, with the learner's policy or else its own, and its risks marked."""

        def refit_risks(target: str, fold: Fold, progress: Progress) -> np.ndarray:
            refit = self.learn(fit.on(fold.train(), progress)).replace(policy=None)
            probabilities = refit.decide(fold.test().table).probabilities
            return probabilities[:, refit.rules.classes.index(target)]

        if (policy := checked_policy(self.policy or model.policy, fit.source)) is None:
            return model.with_risks_marked()
        earlier = self.earlier_fits(fit.source.table.domain)
        return model.with_policy(fit_policy(policy, fit.source, refit_risks, earlier, fit.progress))

    def with_range(self, model: RuleModel, fit: Fit) -> RuleModel:
        """With a range from the errors of refits on rows that they did not see, if it has none."""
        if not model.is_numeric or model.error_range or not self.seeks_rules:
            return model
        if any(was_counted_on(m, fit.source.table) for m in self.earlier_fits(fit.data.domain)):
            return model

        def errors(fold: Fold, progress: Progress) -> np.ndarray:
            refit = self.learn(self.without_outliers(fit.on(fold.train(), progress)))
            test = fold.test().table
            return np.array([test.Y - refit.decide(test).values, fold.held[fold.held > 0]])

        if not (folds := enough_folds(fit.source, 0)):
            return model
        found, w = np.hstack(map_folds(errors, folds, 1, fit.progress))
        ends = error_range(found, w, w.sum() * fit.source.cases_per_row)
        floor = natural_floor(fit.data.Y[fit.dataset.rows], model.outcomes.scores.min() + ends[0])
        return model.replace(error_range=ends, floor=model.floor if floor is None else floor)

    def finish(self, model: RuleModel, fit: Fit) -> RuleModel:
        """The second half: the model in the columns as they were before preprocessing."""
        model = self.with_range(self.with_policy(model, fit), fit)
        data, notes = fit.source.table, [*model.notes, *fit.dataset.grouping.notes()]
        if unlabelled := int(np.isnan(data.Y if fit.n_outliers else fit.data.Y).sum()):
            rows = "1 row has" if unlabelled == 1 else f"{unlabelled:,} rows have"
            notes.append(Note(f"{rows} no target and took no part."))
        if fit.n_outliers:
            rows = counted(fit.n_outliers, "row")
            notes.append(
                Note(f"Left out as outliers, whose target no rule explains: {rows}.", True)
            )
        if self.seeks_rules:
            notes += column_notes(model, fit.dataset, fit.source.identifiers)
        if self.seeks_rules and not model.rules and len(fit.dataset.classes) > 1:
            notes.append(CUT_SHORT if any(map(is_screening_note, notes)) else NO_RULES)
        elif self.seeks_rules and model.rules and fit.dataset.is_textbook:
            notes.append(TEXTBOOK)
        notes += _never_predicted(model, fit.dataset)
        model = undo_transformations(model, down_to=data.domain)
        counting = fit.dataset.counting._replace(cases_per_row=model.counting.cases_per_row)
        checksum = table_checksum(data, data.domain)
        model = model.replace(notes=notes, checksum=checksum, counting=counting)
        model.name, model.original_domain = self.name, data.domain
        model.learner, model.training_ids = self, data.ids[fit.source.rows]
        model.used_vals = [np.flatnonzero(model.prior)]
        return model

    def score(self, data: Table) -> tuple[np.ndarray, tuple[Variable, ...]]:
        model = self(data)
        return model.column_importances(), model.domain.attributes


def _never_predicted(model: RuleModel, dataset: Dataset) -> list[Note]:
    if not model.rules or model.is_numeric:
        return []
    if model.decision == Decision.POINTS or (model.decision.sums and model.policy is not None):
        predicted = model.decide(dataset.table).values[dataset.rows]
    else:
        predicted = model.outcomes.actions
    times = np.bincount(predicted, minlength=len(model.prior)).tolist()
    if not (
        never := [index for index, rows in enumerate(model.prior) if rows and not times[index]]
    ):
        return []
    names = listing([quoted(model.rules.classes[index]) for index in never[:3]], len(never))
    if model.policy is not None:
        return [Note(f"Under this policy, no training row is predicted as {names}.")]
    return [
        Note(
            f"No training row is predicted as {names}, since another class is always likelier. "
            "To act on a lower risk, set a policy: what a missed case costs, or how many to catch."
        )
    ]


def warn_of_notes(model: RuleModel) -> None:
    """Tell the script that called a learner what a widget would show as warnings."""
    for note in model.notes:
        if note.warning and note != NO_RULES:
            warnings.warn(note.text, RulesWarning, stacklevel=3)
