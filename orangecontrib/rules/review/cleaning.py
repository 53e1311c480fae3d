"""A learner that cleans its own training rows, so that its test scores stay honest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from Orange.base import Learner, Model
from Orange.classification.base_classification import LearnerClassification
from Orange.data import Domain, Table

from orangecontrib.rules.core.progress import Progress
from orangecontrib.rules.core.rows import check_training_data, target_problem
from orangecontrib.rules.learners.ensemble.learner import AdaptiveRuleEnsembleLearner
from orangecontrib.rules.learners.foreign import fit_any
from orangecontrib.rules.review.findings import Findings


class CleaningLearner(LearnerClassification):
    """Fits `learner` (the rule ensemble by default) without the suspects among its training rows.

    judge:   joins the built-in models in finding the suspects
    relabel: gives the suspects their proposed class instead of leaving them out
    """

    __returns__ = Model
    supports_weights = True
    reports_progress = True

    def __init__(
        self,
        learner: Learner | None = None,
        judge: Learner | None = None,
        relabel: bool = False,
        seed: int = 0,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.learner, self.judge, self.relabel, self.seed = learner, judge, relabel, seed
        self.name = f"{(learner or AdaptiveRuleEnsembleLearner).name} (cleaned)"

    @property
    def params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("learner", "judge", "relabel", "seed")}

    def incompatibility_reason(self, domain: Domain) -> str | None:
        return target_problem(domain)

    def __call__(self, data: Table, progress_callback: Callable[..., Any] | None = None) -> Model:
        from orangecontrib.rules.review.suspects import review_labels

        progress = Progress(progress_callback)
        check_training_data(data)
        data = self.preprocess(data)
        found = review_labels(
            data, self.judge, seed=self.seed, progress_callback=progress.part(0, 0.7)
        )
        learner = self.learner or AdaptiveRuleEnsembleLearner()
        model = fit_any(learner, self.apply(data, found), progress.part(0.7, 1))
        model.name = self.name
        progress(1)
        return model

    def fit_storage(self, data: Table) -> Model:
        return self(data)

    def apply(self, data: Table, found: Findings) -> Table:
        """The rows that `learner` is given."""
        if not len(found.suspects):
            return data
        if not self.relabel:
            return data[np.flatnonzero(~found.is_suspect)]
        cleaned = Table.from_table_rows(data, slice(None))
        with cleaned.unlocked_reference():
            cleaned.Y = found.proposed
        return cleaned
